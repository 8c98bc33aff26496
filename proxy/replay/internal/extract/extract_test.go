package extract

import (
	"bytes"
	"compress/gzip"
	"net/http"
	"strings"
	"testing"
)

func extracted(source string, header http.Header, body string) string {
	s, err := Parse(source)
	if err != nil {
		return err.Error()
	}
	values, err := s.Extract(header, []byte(body), 1<<20)
	if err != nil {
		return err.Error()
	}
	var texts []string
	for _, v := range values {
		texts = append(texts, v.Text)
	}
	return strings.Join(texts, " ")
}

func TestWhatIsExtracted(t *testing.T) {
	const missing = "production's answer does not have it"
	header := http.Header{"Location": {"/a"}, "Set-Cookie": {"sid=old", "sid=new; HttpOnly"}}
	for _, c := range []struct{ why, source, body, want string }{
		{"a long id keeps its digits", "$.id", `{"id":12345678901234567891}`, "12345678901234567891"},
		{"a string is decoded", "$.id", "\ufeff" + `{"id":"a\u0040b"}`, "a@b"},
		{"lists nest", "$.a[*].b[*]", `{"a":[{"b":[1,2]},{"b":[]},{"b":[3]}]}`, "1 2 3"},
		{"an empty list is an answer", "$.a[*].id", `{"a":[]}`, ""},
		{"a misspelled list is not an empty one", "$.a[*].id", `{"b":[]}`, missing},
		{"nor is null", "$.a[*].id", `{"a":null}`, missing},
		{"nor a misspelled inner one", "$.a[*].b[*]", `{"a":[{"c":[1]}]}`, missing},
		{"an account would go unchecked", "$.a[*].id", `{"a":[{"id":1},{}]}`, "production's answer has it in only some elements of the list"},
		{"at any depth", "$..id", `{"a":{"id":1},"b":[{"id":2}]}`, "1 2"},
		{"a header, in any case", "header: location", "", "/a"},
		{"the last cookie wins, as in a browser", "cookie:sid", "", "new"},
		{"no such cookie", "cookie:other", "", missing},
	} {
		if got := extracted(c.source, header, c.body); got != c.want {
			t.Errorf("%s: got %q, want %q", c.why, got, c.want)
		}
	}
	if got := extracted("accounts.id", nil, "{}"); !strings.Contains(got, "write a path such as") {
		t.Errorf("a path with no $ gives %q", got)
	}
}

func TestACompressedAnswerIsDecoded(t *testing.T) {
	var body bytes.Buffer
	w := gzip.NewWriter(&body)
	if _, err := w.Write([]byte(`{"id":7}`)); err != nil || w.Close() != nil {
		t.Fatal(err)
	}
	if got := extracted("$.id", http.Header{"Content-Encoding": {"gzip"}}, body.String()); got != "7" {
		t.Errorf("got %q", got)
	}
}
