package traffic

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/url"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/google/go-cmp/cmp"
)

const logPrefix = `10.0.0.1 - - [25/Dec/2026:10:00:00 +0000] `

func gzipped(text string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = w.Write([]byte(text))
	w.Close()
	return out.String()
}

func har(requests ...string) string {
	return `{"log":{"entries":[{"request":` + strings.Join(requests, `},{"request":`) + `}]}}`
}

// gor returns a GoReplay file. A message that starts with HTTP/ is a response.
func gor(messages ...string) (text string) {
	for _, m := range messages {
		meta := "1 a1 1766656800000000000\n"
		if strings.HasPrefix(m, "HTTP/") {
			meta = "2 a1 1766656800000000000 5\n"
		}
		text += meta + m + gorSeparator
	}
	return text
}

func readAll(r io.Reader) (all []Entry, err error) {
	for e, err := range Read("file", r) {
		if err != nil {
			return all, err
		}
		all = append(all, e)
	}
	return all, nil
}

// describe formats an entry as one line.
func describe(e Entry) string {
	if e.Problem != "" {
		return fmt.Sprint(e.Line, " ! ", e.Problem)
	}
	text := fmt.Sprintf("%d %s %s%s", e.Line, e.Method, e.Host, e.Target)
	for _, name := range slices.Sorted(maps.Keys(e.Header)) {
		text += fmt.Sprintf(" %s%v", name, e.Header[name])
	}
	if len(e.Body) > 0 {
		text += " <" + string(e.Body) + ">"
	}
	if e.BodyUnknown {
		text += " ?"
	}
	return text
}

// expectEntries checks the entries of a recording, both plain and gzipped.
func expectEntries(t *testing.T, text string, want ...string) {
	t.Helper()
	for _, r := range []io.Reader{strings.NewReader(text), iotest.HalfReader(strings.NewReader(gzipped(text)))} {
		entries, err := readAll(r)
		if err != nil {
			t.Fatal(err)
		}
		var got []string
		for _, e := range entries {
			got = append(got, describe(e))
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Fatal(diff)
		}
	}
}

func TestNoTargetChoosesTheHost(t *testing.T) {
	t.Parallel()
	for line, want := range map[string]string{ // empty if it is refused
		"GET http://other.example/a?b":            "/a?b",
		"GET HTTPS://u:p@other.example:8443?b=/c": "/?b=/c",
		"GET http://other.example":                "/",
		"GET /go?to=http://other.example/":        "/go?to=http://other.example/",
		"GET /a//b/../%2F%zz|é;x?":                "/a//b/../%2F%zz|é;x?",
		"GET //other.example/a":                   "",
		"GET http://a.example//other.example":     "",
		"GET @other.example/":                     "",
		"GET .other.example/":                     "",
		"GET ftp://other.example/":                "",
		"GET /a b":                                "",
		"CONNECT other.example:443":               "",
		"connect /":                               "",
		"OPTIONS *":                               "",
	} {
		method, target, _ := strings.Cut(line, " ")
		for _, text := range []string{
			logPrefix + `"` + line + ` HTTP/1.1" 200 1`,
			gor(line + " HTTP/1.1\r\n\r\n"),
			har(fmt.Sprintf(`{"method":%q,"url":%q}`, method, target)),
		} {
			entries, err := readAll(strings.NewReader(text))
			if err != nil || len(entries) != 1 || entries[0].Target != want || (entries[0].Problem == "") == (want == "") ||
				strings.Contains(entries[0].Problem, "other") {
				t.Errorf("%q gave %+v, %v", text, entries, err)
			}
		}
	}
}

func TestErrorsNameTheCause(t *testing.T) {
	t.Parallel()
	request := `{"method":"GET","url":"/a"}`
	cut := func(text string) string { return text[:len(text)-3] }
	for _, c := range []struct {
		text, says string
		before     int
	}{
		{" \n", "empty", 0},
		{"id,name\n1,secret\n", "not a HAR, a GoReplay file or an access log", 0},
		{`{"request":"GET /secret"}`, "no log.entries", 0},
		{`{"log":{"entries":{"secret":1}}}`, "no log.entries", 0},
		{"PK\x03\x04", "zip archive", 0},
		{cut(har(request, request)), "cut short after 2 entries", 2},
		{har(request, request)[:70], "cut short after 1 entries", 1},
		{har(request, "secret"), "not valid JSON after 1 entries", 1},
		{har(request) + "}", "not valid JSON", 1},
		{"\x1f\x8b", "gzip data is cut short", 0},
		{cut(gzipped(har(request))), "gzip data is cut short", 1},
		{cut(gzipped(logPrefix + `"GET / HTTP/1.1" 200 1` + "\n")), "gzip data is cut short", 1},
		{cut(gzipped(gor("GET / HTTP/1.1\r\n\r\n"))), "gzip data is cut short", 0},
		{strings.ReplaceAll(gor("GET / HTTP/1.1\n\n"), "\n", "\r\n"), "line endings were changed", 0},
	} {
		entries, err := readAll(strings.NewReader(c.text))
		if message := fmt.Sprint(err); !strings.HasPrefix(message, "file: ") || !strings.Contains(message, c.says) ||
			strings.Contains(message, "secret") || len(entries) != c.before {
			t.Errorf("%q gave %d entries and %v; want %d and %q", c.text, len(entries), err, c.before, c.says)
		}
	}
}

// An endlessReader repeats its text forever.
type endlessReader struct {
	text string
	at   int
}

func (e *endlessReader) Read(p []byte) (int, error) {
	n := copy(p, e.text[e.at%len(e.text):])
	e.at += n
	return n, nil
}

func TestEntriesComeBeforeTheEndAndFailuresAreKept(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ start, each, where string }{
		{"", logPrefix + `"GET / HTTP/1.1" 200 1` + "\n", "line 3"},
		{"", gor("GET / HTTP/1.1\r\n\r\n"), "entry 3"},
		{`{"log":{"entries":[`, `{"request":{"method":"GET","url":"/"}},`, "entry 3"},
	} {
		var last Entry
		for last = range Read("file", io.MultiReader(strings.NewReader(c.start), &endlessReader{text: c.each})) {
			if last.Line == 3 {
				break
			}
		}
		if last.Where() != c.where {
			t.Errorf("stopped at %s, want %s", last.Where(), c.where)
		}
		failure := errors.New("the disk failed")
		if _, err := readAll(io.MultiReader(strings.NewReader(c.start+c.each), iotest.ErrReader(failure))); !errors.Is(err, failure) {
			t.Errorf("%q ended with %v", c.each, err)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(logPrefix + `"GET http://a/\x41\" HTTP/1.1" 200 1 "r" "u"`)
	f.Add(gor("POST / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n1\r\na\r\n0\r\n\r\n", "PUT / HTTP/1.1\r\nContent-Length: 14\r\n\r\n"+gorSeparator))
	f.Add(har(`{"method":"POST","url":"https://a/b#c","headers":[{"name":"a","value":"b"}],"postData":{"params":[{"name":"a"}]}}`))
	f.Fuzz(func(t *testing.T, text string) {
		entries, _ := readAll(strings.NewReader(text))
		for _, e := range entries {
			if e.Problem != "" {
				if e.Method != "" || e.Header != nil || e.Body != nil || e.BodyUnknown {
					t.Fatalf("a problem came with more: %+v", e)
				}
				continue
			}
			if u, err := url.Parse(e.Target); !strings.HasPrefix(e.Target, "/") || err == nil && u.Host != "" || e.Header.Get("Host") != "" {
				t.Fatalf("a host can be chosen: %+v", e)
			}
		}
	})
}
