package proxy

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/internal/canaryapi"
	"github.com/darkfork/darkfork/internal/rest"
	"github.com/darkfork/darkfork/proxy/internal/replayapi"
)

const adminToken = "a token for the tests"

func withLive(f *fixture) {
	withControl(f)
	f.options.AdminToken, f.options.ForkWrites, f.options.LiveCanary = adminToken, false, LiveCanary{Moves: "reads", MaxShare: "50%"}
}

func (f *fixture) orchestrate(method, id string, in any) (report canaryapi.Report, err error) {
	err = rest.Client{}.Call(f.t.Context(), method, "http://"+f.serve.Admin.Addr().String()+canaryapi.Path(canaryapi.Live, id), adminToken, in, &report)
	return report, err
}

func splitOf(share string, successes ...canaryapi.Success) canaryapi.StartRequest {
	return canaryapi.StartRequest{V: canaryapi.Version, Lease: canaryapi.MaxLease, Window: time.Hour, Settings: must(json.Marshal(canaryapi.Split{Share: share, Successes: successes}))}
}

// arms says who answers each of some clients, by its first letter.
func (f *fixture) arms(clients int) string {
	var arms strings.Builder
	w := f.dial()
	defer w.Close()
	for i := range clients {
		arms.WriteByte(w.ask("GET /a", "", fmt.Sprint("X-Client-Id: C", i)).body[0])
	}
	return arms.String()
}

// onCanary begins a split of all clients, and returns the header of one in the canary's arm.
func (f *fixture) onCanary(successes ...canaryapi.Success) string {
	return f.onCanaryOf("e", successes...)
}

func (f *fixture) onCanaryOf(experiment string, successes ...canaryapi.Success) string {
	must(f.orchestrate(http.MethodPut, experiment, splitOf("50%", successes...)))
	for i := 0; ; i++ {
		if e, _ := f.proxy.splitter.Active().Assign(fmt.Sprint("C", i)); e.Flags == canaryapi.Canary {
			return fmt.Sprint("X-Client-Id: C", i)
		}
	}
}

// ended waits for n requests to have ended, and returns their events.
func (f *fixture) ended(n int) (events []canaryapi.Event) {
	f.t.Helper()
	eventually(f.t, "the events are logged", func() bool {
		events = nil
		for _, e := range must(f.orchestrate(http.MethodPost, "e", canaryapi.RenewRequest{})).Events {
			if e.Flags&canaryapi.Ended != 0 {
				events = append(events, e)
			}
		}
		return len(events) >= n
	})
	return events
}

func TestASplitIsStickyEqualAndTheSameInEveryProxy(t *testing.T) {
	t.Parallel()
	one, other := newFixture(t, withLive), newFixture(t, withLive)
	must(one.orchestrate(http.MethodPut, "e", splitOf("20%")))
	must(other.orchestrate(http.MethodPut, "e", splitOf("20%")))
	arms := one.arms(400)
	equal(t, "the arms, asked again", one.arms(400), arms)
	equal(t, "the arms in another proxy", other.arms(400), arms)
	for _, arm := range []string{"test", "control"} {
		if n := strings.Count(arms, arm[:1]); n < 60 || n > 100 {
			t.Errorf("%s has %d of 400 clients", arm, n)
		}
	}
	equal(t, "requests at the canary, which gets no copies", len(one.test.arrivals), 2*strings.Count(arms, "t"))

	must(other.orchestrate(http.MethodDelete, "e", nil))
	equal(t, "after the end", other.arms(50), strings.Repeat("p", 50))
	equal(t, "forking again", other.outcome(), "200 200")
	must(other.orchestrate(http.MethodPut, "f", splitOf("20%")))
	if other.arms(100) == arms[:100] {
		t.Error("the next experiment has the same clients")
	}
}

func TestASplitEndsWithItsLeaseOrItsWindow(t *testing.T) {
	t.Parallel()
	for _, shorten := range []func(*canaryapi.StartRequest){
		func(o *canaryapi.StartRequest) { o.Lease = 50 * time.Millisecond },
		func(o *canaryapi.StartRequest) { o.Window = 50 * time.Millisecond },
	} {
		f, start := newFixture(t, withLive), splitOf("50%")
		shorten(&start)
		must(f.orchestrate(http.MethodPut, "e", start))
		eventually(t, "the split has ended", func() bool { return f.proxy.splitter.Active() == nil })
		equal(t, "who answers", f.arms(20), strings.Repeat("p", 20))
	}
}

func TestWhatStaysWithProduction(t *testing.T) {
	t.Parallel()
	routes := func(f *fixture) {
		f.options.Routes = []Route{{Match: "GET /own", Fork: new(false)}, {Match: "POST /search", Read: new(true)}, {Match: "GET /old/{id}", TestURL: "/new/{id}"}}
	}
	f := newFixture(t, withLive, routes)
	client := f.onCanary()
	equal(t, "a write", f.ask("POST /a", "x", client).body, "prod")
	equal(t, "a route that is not forked", f.ask("GET /own", "", client).body, "prod")
	equal(t, "a stream", f.ask("GET /a", "", client, "Accept: text/event-stream").body, "prod")
	equal(t, "no id", f.ask("GET /a", "").body, "prod")
	equal(t, "requests at the clusters", len(f.test.arrivals)+len(f.control.arrivals), 0)

	equal(t, "a read with a body", f.ask("POST /search", "words", client).body, "test")
	equal(t, "its body", f.test.got(t).body, "words")
	f.ask("GET /old/7?a=b", "", client)
	equal(t, "the canary's URL", f.test.got(t).RequestURI, "/new/7?a=b")
	equal(t, "a replay", f.ask("GET /a", "", client, replayapi.TokenHeader+": "+adminToken, replayapi.ReplayHeader+": "+replayapi.RequestInfo{}.String()).body, "prod")
	equal(t, "its pair", f.pair().Get("source").Str, capture.Replay)

	all := newFixture(t, withLive, func(f *fixture) { f.options.LiveCanary.Moves = "all" })
	equal(t, "a write, where all move", all.ask("POST /a", "x", all.onCanary()).body, "test")
	equal(t, "requests at production", len(all.prod.arrivals), 0)
}

func TestEventsSayHowARequestEnded(t *testing.T) {
	t.Parallel()
	const moved = canaryapi.Canary | canaryapi.Moved | canaryapi.Ended
	f := newFixture(t, withLive)
	client := f.onCanary(canaryapi.Success{Match: "/play/{title}"}, canaryapi.Success{Match: "GET /play/{title}", Status: []int{302}})
	for i, c := range []struct {
		request string
		script  func()
		want    canaryapi.Event
	}{
		{"GET /a", func() {}, canaryapi.Event{Flags: moved}},
		{"GET /play/1", func() {}, canaryapi.Event{Flags: moved, Tried: 3, Succeeded: 1}},
		{"POST /play/1", func() {}, canaryapi.Event{Flags: moved &^ canaryapi.Moved, Tried: 1, Succeeded: 1}},
		{"GET /play/1", func() { f.test.answers(302, "") }, canaryapi.Event{Flags: moved, Tried: 3, Succeeded: 2}},
		{"GET /play/1", func() { f.test.answers(404, "") }, canaryapi.Event{Flags: moved | canaryapi.Refused, Tried: 3}},
		{"GET /play/1", func() { f.test.answers(500, "") }, canaryapi.Event{Flags: moved | canaryapi.Failed, Tried: 3}},
		{"GET /play/1", func() { f.test.writes("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n3\r\ncut\r\n") }, canaryapi.Event{Flags: moved | canaryapi.Failed, Tried: 3}},
		{"GET /play/1", func() {
			f.test.writes("HTTP/1.1 200 OK\r\nConnection: close\r\nGrpc-Status: 5\r\nContent-Length: 0\r\n\r\n")
		}, canaryapi.Event{Flags: moved | canaryapi.Refused, Tried: 3}},
		{"GET /play/1", func() {
			f.test.writes("HTTP/1.1 200 OK\r\nConnection: close\r\nTransfer-Encoding: chunked\r\n\r\n0\r\nGrpc-Status: 14\r\n\r\n")
		}, canaryapi.Event{Flags: moved | canaryapi.Failed, Tried: 3}},
		{"GET /a", func() { f.test.writes("") }, canaryapi.Event{Flags: moved | canaryapi.Failed}},
	} {
		c.script()
		f.ask(c.request, "", client)
		got := f.ended(i + 1)[i]
		equal(t, "it was timed", got.Took > 0, c.want.Flags&canaryapi.Moved != 0)
		got.At, got.Took, got.Client = 0, 0, 0
		equal(t, fmt.Sprint(i, " ", c.request), got, c.want)
	}
	eventually(t, "the log blames the canary", func() bool { return f.log.has("the canary gave no answer") })
}

func TestARequestThatHangsIsKnownBeforeItEnds(t *testing.T) {
	t.Parallel()
	f := newFixture(t, withLive)
	f.test.hangs()
	w := f.dial()
	w.start("GET /a", f.onCanary())
	f.test.got(t)
	begun := must(f.orchestrate(http.MethodPost, "e", canaryapi.RenewRequest{})).Events
	if len(begun) != 1 || begun[0].Flags != canaryapi.Canary|canaryapi.Moved {
		t.Fatalf("got %+v", begun)
	}
	w.Close()
	end := f.ended(1)[0]
	equal(t, "a client that gives up has had an error", end.Flags&canaryapi.Failed, canaryapi.Failed)
	equal(t, "its start", end.At-end.Took, begun[0].At)
}

func TestAnArmThatHangsHoldsFewRequestsAndNotForLong(t *testing.T) {
	t.Parallel()
	f := newFixture(t, withLive, func(f *fixture) { f.options.MaxLegs, f.options.TestTimeout = 2, time.Millisecond })
	client := f.onCanary(canaryapi.Success{Match: "/a"})
	f.test.hangs()
	waiting, streaming := f.dial(), f.dial()
	waiting.start("GET /a", client)
	f.test.got(t)
	f.test.does(func(w http.ResponseWriter, req *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		_ = http.NewResponseController(w).Flush()
		<-req.Context().Done()
	})
	streaming.start("GET /b", client)
	stream := streaming.head("GET")

	equal(t, "past the bound", f.ask("GET /a", "", client).body, "prod")
	shed := f.ended(2)[1]
	equal(t, "what that counts as", fmt.Sprint(shed.Flags&canaryapi.Failed, shed.Tried, shed.Succeeded), fmt.Sprint(canaryapi.Failed, 1, 0))

	must(f.orchestrate(http.MethodDelete, "e", nil))
	equal(t, "the one that waited", waiting.reply("GET").StatusCode, http.StatusBadGateway)
	_, err := io.ReadAll(stream.Body)
	equal(t, "the stream's end", err, io.ErrUnexpectedEOF)

	f.test.says("test")
	client = f.onCanaryOf("f")
	eventually(t, "the arm has room again", func() bool { return f.ask("GET /a", "", client).body == "test" })
}

func TestOnlyTheProxysConfigAllowsASplit(t *testing.T) {
	t.Parallel()
	for want, change := range map[string]func(*fixture){
		"not switched on":                    func(f *fixture) { f.options.LiveCanary = LiveCanary{} },
		"over its live_canary.max_share, 5%": func(f *fixture) { f.options.LiveCanary.MaxShare = "" },
		"leads to production": func(f *fixture) {
			f.options.Test.URL = strings.Replace(f.options.Prod.URL, "127.0.0.1", "localhost", 1)
		},
		"no admin token":   func(f *fixture) { f.options.AdminToken = "" },
		"missing or wrong": func(f *fixture) { f.options.AdminToken = "another" },
	} {
		f := newFixture(t, withLive, change)
		if _, err := f.orchestrate(http.MethodPut, "e", splitOf("50%")); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
		equal(t, "who answers", f.arms(10), "pppppppppp")
	}
}

func TestALiveCanaryThatCouldDoHarmIsRefused(t *testing.T) {
	t.Parallel()
	for want, change := range map[string]func(*Options){
		"reads or all":          func(o *Options) { o.LiveCanary.Moves = "" },
		"set control":           func(o *Options) { o.Control.URL = "" },
		"set reads_only":        func(o *Options) { o.ForkWrites = true },
		"before the body":       func(o *Options) { o.ClientFrom = "body:id" },
		"up to 50%":             func(o *Options) { o.LiveCanary.MaxShare = "51%" },
		"another Authorization": func(o *Options) { o.Test.Headers = map[string]string{"authorization": "Bearer root"} },
		"another Cookie":        func(o *Options) { o.Prod.Headers = map[string]string{"Cookie": ""} },
	} {
		o := newFixture(t, withLive).options
		change(&o)
		if _, err := New(o); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestAProxyTellsOfItsLegs(t *testing.T) {
	t.Parallel()
	about := func(f *fixture) (a canaryapi.ProxyInfo) {
		must(0, rest.Client{}.Call(t.Context(), http.MethodGet, "http://"+f.serve.Admin.Addr().String()+canaryapi.InfoPath, "", nil, &a))
		return a
	}
	f := newFixture(t, withControl)
	equal(t, "as a rule", about(f), canaryapi.ProxyInfo{V: canaryapi.Version, Test: f.test.URL, Control: f.control.URL})
	equal(t, "test is production", about(newFixture(t, func(f *fixture) { f.options.Test = f.options.Prod })).TestIsOther, true)
	equal(t, "under another name", about(newFixture(t, func(f *fixture) {
		f.options.Test.URL = strings.Replace(f.options.Prod.URL, "127.0.0.1", "localhost", 1)
	})).TestIsOther, true)
	equal(t, "test is the control", about(newFixture(t, withControl, func(f *fixture) { f.options.Test.URL = f.options.Control.URL + "/" })).TestIsOther, true)
	equal(t, "a header routes it", about(newFixture(t, func(f *fixture) {
		f.options.Test = Upstream{URL: f.options.Prod.URL, Headers: map[string]string{"X-Route": "canary"}}
	})).TestIsOther, false)

	f = newFixture(t, deadTest, func(f *fixture) { f.options.BreakerFailures, f.options.BreakerCooldown = 1, time.Hour })
	f.ask("GET /a", "")
	f.pair()
	equal(t, "its breaker is open", about(f).BreakerOpen, true)
}
