package capture

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"log"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/darkfork/darkfork/redact"
)

const testPairID = "01JFZ3V5Q8W2N7XKD4M6T9RBCE"

var tokenPattern = regexp.MustCompile(`\[(\w+):[0-9a-f]{16}\]`)

func checkEqual[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

// A memorySink is a Sink that a test can make fail or block.
type memorySink struct {
	mu    sync.Mutex
	lines []byte
	err   error
	stall chan struct{}
}

func (s *memorySink) Write(ctx context.Context, lines []byte) error {
	if s.stall != nil {
		select {
		case <-s.stall:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.err == nil {
		s.lines = append(s.lines, lines...)
	}
	return s.err
}

func (s *memorySink) WriteTally(ctx context.Context, line []byte) error { return s.Write(ctx, line) }

func (*memorySink) Flush(context.Context) error { return nil }
func (*memorySink) Close(context.Context) error { return nil }

func (s *memorySink) fail(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.err = err
}

func (s *memorySink) records(t *testing.T, kind string) (records []gjson.Result) {
	t.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	for line := range bytes.Lines(s.lines) {
		if !json.Valid(line) {
			t.Fatalf("not JSON: %s", line)
		}
		if r := gjson.ParseBytes(line); r.Get("kind").Str == kind {
			records = append(records, r)
		}
	}
	return records
}

func (s *memorySink) lastTally(t *testing.T) string {
	t.Helper()
	tallies := s.records(t, "tally")
	return tallies[len(tallies)-1].Get("[seen,not_forked,recorded,dropped,final]").Raw
}

// allReadable is for tests that tell bodies apart by their text.
var allReadable = must(redact.New(redact.Options{Key: []byte("0123456789abcdef"), Readable: []string{"$"}}))

func newRecorder(t testing.TB, o Options) *Recorder {
	t.Helper()
	o.Redactor = cmp.Or(o.Redactor, must(redact.New(redact.Options{Key: []byte("0123456789abcdef")})))
	if o.Logger == nil {
		o.Logger = slog.New(slog.DiscardHandler)
	}
	r, err := NewRecorder(o)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func closeRecorder(t testing.TB, r *Recorder) {
	t.Helper()
	if err := r.Close(t.Context()); err != nil {
		t.Fatal(err)
	}
	if held := r.budget.Held(); held != 0 {
		t.Errorf("a closed recorder holds %d bytes", held)
	}
}

func okLeg(body string, header ...string) Leg {
	leg := Leg{Status: http.StatusOK, Body: []byte(body), Header: http.Header{}}
	for i := 0; i < len(header); i += 2 {
		leg.Header.Add(header[i], header[i+1])
	}
	return leg
}

func newPair(prod, test Leg) *Pair {
	return &Pair{ID: "p", Time: time.Now(), Request: Request{Method: http.MethodGet, URL: "/a"}, Prod: prod, Test: test}
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// A tapFixture is a Tap with its Sink. The body limit is 1,000 bytes.
type tapFixture struct {
	*Tap
	t    *testing.T
	sink memorySink
}

func newTapFixture(t *testing.T) *tapFixture {
	f := &tapFixture{t: t}
	f.Tap = must(NewTap(Options{Sink: &f.sink, Redactor: allReadable, MaxBody: 1000, Logger: slog.New(slog.DiscardHandler)}))
	return f
}

func (f *tapFixture) serve(h http.Handler) string {
	s := httptest.NewUnstartedServer(h)
	s.Config.ErrorLog = log.New(io.Discard, "", 0)
	s.Start()
	f.t.Cleanup(s.Close)
	return s.URL
}

// calls closes the Tap, and returns the value at a gjson path in each stored call, with tokens
// reduced to their kinds.
func (f *tapFixture) calls(path string) string {
	f.t.Helper()
	checkEqual(f.t, "Close's error", f.Close(context.Background()), nil)
	checkEqual(f.t, "bytes held", f.Held(), 0)
	var all []string
	for _, call := range f.sink.records(f.t, "call") {
		all = append(all, tokenPattern.ReplaceAllString(call.Get(path).Raw, "$1"))
	}
	return strings.Join(all, " ")
}

const outcomePath = "response.{status,error,json,text,unread}"

func forkedRequest(ctx context.Context, method, url, body string) *http.Request {
	r := must(http.NewRequestWithContext(ctx, method, url, strings.NewReader(body)))
	r.Header.Set("X-Darkfork-Pair", testPairID)
	r.Header.Set("X-Darkfork-Leg", "test")
	return r
}

// fetch returns the response's body. After an error, it returns what was read, followed by
// "cut".
func fetch(via http.RoundTripper, r *http.Request) string {
	res, err := via.RoundTrip(r)
	if err != nil {
		return "cut"
	}
	defer res.Body.Close()
	body, err := io.ReadAll(res.Body)
	if err != nil {
		return string(body) + "cut"
	}
	return string(body)
}

type roundTripFunc func(*http.Request) (*http.Response, error)

func (f roundTripFunc) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func respondWith(body string) roundTripFunc {
	return func(*http.Request) (*http.Response, error) {
		return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader(body))}, nil
	}
}
