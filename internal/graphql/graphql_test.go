package graphql

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/darkfork/darkfork/internal/bodybuf"
)

const (
	asJSON      = "Content-Type: application/json"
	asGraphQL   = "Content-Type: application/graphql"
	asForm      = "Content-Type: application/x-www-form-urlencoded"
	asMultipart = "Content-Type: multipart/form-data; boundary=B"

	holdings = "query Holdings { holdings { value } }"
	charge   = "mutation Charge { charge(cents: 5) }"
	both     = holdings + " " + charge
	maxBody  = 4 << 20
)

// post returns a JSON request with the document, and any further members.
func post(document string, more ...string) string {
	return `{` + strings.Join(append([]string{`"query":` + strconv.Quote(document)}, more...), ",") + `}`
}

func inQuery(document string) string { return "query=" + url.QueryEscape(document) }

func persisted(hash string) string {
	return `"extensions":{"persistedQuery":{"version":1,"sha256Hash":"` + hash + `"}}`
}

// parts returns a multipart body. Each part is what follows name= in its head, and its value.
func parts(list ...string) (body string) {
	for i := 0; i < len(list); i += 2 {
		body += "--B\r\nContent-Disposition: form-data; name=" + list[i] + "\r\n\r\n" + list[i+1] + "\r\n"
	}
	return body + "--B--\r\n"
}

func gzipped(text string) string {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	fmt.Fprint(w, text)
	w.Close()
	return b.String()
}

func parse(query, head, body string) Operation {
	header := http.Header{}
	for line := range strings.Lines(head) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), ": ")
		header.Add(name, value)
	}
	return Parse(bodybuf.NewBudget(0), "/graphql?"+query, header, []byte(body), maxBody)
}

var hash = fmt.Sprintf("%x", sha256.Sum256([]byte(holdings)))

var clearCases = []struct {
	why, query, head, body string
	kind                   Kind
	name                   string
}{
	{"JSON", "", asJSON + "; charset=UTF-8", post(holdings, `"operationName":null`, `"variables":{"query":"mutation","id":7}`, `"extensions":null`), Query, "Holdings"},
	{"a mutation", "", asJSON, post("# query\n" + charge), Mutation, "Charge"},
	{"an escaped key and keyword", "", asJSON, `{"\u0071uery":"\u006dutation Charge { charge }"}`, Mutation, "Charge"},
	{"the word in a string", "", asJSON, post(`query Find { find(text: "} mutation {") }`), Query, "Find"},
	{"a byte order mark, and CRLF", "", asJSON, "\ufeff" + post("query A {\r\n a }"), Query, "A"},
	{"gzip", "", asJSON + "\nContent-Encoding: gzip", gzipped(post(holdings)), Query, "Holdings"},
	{"the bare document", "operationName=Holdings&variables={}", asGraphQL, holdings, Query, "Holdings"},
	{"a form", "", asForm, inQuery(charge), Mutation, "Charge"},
	{"curl -d", "", asForm, post("{id}"), Query, "query.id"},
	{"no type", "", "", post(holdings), Query, "Holdings"},
	{"GET", inQuery(holdings) + "&cid=7;8&x=%zz", "", "", Query, "Holdings"},
	{"a mutation by GET", inQuery(charge), "", "", Mutation, "Charge"},
	{"a multipart form", "", asMultipart, parts(`"query"`, holdings), Query, "Holdings"},
	{"an upload", "", asMultipart, parts(`"operations"`, post(holdings), `"map"`, `{"0":["variables.f"]}`, `"0"; filename="a;b.txt"`, charge), Query, "Holdings"},
	{"a mutation's upload", "", asMultipart, parts(`operations`, "["+post(charge)+"]", `"map"`, `{"0":["0.variables.f"]}`), Mutation, "batch/Charge"},

	{"operationName chooses the query", "", asJSON, post(both, `"operationName":"Holdings"`), Query, "Holdings"},
	{"operationName chooses the mutation", "", asJSON, post(both, `"operationName":"Charge"`), Mutation, "Charge"},
	{"the URL repeats the name", "operationName=Holdings", asJSON, post(both, `"operationName":"Holdings"`), Query, "Holdings"},

	{"root fields, with no alias or argument", "", asJSON, post(`{ mara: me(id: "C7") { name } a: holdings b: holdings __typename }`), Query, "query.holdings-me"},
	{"fragments, in a circle", "", asJSON, post(`{ ...A ... on Query { b } } fragment A on Query { a ...A }`), Query, "query.a-b"},
	{"an anonymous mutation", "", asJSON, post(`mutation { charge }`), Mutation, "mutation.charge"},
	{"a health check", "", asJSON, post(`{ __typename }`), Query, "query.__typename"},
	{"too long a name", "", asJSON, post("query " + strings.Repeat("A", 200) + "{ a }"), Query, ""},
	{"a batch, in any order", "", asJSON, "[" + post("{ me }") + "," + post(holdings) + "," + post("{ me }") + "]", Query, "batch/Holdings/query.me"},
	{"a batch with a mutation", "", asJSON, "[" + post(holdings) + "," + post(charge) + "]", Mutation, "batch/Charge/Holdings"},
	{"a batch of long names", "", asJSON, "[" + post(holdings) + "," + post("query "+strings.Repeat("Z", 120)+"{ a }") + "]", Query, "batch/Holdings/..."},

	{"a hash alone", "", asJSON, `{"operationName":"Holdings",` + persisted(hash) + `}`, Persisted, "Holdings"},
	{"text in place of a name and an id", "documentId=Ida+Lee&operationName=Bo+Lee", "", "", Persisted, ""},
	{"an id by GET", "documentId=home-v2", "", "", Persisted, "persisted.home-v2"},
	{"an id under an unknown name", "", asJSON, `{"saved":"home"}`, Persisted, ""},
	{"the text's own hash", "", asJSON, post(holdings, persisted(hash), `"documentId":"sha256:`+hash+`"`), Query, "Holdings"},
	{"another hash beside a text", "", asJSON, post(holdings, persisted("abc")), Persisted, "Holdings"},
	{"an id beside a text", "", asJSON, post(holdings, `"doc_id":12`), Persisted, "Holdings"},
	{"an id in the URL beside a text", "queryId=12", asJSON, post(holdings), Persisted, "Holdings"},
	{"an id beside a mutation", "", asJSON, post(charge, `"id":"1"`), Mutation, "Charge"},
	{"other extensions", "", asJSON, post(holdings, `"extensions":{"clientLibrary":{"name":"apollo"}}`), Query, "Holdings"},
}

func TestKindsAndNames(t *testing.T) {
	for _, c := range clearCases {
		if diff := cmp.Diff(Operation{Kind: c.kind, Name: c.name}, parse(c.query, c.head, c.body)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", c.why, diff)
		}
	}
	if op := parse("", asJSON, "["+post("subscription { ticks }")+","+post(holdings)+"]"); !op.Subscribes {
		t.Errorf("a batch with a subscription: got %+v", op)
	}
}

// Each of these shows a query to some reader, and may show another operation to a server.
var unclearCases = []struct {
	why, query, head, body string
	problem                error
}{
	{"several operations and no name", "", asJSON, post(both), errChoice},
	{"a name that is not there", "", asJSON, post(holdings, `"operationName":"Charge"`), errChoice},
	{"one name twice", "", asJSON, post(holdings+" mutation Holdings { charge }", `"operationName":"Holdings"`), errChoice},
	{"another name in the URL", "operationName=Charge", asJSON, post(both, `"operationName":"Holdings"`), errChoice},
	{"a name only in the URL", "operationName=Holdings", asGraphQL, both, errChoice},
	{"a document in both places", inQuery(charge), asJSON, post(holdings), errURLAndBody},

	{"a repeated key", "", asJSON, post(holdings, `"query":"mutation { charge }"`), errParameter},
	{"a repeated name", "", asJSON, post(both, `"operationName":"Charge"`, `"operationName":"Holdings"`), errParameter},
	{"another case", "", asJSON, post(holdings, `"Query":"mutation { charge }"`), errParameter},
	{"a letter that folds to s", "", asJSON, post(holdings, `"extenſions":{}`), errParameter},
	{"snake case", "", asJSON, post(both, `"operationName":"Holdings"`, `"operation_name":"Charge"`), errParameter},
	{"a batch for Rails", "", asJSON, post(holdings, `"_json":[`+post(charge)+`]`), errParameter},
	{"a list for a document", "", asJSON, `{"query":["{ a }"]}`, errParameter},
	{"a repeated field", inQuery(holdings) + "&" + inQuery(charge), "", "", errParameter},
	{"a field with brackets", inQuery(holdings) + "&query[]=x", "", "", errParameter},
	{"a form's own charset", "", asForm, inQuery(holdings) + "&_charset_=utf-7", errParameter},

	{"a semicolon", inQuery(holdings) + "&x=1;" + inQuery(charge), "", "", errForm},
	{"a bad escape", "query={a}%zz", "", "", errForm},
	{"a fragment mark", "query=mutation{charge}#%0Aquery+A{a}&operationName=A", "", "", errForm},
	{"a form inside JSON", "", asForm, post(holdings, `"x":"&query=mutation{charge}&"`), errForm},
	{"JSON before a form", "", asForm, post(charge) + "&" + inQuery(holdings), errForm},
	{"a second JSON value", "", asJSON, post(holdings) + post(charge), errJSON},
	{"cut JSON", "", asJSON, strings.TrimSuffix(post(holdings), "}"), errJSON},
	{"a batch in a batch", "", asJSON, "[" + post(holdings) + ",[" + post(charge) + "]]", errJSON},
	{"an empty batch", "", asJSON, "[]", errBatch},
	{"a charset", "", asJSON + "; charset=utf-7", post(holdings), errContentType},
	{"two types", "", asJSON + "\n" + asForm, post(holdings), errContentType},
	{"an unknown encoding", "", asJSON + "\nContent-Encoding: rot13", post(holdings), errEncoding},

	{"operations twice", "", asMultipart, parts(`"operations"`, post(holdings), `"operations"`, post(charge)), errParameter},
	{"a field beside operations", "", asMultipart, parts(`"operations"`, post(holdings), `"query"`, charge), errParameter},
	{"a file for the document", "", asMultipart, parts(`"operations"`, post(holdings), `"map"`, `{"0":["query"]}`, `"0"`, charge), errMultipart},
	{"a part with two names", "", asMultipart, parts(`"query"`, holdings, `"query"; name*=utf-8''x`, charge), errMultipart},
	{"an encoded part", "", asMultipart, parts("\"query\"\r\nContent-Transfer-Encoding: quoted-printable", holdings), errMultipart},
	{"a part after the end", "", asMultipart, parts(`"query"`, holdings) + parts(`"query"`, charge), errMultipart},
	{"JSON before the parts", "", asMultipart, post(charge) + "\r\n" + parts(`"query"`, holdings), errMultipart},

	{"not GraphQL", "", asJSON, post("{ holdings"), errDocument},
	{"a line separator in a comment", "", asGraphQL, "#\u2028mutation { charge }\n{ a }", errLexers},
	{"a lone CR in a comment", "", asGraphQL, "{ a(x: #\r\"\"\"\n1) } mutation { charge } #\"\"\") }", errLexers},
	{"four quotes", "", asGraphQL, `{ a(x: """b"""") }`, errLexers},
}

func TestARequestWithTwoReadingsIsUnclear(t *testing.T) {
	for _, c := range unclearCases {
		if op := parse(c.query, c.head, c.body); op.Kind != Unclear || op.Problem != c.problem { //nolint:errorlint // it is never wrapped
			t.Errorf("%s: got %+v, want %q", c.why, op, c.problem)
		}
	}
}

func nested(depth int) string { return strings.Repeat("{a", depth) + strings.Repeat("}", depth) }
func wide(fields int) string  { return "{" + strings.Repeat("a ", fields) + "}" }
func batch(n int, document string) string {
	return "[" + strings.Repeat(post(document)+",", n-1) + post(document) + "]"
}

func TestLimits(t *testing.T) {
	for _, c := range []struct {
		why, head, within, past string
		problem                 error
	}{
		{"depth", asGraphQL, nested(900), nested(80_000), errDocument},
		{"tokens", asGraphQL, wide(maxTokens - 2), wide(maxTokens), errDocument},
		{"a batch", asJSON, batch(maxBatch, "{a}"), batch(maxBatch+1, "{a}"), errBatch},
		{"text", asJSON, batch(2, "{a}#"+strings.Repeat("x", 100<<10)), batch(3, "{a}#"+strings.Repeat("x", 100<<10)), errTooMuchText},
		{"gzip", asJSON + "\nContent-Encoding: gzip", gzipped(post("{a}") + " "), gzipped(post("{a}") + strings.Repeat(" ", maxBody)), errEncoding},
	} {
		within, past := parse("", c.head, c.within), parse("", c.head, c.past)
		if within.Kind != Query || past.Kind != Unclear || past.Problem != c.problem { //nolint:errorlint // it is never wrapped
			t.Errorf("%s: got %+v within the limit, and %+v past it", c.why, within, past)
		}
	}
	if op := parse("", asJSON, post(holdings, `"variables":`+strings.Repeat("[", 1<<20)+strings.Repeat("]", 1<<20))); op.Kind != Query {
		t.Errorf("deep variables: got %+v", op)
	}
}

func TestEndpoints(t *testing.T) {
	for path, want := range map[string]bool{
		"/graphql": true, "/api/v2/graphql/": true, "/GraphQL": true, "/graphql;jsessionid=1": true,
		"/": false, "": false, "/mygraphql": false, "/graphql/schema": false,
	} {
		if IsEndpoint(path) != want {
			t.Errorf("%q: want %v", path, want)
		}
	}
}

// FuzzParse holds Parse against net/http as a server: where that finds a document that starts with
// a mutation and names no other operation, Parse must not find a query.
func FuzzParse(f *testing.F) {
	for _, c := range clearCases {
		f.Add(c.query, c.head, c.body)
	}
	for _, c := range unclearCases {
		f.Add(c.query, c.head, c.body)
	}
	mutation := regexp.MustCompile(`^\s*mutation\b`)
	f.Fuzz(func(t *testing.T, query, head, body string) {
		op := parse(query, head, body)
		if len(op.Name) > maxNameLen || op.Kind == Unclear && op.Problem == nil {
			t.Fatalf("got %+v", op)
		}
		r := &http.Request{Method: http.MethodPost, URL: &url.URL{RawQuery: query}, Body: io.NopCloser(strings.NewReader(body)), Header: http.Header{}}
		if media, ok := strings.CutPrefix(head, "Content-Type: "); ok && !strings.Contains(head, "\n") {
			r.Header.Set("Content-Type", media)
		}
		var inJSON struct{ Query, OperationName string }
		_ = json.NewDecoder(strings.NewReader(body)).Decode(&inJSON) // a server goes on with what it got
		inForm := r.FormValue("query")
		if op.Kind == Query && (mutation.MatchString(inJSON.Query) && inJSON.OperationName == "" || mutation.MatchString(inForm) && r.FormValue("operationName") == "") {
			t.Fatalf("a server can run a mutation, but got %+v", op)
		}
	})
}

func BenchmarkParse(b *testing.B) {
	variables := func(size int) string {
		return post(holdings, `"variables":[`+strings.Repeat(`{"a":1},`, size/8-16)+`1]`)
	}
	for _, c := range []struct{ name, body string }{
		{"small", post(holdings)},
		{"variables=400KB", variables(400_000)},
		{"variables=4MiB", variables(maxBody)},
		{"keys=400KB", post(holdings, strings.Repeat(`"abc":1,`, 50_000)+`"a":1`)},
		{"keys=4MiB", post(holdings, strings.Repeat(`"abc":1,`, 500_000)+`"a":1`)},
		{"most tokens", batch(8, wide(maxTokens-2))},
	} {
		b.Run(c.name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if op := parse("", asJSON, c.body); op.Kind != Query {
					b.Fatal(op.Problem)
				}
			}
		})
	}
}
