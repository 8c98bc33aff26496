package template

import (
	"encoding/json"
	"encoding/xml"
	"net/url"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/darkfork/darkfork/internal/seeded"
)

func fill(line, contentType string, v Value) (Filled, error) {
	var headers map[string]string
	if contentType != "" {
		headers = map[string]string{"content-type": contentType}
	}
	r, err := Parse(line, "", headers)
	if err != nil {
		return Filled{}, err
	}
	return r.Fill(func(string) (Value, error) { return v, nil })
}

func TestWhatIsSent(t *testing.T) {
	for _, c := range []struct {
		why, line, contentType string
		value                  Value
		want                   string
	}{
		{why: "a slash starts no segment", line: "/c/{{v}}/x", value: Value{Text: "../a b?#"}, want: "GET /c/..%2Fa%20b%3F%23/x"},
		{why: "an ampersand starts no field", line: "get /c?id={{ v }}&x=1", value: Value{Text: "a&b=c +"}, want: "GET /c?id=a%26b%3Dc%20%2B&x=1"},
		{why: "what the user escaped stays so", line: "GET /a%2Fb/é?q=x|y", want: "GET /a%2Fb/%C3%A9?q=x%7Cy"},
		{why: "a value is not read for placeholders", line: "GET /{{v}}", value: Value{Text: "{{env.HOME}}"}, want: "GET /%7B%7Benv.HOME%7D%7D"},
		{why: "a quote ends no string", line: `POST / {"a":"{{v}}"}`, value: Value{Text: `x","admin":"<`}, want: `POST / application/json {"a":"x\",\"admin\":\"<"}`},
		{why: "an escaped quote ends none either", line: `POST / {"a":"\"{{v}}"}`, value: Value{Text: "7"}, want: `POST / application/json {"a":"\"7"}`},
		{why: "a number may stand bare", line: `POST / {"a":{{v}}}`, value: Value{Text: "7"}, want: `POST / application/json {"a":7}`},
		{why: "zeros are kept", line: `POST / {"a":{{v}}}`, value: Value{Text: "007"}, want: `POST / application/json {"a":"007"}`},
		{why: "a cell is never structure", line: `POST / [{{v}}]`, value: Value{Text: "1,2"}, want: `POST / application/json ["1,2"]`},
		{why: "a JSON string stays one", line: `POST / [{{v}}]`, value: Value{Text: "7", JSON: `"7"`}, want: `POST / application/json ["7"]`},
		{why: "a form", line: "POST / a={{v}}&b=1", value: Value{Text: "x&y"}, want: "POST / application/x-www-form-urlencoded a=x%26y&b=1"},
		{why: "XML", line: "POST / <a>{{v}}</a>", value: Value{Text: "</a>"}, want: "POST / application/xml <a>&lt;/a&gt;</a>"},
		{why: "the header decides", line: `POST / query{c(id:"{{v}}")}`, contentType: "application/graphql", value: Value{Text: `"`}, want: `POST / application/graphql query{c(id:"\"")}`},
		{why: "JSON under another name", line: `POST / ["{{v}}"]`, contentType: "text/plain", value: Value{Text: `"`}, want: `POST / text/plain ["\""]`},
	} {
		f, err := fill(c.line, c.contentType, c.value)
		if got := strings.TrimSpace(strings.Join([]string{f.Method, f.Target, f.Header.Get("Content-Type"), string(f.Body)}, " ")); err != nil || got != c.want {
			t.Errorf("%s: got %s (%v), want %s", c.why, got, err, c.want)
		}
	}
}

// Whatever a value contains, a service that parses the request gets exactly that value.
func TestAValueStaysAValue(t *testing.T) {
	readXML := func(f Filled) []string {
		var a struct {
			Attribute string `xml:"b,attr"`
			Text      string `xml:",chardata"`
		}
		_ = xml.Unmarshal(f.Body, &a)
		return []string{a.Attribute, a.Text}
	}
	readers := map[string]func(Filled) []string{
		"GET /{{v}}?a={{v}}": func(f Filled) []string {
			u, err := url.ParseRequestURI(f.Target)
			if err != nil || strings.Count(u.EscapedPath(), "/") != 1 || len(u.Query()) != 1 {
				return nil
			}
			return []string{u.Path[1:], u.Query().Get("a")}
		},
		"POST / a={{v}}&a={{v}}": func(f Filled) []string {
			form, _ := url.ParseQuery(string(f.Body))
			return form["a"]
		},
		`POST / ["{{v}}",{{v}}]`: func(f Filled) (values []string) {
			_ = json.Unmarshal(f.Body, &values)
			return values
		},
		`POST / <a b="{{v}}">{{v}}</a>`:             readXML,
		`POST / <a b='{{v}}'><![CDATA[{{v}}]]></a>`: readXML,
	}
	seeded.Check(t, func(t *rapid.T) {
		pieces := rapid.SampledFrom([]string{"a", "é", " ", "/", "?", "&", "=", "#", "%", "+", ";", `"`, "'", `\`, "<", ">", "]", "]]>", "{{v}}", ",", "\n", "\r", "\t", "../"})
		value := strings.Join(rapid.SliceOfN(pieces, 1, 8).Draw(t, "value"), "")
		for line, read := range readers {
			f, err := fill(line, "", Value{Text: value})
			if got := read(f); err != nil || len(got) != 2 || got[0] != value || got[1] != value {
				t.Errorf("%s became %s %s (%v), which reads as %q", line, f.Target, f.Body, err, got)
			}
		}
	})
}

func TestAValueThatCannotStandInItsPlaceIsRefusedAndNotQuoted(t *testing.T) {
	for _, c := range []struct{ line, header, value, want string }{
		{"GET /a/{{v}}", "A", "..", "cannot stand in a path"},
		{"GET /a/{{v}}", "A", "", "cannot stand in a path"},
		{"GET /", "A", "secret\r\nAdmin: 1", "cannot stand in a header"},
		{"GET /", "Cookie", "secret; admin=1", "cannot stand in a cookie"},
	} {
		r, err := Parse(c.line, "", map[string]string{c.header: "x={{v}}"})
		if err == nil {
			_, err = r.Fill(func(string) (Value, error) { return Value{Text: c.value}, nil })
		}
		if err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%q: got %v, want %s", c.value, err, c.want)
		}
	}
}

func TestInvalidTemplatesAreExplained(t *testing.T) {
	for _, c := range []struct{ line, header, value, want string }{
		{line: " ", want: "there is no request"},
		{line: "GET //{{v}}/", want: "only --prod and --test name hosts"},
		{line: "GET {{v}}", want: "only --prod and --test name hosts"},
		{line: "GET /clients/{client}", want: "write a placeholder as {{name}}"},
		{line: "GET /100%", want: "write it as %25"},
		{line: "GET /a b", want: "something follows the path"},
		{line: "POST /a HTTP/1.1", want: "something follows the path"},
		{line: `POST / {"a": {{v}}`, want: "not JSON once it is filled in"},
		{line: "POST / {{v}}", header: "Content-Type", value: "multipart/form-data", want: "multipart"},
		{line: "POST / a", header: "Content-Type", value: "{{v}}", want: "write that header out"},
		{line: "GET /", header: "Host", value: "{{v}}", want: "may not choose the host"},
		{line: "GET /", header: "X-Darkfork-Run", value: "a", want: "darkfork's to set"},
		{line: "GET /", header: "A B", value: "a", want: "not a header's name"},
		{line: "GET /", header: "A", value: "{{v", want: "opens no placeholder"},
	} {
		headers := map[string]string{}
		if c.header != "" {
			headers[c.header] = c.value
		}
		if _, err := Parse(c.line, "", headers); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s, %v: got %v, want %s", c.line, headers, err, c.want)
		}
	}
}
