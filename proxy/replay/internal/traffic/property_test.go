package traffic

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/darkfork/darkfork/internal/seeded"
)

// nginxEscape escapes text as nginx does in an access log.
func nginxEscape(text string) (escaped string) {
	for _, c := range []byte(text) {
		if c == '"' || c == '\\' || c > '~' {
			escaped += fmt.Sprintf(`\x%02X`, c)
		} else {
			escaped += string(c)
		}
	}
	return escaped
}

func TestWhatIsWrittenIsRead(t *testing.T) {
	t.Parallel()
	pieces := rapid.SampledFrom([]string{"a", "\x00\xff", "\r\n", "0\r\n\r\n", gorSeparator, "1 a 1\n", getNext, strings.Repeat("b", 3000)})
	seeded.Check(t, func(t *rapid.T) {
		var log, recording strings.Builder
		var requests, want, wantLogged []string
		for i := range rapid.IntRange(1, 5).Draw(t, "count") {
			method := rapid.SampledFrom([]string{"POST", "PUT", "PROPFIND"}).Draw(t, "method")
			target := rapid.StringMatching(`/[a-c%"\\é|\]][a-c/%"\\é?&=:@]{0,9}`).Draw(t, "target")
			agent := rapid.StringMatching(`[a-c"\\][a-c"\\é \]]{0,9}x`).Draw(t, "agent")
			body := strings.Join(rapid.SliceOfN(pieces, 1, 6).Draw(t, "body"), "")
			want = append(want, fmt.Sprintf("%d %s a.example%s User-Agent[%s] <%s>", i+1, method, target, agent, body))
			wantLogged = append(wantLogged, fmt.Sprintf("%d %s %s User-Agent[%s] ?", i+1, method, target, agent))

			fmt.Fprintf(&log, logPrefix+`"%s %s HTTP/1.1" 200 1 "-" "%s"`+"\n", method, nginxEscape(target), nginxEscape(agent))
			requests = append(requests, fmt.Sprintf(
				`{"method":%q,"url":%q,"headers":[{"name":"user-agent","value":%q}],"postData":{"encoding":"base64","text":%q}}`,
				method, "https://a.example"+target, agent, base64.StdEncoding.EncodeToString([]byte(body))))
			r := &http.Request{
				Method: method, URL: &url.URL{Host: "a.example", Opaque: target}, Header: http.Header{"User-Agent": {agent}},
				Body: io.NopCloser(strings.NewReader(body)),
			}
			if rapid.Bool().Draw(t, "sized") { // otherwise it is chunked
				r.ContentLength = int64(len(body))
			}
			var wire bytes.Buffer
			if err := r.Write(&wire); err != nil {
				t.Fatal(err)
			}
			recording.WriteString(gor(wire.String()))
		}
		for text, want := range map[string][]string{log.String(): wantLogged, recording.String(): want, har(requests...): want} {
			entries, err := readAll(strings.NewReader(text))
			if err != nil || len(entries) != len(want) {
				t.Fatalf("%d entries and %v from %.500q", len(entries), err, text)
			}
			for i, e := range entries {
				if describe(e) != want[i] {
					t.Fatalf("got %.500q, want %.500q", describe(e), want[i])
				}
			}
		}
	})
}
