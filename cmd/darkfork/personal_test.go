//go:build unix

package main

import (
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/darkfork/darkfork/parity/report"
)

// A personalCase is one request and production's response to it. Each value between ‹ and › is
// personal, and appears in no other case.
type personalCase struct {
	place        string
	line         string
	header, body string
	answerHeader string
	answer       string
}

const (
	asJSON      = "Content-Type: application/json"
	asForm      = "Content-Type: application/x-www-form-urlencoded"
	asXML       = "Content-Type: text/xml"
	asMultipart = "Content-Type: multipart/form-data; boundary=cut"
)

var personalCases = []personalCase{
	{place: "the client's id", line: "GET /clients/‹K83021›/notes", header: "X-Client-Id: ‹K83021›", answer: `{"note":"for ‹K83021›"}`},
	{place: "a path segment", line: "GET /users/‹path.person›@example.com/orders"},
	{place: "an escaped path segment", line: "GET /users/‹escaped.person›%40example.com"},
	{place: "a route's placeholder", line: "GET /by-name/‹Wexlerby›"},
	{place: "a route's {client}, when the id comes from elsewhere", line: "GET /get.do?cid=‹R55012›"},
	{place: "a route's query placeholder", line: "GET /find.do?who=‹Yarrowby›"},
	{place: "a value that test_url moves under a descriptor", line: "GET /users/‹thistlewood›/moved?surname=‹Movedson›"},
	{place: "the query", line: "GET /search?last_name=‹Quillfeather›&q=‹4111111111111111›"},
	{place: "a secret header", line: "GET /a", header: "Authorization: Basic ‹dXNlcjpzM2NyM3Q›"},
	{place: "an API key", line: "GET /a", header: "X-Api-Key: ‹k3y-0f-the-caller›"},
	{place: "a forwarded address", line: "GET /a", header: "X-Forwarded-For: ‹203.0.113.77›"},
	{place: "trace state", line: "GET /a", header: "Tracestate: who=‹203.0.113.78›"},
	{place: "baggage", line: "GET /a", header: "Baggage: who=‹baggage.person›@example.com"},
	{place: "cookies", line: "GET /a", header: "Cookie: sid=‹c00kie-sent›", answerHeader: "Set-Cookie: sid=‹c00kie-given›; Path=/"},
	{place: "Referer and Location", line: "GET /a", header: "Referer: https://shop.test/?email=‹referer.person›%40example.com",
		answerHeader: "Location: /welcome?firstName=‹Ottoline›"},
	{place: "JSON values", line: "POST /a", header: asJSON, body: `{"password":"‹c0rrect-horse›"}`,
		answer: `{"customer":{"name":"‹Mara Lindqvist›","address":{"street":"‹12 Harbour Row›"}},"note":"call ‹+44 20 7946 0958›"}`},
	{place: "JSON keys", line: "GET /a", answer: `{"‹key.person›@example.com":{"visits":1}}`},
	{place: "repeated keys", line: "GET /a", answer: `{"surname":"‹Firstofpair›","surname":"‹Secondofpair›"}`},
	{place: "escaped text", line: "GET /a", answer: `{"note":"‹hidden.person›\u0040example.com","e\u006dail":"‹not-an-address›"}`},
	{place: "numbers in personal fields", line: "GET /a", answer: `{"ssn":‹219099999›,"account_number":‹55501234987›}`},
	{place: "JSON inside a string", line: "GET /a", answer: `{"payload":"{\"lastName\":\"‹Nestedson›\"}"}`},
	{place: "an echo", line: "POST /a", header: asJSON, body: `{"full_name":"‹Ingrid Ravensworth›"}`, answer: `{"greeting":"Dear ‹Ingrid Ravensworth›,"}`},
	{place: "a form", line: "POST /a", header: asForm, body: "first_name=‹Formina›&iban=‹GB82WEST12345698765432›"},
	{place: "multipart", line: "POST /a", header: asMultipart, body: "--cut\r\nContent-Disposition: form-data; name=\"surname\"\r\n\r\n‹Partridge›\r\n" +
		"--cut\r\nContent-Disposition: form-data; name=\"scan\"; filename=\"‹Passportson›.txt\"\r\n\r\n‹words of a file›\r\n--cut--\r\n"},
	{place: "SOAP", line: "POST /a", header: asXML, body: `<s:Envelope xmlns:s="urn:s"><s:Body><Get ssn="‹078-05-1120›"/></s:Body></s:Envelope>`,
		answerHeader: asXML, answer: `<Customer><LastName>‹Soapwell›</LastName><BirthDate><![CDATA[‹1971-03-09›]]></BirthDate></Customer>`},
	{place: "HTML", line: "GET /a", answerHeader: "Content-Type: text/html", answer: `<p>Write to ‹html.person›&#64;example.com</p><input name="last_name" value="‹Inputson›">`},
	{place: "text in its charset", line: "GET /a", answerHeader: "Content-Type: text/plain; charset=iso-8859-1", answer: "\xe9crire \xe0 ‹latin.person›@example.com"},
	{place: "JSON that is cut off", line: "GET /a", answerHeader: asJSON, answer: `{"total":1,"lastName":"‹Cutoffsky›","firstName":"‹Halfwa›`},
	{place: "what cannot be decoded", line: "GET /a", answerHeader: "Content-Encoding: gzip", answer: "not gzip, by ‹Undecodia›"},
	{place: "a route's name", line: "POST /graphql", header: asJSON, body: `{"operationName":"‹route.person›@example.com"}`},
	{place: "an error text", line: "GET /garbled?surname=‹Errorina›", answer: "‹Garbleton› is not HTTP\r\n\r\n"},
}

var stripMarks = strings.NewReplacer("‹", "", "›", "").Replace

func (p personalCase) values() (values []string) {
	for _, part := range strings.Split(fmt.Sprint(p), "‹")[1:] {
		value, _, _ := strings.Cut(part, "›")
		values = append(values, value)
	}
	return values
}

// A recordingService responds as the personalCases say, and records the requests that it gets.
type recordingService struct {
	sync.Mutex
	requests strings.Builder
	suffix   string
}

func (s *recordingService) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.Lock()
	fmt.Fprintln(&s.requests, r.RequestURI, r.Header, string(must(io.ReadAll(r.Body))))
	s.Unlock()
	var n int
	_, _ = fmt.Sscan(r.Header.Get("X-Case"), &n)
	p := personalCases[n]
	if r.URL.Path == "/garbled" {
		conn, _, _ := http.NewResponseController(w).Hijack()
		defer conn.Close()
		fmt.Fprint(conn, stripMarks(p.answer))
		return
	}
	if name, value, ok := strings.Cut(stripMarks(p.answerHeader), ": "); ok {
		w.Header().Set(name, value)
	}
	fmt.Fprint(w, stripMarks(p.answer), s.suffix)
}

func TestNothingPersonalIsStoredLoggedExportedOrReported(t *testing.T) {
	t.Parallel()
	// The test path's bodies differ by a newline, so that both legs' bodies are stored.
	prod, test := &recordingService{}, &recordingService{suffix: "\n"}
	collector := startCollector(t, "http/protobuf", new(collector))
	s := startSidecar(t, t.TempDir(), legsConfig(startServer(t, prod.ServeHTTP), "{url: "+startServer(t, test.ServeHTTP)+", headers: {X-Gate: hush-hush}}")+`
reads_only: false
routes:
  - {match: 'GET /users/{login}/moved', test_url: '/v2?type={login}&api_key=hush-hush'}
  - {match: 'GET /by-name/{surname}'}
  - {match: 'GET /get.do?cid={client}'}
  - {match: 'GET /find.do?who={surname}'}
  - {match: POST /graphql, name_by: 'body:operationName'}
`, "OTEL_EXPORTER_OTLP_ENDPOINT="+collector.url)
	client := &http.Client{Transport: &http.Transport{DisableCompression: true, DisableKeepAlives: true}}
	for i, p := range personalCases {
		method, target, _ := strings.Cut(stripMarks(p.line), " ")
		header := []string{fmt.Sprint("X-Case: ", i), "Traceparent: 00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01"}
		if p.header != "" {
			header = append(header, stripMarks(p.header))
		}
		got := send(t, client, method, "http://"+s.listen+target, stripMarks(p.body), header...)
		if got != stripMarks(p.answer) && !strings.HasPrefix(target, "/garbled") {
			t.Errorf("%s: the client got %q", p.place, got)
		}
	}
	s.awaitLog("production gave no answer")
	outputs := map[string]string{"the metrics": s.scrape()}
	s.stop()
	outputs["the lake"], outputs["the log"] = s.lakeText(), s.log.String()
	exports, _ := collector.received()
	outputs["the exported telemetry"] = exports
	if spans, metrics := gjson.Get(exports, allSpans+"|#").Int(), gjson.Get(exports, allMetrics+"|#").Int(); spans != int64(3*len(personalCases)) || metrics == 0 {
		t.Fatalf("%d spans of %d were exported, and %d metrics", spans, 3*len(personalCases), metrics)
	}
	for _, format := range report.Formats() {
		out, err := command(t, "parity", s.lake, "--format", format).CombinedOutput()
		outputs["the "+format+" report"] = string(out)
		if exitStatus(err) != 1 {
			t.Fatalf("parity: %v\n%s", err, out)
		}
	}
	tickets, _ := command(t, "parity", s.lake, "--config", s.dir+"/darkfork.yaml", "--client", "(unidentified)", "--format", "json").CombinedOutput()
	outputs["the legs' requests"] = string(tickets)
	for name, text := range outputs {
		if strings.Contains(text, "hush-hush") || name == "the legs' requests" && !strings.Contains(text, "/v2?type=") {
			t.Errorf("%s has a credential of the test leg, or lacks its request: %.500s", name, text)
		}
	}
	if n := strings.Count(outputs["the lake"], `"kind":"pair"`); n != len(personalCases) {
		t.Fatalf("the lake has %d pairs of %d", n, len(personalCases))
	}

	for _, p := range personalCases {
		for _, value := range p.values() {
			sent := strings.Contains(p.line+p.header+p.body, value)
			if sent && (!strings.Contains(prod.requests.String(), value) || !strings.Contains(test.requests.String(), value)) {
				t.Errorf("%s: a path did not see %s", p.place, value)
			}
			for name, text := range outputs {
				if strings.Contains(text, value) || strings.Contains(text, url.QueryEscape(value)) {
					t.Errorf("%s: %s has %s", p.place, name, value)
				}
			}
		}
	}
}
