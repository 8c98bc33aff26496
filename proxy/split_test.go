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

func withLive(r *rig) {
	withControl(r)
	r.options.AdminToken, r.options.ForkWrites, r.options.LiveCanary = adminToken, false, LiveCanary{Moves: "reads", MaxShare: "50%"}
}

func (r *rig) orchestrate(method, id string, in any) (report canaryapi.Report, err error) {
	err = rest.Client{}.Call(r.t.Context(), method, "http://"+r.serve.Admin.Addr().String()+canaryapi.Path(canaryapi.Live, id), adminToken, in, &report)
	return report, err
}

func splitOf(share string, successes ...canaryapi.Success) canaryapi.StartRequest {
	return canaryapi.StartRequest{V: canaryapi.Version, Lease: canaryapi.MaxLease, Window: time.Hour, Settings: must(json.Marshal(canaryapi.Split{Share: share, Successes: successes}))}
}

// arms says who answers each of some clients, by its first letter.
func (r *rig) arms(clients int) string {
	var arms strings.Builder
	w := r.dial()
	defer w.Close()
	for i := range clients {
		arms.WriteByte(w.ask("GET /a", "", fmt.Sprint("X-Client-Id: C", i)).body[0])
	}
	return arms.String()
}

// onCanary begins a split of all clients, and returns the header of one in the canary's arm.
func (r *rig) onCanary(successes ...canaryapi.Success) string {
	must(r.orchestrate(http.MethodPut, "e", splitOf("50%", successes...)))
	for i := 0; ; i++ {
		if e, _ := r.proxy.split.Load().arm(fmt.Sprint("C", i)); e.Flags == canaryapi.Canary {
			return fmt.Sprint("X-Client-Id: C", i)
		}
	}
}

// ended waits for n requests to have ended, and returns their events.
func (r *rig) ended(n int) (events []canaryapi.Event) {
	r.t.Helper()
	eventually(r.t, "the events are logged", func() bool {
		events = nil
		for _, e := range must(r.orchestrate(http.MethodPost, "e", canaryapi.RenewRequest{})).Events {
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
	one, other := newRig(t, withLive), newRig(t, withLive)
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
		r, order := newRig(t, withLive), splitOf("50%")
		shorten(&order)
		must(r.orchestrate(http.MethodPut, "e", order))
		eventually(t, "the split has ended", func() bool { return r.proxy.activeSplit() == nil })
		equal(t, "who answers", r.arms(20), strings.Repeat("p", 20))
	}
}

func TestWhatStaysWithProduction(t *testing.T) {
	t.Parallel()
	routes := func(r *rig) {
		r.options.Routes = []Route{{Match: "GET /own", Fork: new(false)}, {Match: "POST /search", Read: new(true)}, {Match: "GET /old/{id}", TestURL: "/new/{id}"}}
	}
	r := newRig(t, withLive, routes)
	client := r.onCanary()
	equal(t, "a write", r.ask("POST /a", "x", client).body, "prod")
	equal(t, "a route that is not forked", r.ask("GET /own", "", client).body, "prod")
	equal(t, "a stream", r.ask("GET /a", "", client, "Accept: text/event-stream").body, "prod")
	equal(t, "no id", r.ask("GET /a", "").body, "prod")
	equal(t, "requests at the clusters", len(r.test.arrivals)+len(r.control.arrivals), 0)

	equal(t, "a read with a body", r.ask("POST /search", "words", client).body, "test")
	equal(t, "its body", r.test.got(t).body, "words")
	r.ask("GET /old/7?a=b", "", client)
	equal(t, "the canary's URL", r.test.got(t).RequestURI, "/new/7?a=b")
	equal(t, "a replay", r.ask("GET /a", "", client, replayapi.TokenHeader+": "+adminToken, replayapi.ReplayHeader+": "+replayapi.RequestInfo{}.String()).body, "prod")
	equal(t, "its pair", r.pair().Get("source").Str, capture.Replay)

	all := newRig(t, withLive, func(r *rig) { r.options.LiveCanary.Moves = "all" })
	equal(t, "a write, where all move", all.ask("POST /a", "x", all.onCanary()).body, "test")
	equal(t, "requests at production", len(all.prod.arrivals), 0)
}

func TestEventsSayHowARequestEnded(t *testing.T) {
	t.Parallel()
	const moved = canaryapi.Canary | canaryapi.Moved | canaryapi.Ended
	r := newRig(t, withLive)
	client := r.onCanary(canaryapi.Success{Match: "/play/{title}"}, canaryapi.Success{Match: "GET /play/{title}", Status: []int{302}})
	for i, c := range []struct {
		request string
		script  func()
		want    canaryapi.Event
	}{
		{"GET /a", func() {}, canaryapi.Event{Flags: moved}},
		{"GET /play/1", func() {}, canaryapi.Event{Flags: moved, Tried: 3, Succeeded: 1}},
		{"POST /play/1", func() {}, canaryapi.Event{Flags: moved &^ canaryapi.Moved, Tried: 1, Succeeded: 1}},
		{"GET /play/1", func() { r.test.answers(302, "") }, canaryapi.Event{Flags: moved, Tried: 3, Succeeded: 2}},
		{"GET /play/1", func() { r.test.answers(404, "") }, canaryapi.Event{Flags: moved | canaryapi.Refused, Tried: 3}},
		{"GET /play/1", func() { r.test.answers(500, "") }, canaryapi.Event{Flags: moved | canaryapi.Failed, Tried: 3}},
		{"GET /play/1", func() { r.test.writes("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n3\r\ncut\r\n") }, canaryapi.Event{Flags: moved | canaryapi.Failed, Tried: 3}},
		{"GET /a", func() { r.test.writes("") }, canaryapi.Event{Flags: moved | canaryapi.Failed}},
	} {
		c.script()
		r.ask(c.request, "", client)
		got := r.ended(i + 1)[i]
		equal(t, "it was timed", got.Took > 0, c.want.Flags&canaryapi.Moved != 0)
		got.At, got.Took, got.Client = 0, 0, 0
		equal(t, fmt.Sprint(i, " ", c.request), got, c.want)
	}
	eventually(t, "the log blames the canary", func() bool { return r.log.has("the canary gave no answer") })
}

func TestARequestThatHangsIsKnownBeforeItEnds(t *testing.T) {
	t.Parallel()
	r := newRig(t, withLive)
	r.test.hangs()
	w := r.dial()
	w.start("GET /a", r.onCanary())
	r.test.got(t)
	begun := must(r.orchestrate(http.MethodPost, "e", canaryapi.RenewRequest{})).Events
	if len(begun) != 1 || begun[0].Flags != canaryapi.Canary|canaryapi.Moved {
		t.Fatalf("got %+v", begun)
	}
	w.Close()
	end := r.ended(1)[0]
	equal(t, "a client that gives up has had an error", end.Flags&canaryapi.Failed, canaryapi.Failed)
	equal(t, "its start", end.At-end.Took, begun[0].At)
}

func TestAnArmThatHangsHoldsFewRequestsAndNotForLong(t *testing.T) {
	t.Parallel()
	r := newRig(t, withLive, func(r *rig) { r.options.MaxLegs, r.options.TestTimeout = 2, time.Millisecond })
	client := r.onCanary(canaryapi.Success{Match: "/a"})
	r.test.hangs()
	waiting, streaming := r.dial(), r.dial()
	waiting.start("GET /a", client)
	r.test.got(t)
	r.test.does(func(w http.ResponseWriter, req *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		_ = http.NewResponseController(w).Flush()
		<-req.Context().Done()
	})
	streaming.start("GET /b", client)
	stream := streaming.head("GET")

	equal(t, "past the bound", r.ask("GET /a", "", client).body, "prod")
	shed := r.ended(2)[1]
	equal(t, "what that counts as", fmt.Sprint(shed.Flags&canaryapi.Failed, shed.Tried, shed.Succeeded), fmt.Sprint(canaryapi.Failed, 1, 0))

	must(r.orchestrate(http.MethodDelete, "e", nil))
	equal(t, "the one that waited", waiting.reply("GET").StatusCode, http.StatusBadGateway)
	_, err := io.ReadAll(stream.Body)
	equal(t, "the stream's end", err, io.ErrUnexpectedEOF)
	eventually(t, "none is in flight", func() bool { return r.proxy.live.canary.inFlight.Load() == 0 })
}

func TestOnlyTheProxysConfigAllowsASplit(t *testing.T) {
	t.Parallel()
	for want, change := range map[string]func(*rig){
		"not switched on":                    func(r *rig) { r.options.LiveCanary = LiveCanary{} },
		"over its live_canary.max_share, 5%": func(r *rig) { r.options.LiveCanary.MaxShare = "" },
		"no admin token":                     func(r *rig) { r.options.AdminToken = "" },
		"missing or wrong":                   func(r *rig) { r.options.AdminToken = "another" },
	} {
		r := newRig(t, withLive, change)
		if _, err := r.orchestrate(http.MethodPut, "e", splitOf("50%")); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
		equal(t, "who answers", r.arms(10), "pppppppppp")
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
		o := newRig(t, withLive).options
		change(&o)
		if _, err := New(o); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestAProxyTellsOfItsLegs(t *testing.T) {
	t.Parallel()
	about := func(r *rig) (a canaryapi.ProxyInfo) {
		must(0, rest.Client{}.Call(t.Context(), http.MethodGet, "http://"+r.serve.Admin.Addr().String()+canaryapi.InfoPath, "", nil, &a))
		return a
	}
	r := newRig(t, withControl)
	equal(t, "as a rule", about(r), canaryapi.ProxyInfo{V: canaryapi.Version, Test: r.test.URL, Control: r.control.URL})
	equal(t, "test is production", about(newRig(t, func(r *rig) { r.options.Test = r.options.Prod })).TestIsOther, true)
	equal(t, "test is the control", about(newRig(t, withControl, func(r *rig) { r.options.Test.URL = r.options.Control.URL + "/" })).TestIsOther, true)
	equal(t, "a header routes it", about(newRig(t, func(r *rig) {
		r.options.Test = Upstream{URL: r.options.Prod.URL, Headers: map[string]string{"X-Route": "canary"}}
	})).TestIsOther, false)

	r = newRig(t, deadTest, func(r *rig) { r.options.BreakerFailures, r.options.BreakerCooldown = 1, time.Hour })
	r.ask("GET /a", "")
	r.pair()
	equal(t, "its breaker is open", about(r).BreakerOpen, true)
}

func TestTheEventLogIsReadInPagesAndEndsTheSplitWhenFull(t *testing.T) {
	t.Parallel()
	l := eventLog{clock: canaryapi.Clock{Start: time.Now()}, until: time.Hour, limit: 2*pageSize + 10}
	for client := uint64(0); l.isOpen(); client++ {
		l.add(canaryapi.Event{Client: client}, 0)
	}
	if _, logged := l.add(canaryapi.Event{}, 0); logged {
		t.Error("a full log took an event")
	}
	var r canaryapi.Report
	for r.Next = 5; !r.Done; {
		before := r
		r = must(l.page(r.Next))
		equal(t, "the first event", r.Events[0].Client, uint64(before.Next))
		equal(t, "the last", r.Events[len(r.Events)-1].Client, uint64(r.Next-1))
		equal(t, "an event before what had been reported", r.Events[0].At < before.Through, false)
		equal(t, "more", r.More, !r.Done)
	}
	equal(t, "the end", fmt.Sprint(r.Next, r.Full), fmt.Sprint(l.limit, true))
	if _, err := l.page(l.limit + 1); err == nil {
		t.Error("it has a page past its end")
	}
}
