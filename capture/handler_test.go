package capture

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httptrace"
	"net/textproto"
	"strings"
	"testing"
	"time"
)

// describeResponse sends r, and returns everything that the caller can observe of the
// response.
func describeResponse(r *http.Request) string {
	var early []int
	trace := &httptrace.ClientTrace{Got1xxResponse: func(code int, _ textproto.MIMEHeader) error { early = append(early, code); return nil }}
	res, err := http.DefaultTransport.RoundTrip(r.WithContext(httptrace.WithClientTrace(r.Context(), trace)))
	if err != nil {
		return "no answer"
	}
	defer res.Body.Close()
	body, err := io.ReadAll(res.Body)
	res.Header.Del("Date")
	return fmt.Sprint(early, res.Status, res.Header, res.TransferEncoding, string(body), err, res.Trailer)
}

func TestAHandlerAnswersAsItWouldUntapped(t *testing.T) {
	type w = http.ResponseWriter
	for name, c := range map[string]struct {
		respond func(w)
		want    string
	}{
		"nothing": {func(w) {}, `{"status":200}`},
		"early hints and a trailer": {func(w w) {
			w.WriteHeader(http.StatusEarlyHints)
			w.Header().Set("Trailer", "Sum")
			w.WriteHeader(http.StatusCreated)
			_, _ = io.WriteString(w, "a")
			w.Header().Set("Sum", "1")
		}, `{"status":201,"text":"a"}`},
		"a flush before a status": {func(w w) {
			control := http.NewResponseController(w)
			fmt.Fprint(w, control.Flush(), control.SetWriteDeadline(time.Time{}))
			w.WriteHeader(http.StatusTeapot)
		}, `{"status":200,"text":"<nil> <nil>"}`},
		"a copy":             {func(w w) { _, _ = w.(io.ReaderFrom).ReadFrom(strings.NewReader("[1]")) }, `{"status":200,"json":[1]}`},
		"a body after a 204": {func(w w) { w.WriteHeader(http.StatusNoContent); fmt.Fprint(w, "a") }, `{"status":204}`},
		"too little":         {func(w w) { w.Header().Set("Content-Length", "2"); fmt.Fprint(w, "a") }, `{"error":"broken"}`},
		"too much":           {func(w w) { fmt.Fprint(w, strings.Repeat("a", 1001)) }, `{"error":"too_large"}`},
		"a panic":            {func(w) { panic("oh") }, `{"error":"broken"}`},
		"events":             {func(w w) { w.Header().Set("Content-Type", "text/event-stream"); fmt.Fprint(w, "data: 1\n\n") }, ""},
		"a hijack": {func(w w) {
			conn, _, _ := w.(http.Hijacker).Hijack()
			defer conn.Close()
			fmt.Fprint(conn, "HTTP/1.1 200 Mine\r\n\r\nraw")
		}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			f := newTapFixture(t)
			handler := http.HandlerFunc(func(w w, _ *http.Request) { c.respond(w) })
			checkEqual(t, "the answer", describeResponse(forkedRequest(t.Context(), "GET", f.serve(f.Handler("s", handler)), "")), describeResponse(forkedRequest(t.Context(), "GET", f.serve(handler), "")))
			checkEqual(t, "calls", f.calls(outcomePath), c.want)
			checkEqual(t, "seen", f.Tally().Seen, 1)
		})
	}
}

func TestARequestIsStoredAsFarAsItsHandlerReadIt(t *testing.T) {
	f := newTapFixture(t)
	mux := http.NewServeMux()
	mux.HandleFunc("/decodes", func(_ http.ResponseWriter, r *http.Request) { _ = json.NewDecoder(r.Body).Decode(new(any)) })
	mux.HandleFunc("/refuses", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) })
	for _, path := range []string{"/decodes", "/refuses"} {
		r := forkedRequest(t.Context(), "POST", path, `{"a":1}`)
		r.ContentLength = -1
		f.Handler("s", mux).ServeHTTP(httptest.NewRecorder(), r)
		checkEqual(t, "the pattern, seen from outside", r.Pattern, path)
	}
	checkEqual(t, "calls", f.calls("[request.{json,unread},response.status]"), `[{"json":{"a":1}},200] [{"unread":true},503]`)
}

func TestAnUpgradePassesBothEnds(t *testing.T) {
	f := newTapFixture(t)
	r := forkedRequest(t.Context(), "GET", f.serve(f.Handler("s", http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		conn, in, _ := http.NewResponseController(w).Hijack()
		defer conn.Close()
		fmt.Fprint(conn, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: echo\r\n\r\n")
		fmt.Fprint(conn, must(in.ReadString('\n')))
	}))), "")
	r.Header.Set("Connection", "Upgrade")
	r.Header.Set("Upgrade", "echo")
	res := must(f.Transport("s", nil).RoundTrip(r)) //nolint:bodyclose // it is, below
	defer res.Body.Close()
	fmt.Fprintln(res.Body.(io.Writer), "ping")
	checkEqual(t, "the echo", must(bufio.NewReader(res.Body).ReadString('\n')), "ping\n")
	checkEqual(t, "tally", f.calls("id")+fmt.Sprint(f.Tally()), "{2 2 0 0}")
}
