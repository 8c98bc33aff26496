package tap

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/proxy/internal/relay"
	"github.com/darkfork/darkfork/proxy/internal/route"
	"github.com/darkfork/darkfork/proxy/internal/upstream"
	"github.com/darkfork/darkfork/redact"
)

// By default, as the tests expect them on their fake clock.
const wait, settle = 5 * time.Second, 750 * time.Millisecond

// A rig is a playback port on a fake clock. Its tests stand in for production's port.
type rig struct {
	*Handler
	t    *testing.T
	pair string
	sink *memorySink
}

type memorySink struct {
	mu    sync.Mutex
	lines []byte
}

func (s *memorySink) Write(_ context.Context, lines []byte) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lines = append(s.lines, lines...)
	return nil
}

func (*memorySink) WriteTally(context.Context, []byte) error { return nil }
func (*memorySink) Flush(context.Context) error              { return nil }
func (*memorySink) Close(context.Context) error              { return nil }

// records returns those of the test path's calls, in the order they began.
func (r *rig) records() (all []capture.Record) {
	time.Sleep(time.Minute)
	r.sink.mu.Lock()
	defer r.sink.mu.Unlock()
	for line := range strings.Lines(string(r.sink.lines)) {
		all = append(all, must(capture.ParseRecord(line)))
	}
	slices.SortFunc(all, func(a, b capture.Record) int { return strings.Compare(a.ID, b.ID) })
	return all
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

var redactor = must(redact.New(redact.Options{Key: []byte("0123456789abcdef")}))

func withRig(t *testing.T, test func(*rig)) {
	synctest.Test(t, func(t *testing.T) {
		logger, sink := slog.New(slog.DiscardHandler), new(memorySink)
		recorder := must(capture.NewRecorder(capture.Options{Sink: sink, Redactor: redactor, OfCalls: true, Logger: logger}))
		policy := must(route.NewPolicy(route.Options{Routes: []route.Route{{Match: "GET /quotes/{symbol}"}, {Match: "POST /rpc", Read: new(true)}}}))
		h := &Handler{
			Server: &relay.Server{Policy: policy, MaxBody: recorder.MaxBody(), Draining: new(atomic.Bool)}, To: &upstream.Upstream{Title: "shop"},
			Calls: capture.NewTapOn(recorder, 0, logger), Recorder: recorder, Player: must(NewPlayer(recorder, logger, nil)),
		}
		defer func() {
			h.Player.Close()
			must(0, recorder.Close(context.Background()))
			if held := recorder.Budget().Held(); held != 0 {
				t.Errorf("%d bytes are still held", held)
			}
		}()
		test(&rig{h, t, "p-1", sink})
	})
}

// newRequest reads "METHOD TARGET BODY", and then a header on each further line.
func newRequest(text string) *http.Request {
	lines := strings.Split(text, "\n")
	method, rest, _ := strings.Cut(lines[0], " ")
	target, body, _ := strings.Cut(rest, " ")
	in := httptest.NewRequest(method, target, strings.NewReader(body))
	in.Header = headerOf(lines[1:])
	return in
}

func headerOf(lines []string) http.Header {
	h := http.Header{}
	for _, line := range lines {
		name, value, _ := strings.Cut(line, ": ")
		h.Set(name, value)
	}
	return h
}

// begin begins a call of production. An answer is a body, and then a header on each further line.
func (r *rig) begin(request string) (end func(status int, answer string)) {
	in := newRequest(request)
	d := r.Server.Policy.Decide(in)
	ended := r.Player.keep(r.pair, d)
	return func(status int, answer string) {
		lines := strings.Split(answer, "\n")
		d.Request.Body = must(io.ReadAll(in.Body))
		ended(&capture.Call{Request: d.Request, Response: capture.Leg{Status: status, Header: headerOf(lines[1:]), Body: []byte(lines[0])}})
	}
}

func (r *rig) prod(request, answer string) { r.begin(request)(http.StatusOK, answer) }

// call makes a call of the test path. It returns the answer or the reason for its refusal, and how long it waited.
func (r *rig) call(request string) string {
	in, w, start := newRequest(request), httptest.NewRecorder(), time.Now()
	in.Header.Set("X-Darkfork-Pair", r.pair)
	in.Header.Set("X-Darkfork-Leg", testLeg)
	r.ServePlayback(w, in)
	return after(cmp.Or(w.Header().Get(reasonHeader), w.Body.String()+w.Header().Get("Location")+w.Header().Get("X-Request-Id")), time.Since(start))
}

// start returns once the call has ended or waits.
func (r *rig) start(request string) <-chan string {
	outcome := make(chan string, 1)
	go func() { outcome <- r.call(request) }()
	synctest.Wait()
	return outcome
}

func after(outcome string, waited time.Duration) string {
	return fmt.Sprint(outcome, " after ", waited)
}

func (r *rig) expect(call <-chan string, outcome string, waited time.Duration) {
	r.t.Helper()
	if got, want := <-call, after(outcome, waited); got != want {
		r.t.Errorf("got %s, want %s", got, want)
	}
}

func (r *rig) test(request, outcome string, waited time.Duration) {
	r.t.Helper()
	r.expect(r.start(request), outcome, waited)
}
