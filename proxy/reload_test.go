package proxy

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/darkfork/darkfork/internal/canaryapi"
)

func (f *fixture) reload(change func(*Options)) error {
	o := f.options
	change(&o)
	return f.proxy.Reload(o)
}

func TestAReloadAppliesToLaterRequestsOnly(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.prod.hangs()
	f.test.hangs()
	w := f.dial()
	w.start("GET /a")
	f.prod.got(t)
	f.test.got(t)

	equal(t, "Reload", f.reload(func(o *Options) {
		o.Test.URL, o.ForkWrites, o.Routes = f.control.URL, false, []Route{{Match: "GET /{name}"}}
	}), nil)
	close(f.prod.release)
	close(f.test.release)
	equal(t, "the answer under way", w.reply("GET").body, "late")
	equal(t, "its pair", f.pair().Get("[route,test.same]").Raw, `["GET /a",true]`)
	f.ask("POST /a", "")
	f.ask("GET /a", "")
	equal(t, "the next pair", f.pair().Get("[route,test.text]").Raw, `["GET /{name}","control"]`)
	eventually(t, "the change is logged", func() bool { return f.log.has("writes are not forked") })

	equal(t, "Reload", f.reload(func(o *Options) { o.Share, o.ClientFrom = "0%", "body:id" }), nil)
	f.ask("POST /a", "id=1")
	f.stop()
	equal(t, "requests at the test path, and not forked", fmt.Sprint(len(f.test.arrivals), f.options.Recorder.Tally().NotForked), "0 2")
}

func TestABadReloadChangesNothing(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.warm() // so Serve has begun
	for want, spoil := range map[string]func(*Options){
		"is not a service": func(o *Options) { o.Share, o.Test.URL = "0%", "nowhere" },
		"would loop":       func(o *Options) { o.Share, o.Test.URL = "0%", fmt.Sprint("http://", f.serve.Traffic.Addr()) },
		"live_canary":      func(o *Options) { o.Share, o.LiveCanary.Moves = "0%", "all" },
	} {
		err := f.reload(spoil)
		equal(t, fmt.Sprint(err), strings.Contains(fmt.Sprint(err), want), true)
		f.ask("GET /a", "")
		equal(t, "the pair", f.outcome(), "200 200")
	}
}

func TestAReloadKeepsWhatHasNotChanged(t *testing.T) {
	t.Parallel()
	f := newMetering(t, deadTest, func(f *fixture) {
		f.options.Prod.IdleTimeout, f.options.Prod.MaxAge, f.options.BreakerFailures, f.options.BreakerCooldown = watchdog, watchdog, 1, watchdog
	})
	f.ask("GET /a", "")
	equal(t, "before", f.outcome(), "200 unreachable")
	equal(t, "Reload", f.reload(func(o *Options) { o.Baggage = true }), nil)
	f.ask("GET /a", "")
	equal(t, "the breaker", f.outcome(), "200 breaker_open")
	equal(t, "production's connection", f.prod.got(t).RemoteAddr, f.prod.got(t).RemoteAddr)

	equal(t, "Reload", f.reload(func(o *Options) { o.Test.URL = f.test.URL }), nil)
	f.ask("GET /a", "")
	equal(t, "a new leg has a new breaker", f.outcome(), "200 200")
	equal(t, "and its counters go on", f.series("darkfork.leg.failures"), "breaker_open test=1, unreachable test=1")
}

func TestALiveExperimentEndsOnlyIfItsSettingsChange(t *testing.T) {
	t.Parallel()
	for name, change := range map[string]func(*Options){
		"it is switched off": func(o *Options) { o.LiveCanary = LiveCanary{} },
		"it is narrowed":     func(o *Options) { o.LiveCanary.MaxShare = "1%" },
		"clients are others": func(o *Options) { o.ClientFrom = "header:X-Other" },
		"the canary moves":   func(o *Options) { o.Test.URL += "/v3" },
	} {
		f := newFixture(t, withLive)
		client := f.onCanary()
		equal(t, "Reload", f.reload(func(o *Options) { o.Share = "10%" }), nil)
		equal(t, "after another change", f.ask("GET /a", "", client).body, "test")
		equal(t, "Reload", f.reload(change), nil)
		equal(t, name, f.ask("GET /a", "", client).body, "prod")
		_, err := f.orchestrate(http.MethodPost, "e", canaryapi.RenewRequest{})
		equal(t, fmt.Sprint("the orchestrator is told: ", err), strings.Contains(fmt.Sprint(err), "no longer has the experiment"), true)
	}
}

func TestATapReloads(t *testing.T) {
	t.Parallel()
	f := newFixture(t, asTap)
	equal(t, "Reload", f.reload(func(o *Options) { o.Routes = []Route{{Match: "GET /{name}"}} }), nil)
	f.ask("GET /a", "", ofAPair...)
	equal(t, "the call", f.pair().Get("[service,route]").Raw, `["pricing","GET /{name}"]`)
}

// The fixture checks at its end that every request was counted, and that nothing is still held.
func TestReloadsUnderLoadFailNoRequest(t *testing.T) {
	t.Parallel()
	f := newFixture(t, withControl, func(f *fixture) {
		f.pairs = nil
		for _, o := range []*origin{f.prod, f.test, f.control} {
			o.Config.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { _, _ = w.Write(must(io.ReadAll(r.Body))) })
		}
	})
	var served atomic.Int64
	var stopped atomic.Bool
	var clients sync.WaitGroup
	for i := range 4 {
		w := f.dial()
		clients.Go(func() {
			for !stopped.Load() {
				got := w.ask([]string{"GET /a", "POST /a"}[i%2], "body")
				equal(t, "the answer", fmt.Sprint(got.StatusCode, got.body, got.cut), "200body<nil>")
				served.Add(1)
			}
		})
	}
	changes := []func(*Options){
		func(o *Options) { o.Test, o.Control = o.Control, o.Test },
		func(o *Options) { o.Prod.Headers = map[string]string{"X-New": "1"} },
		func(o *Options) { o.Share = "0%" },
		func(o *Options) { o.ForkWrites, o.Control = false, Upstream{} },
		func(o *Options) { o.Share = "all" },
	}
	for i := range 100 {
		equal(t, "only the last kind fails", f.reload(changes[i%len(changes)]) != nil, i%len(changes) == len(changes)-1)
		before := served.Load()
		eventually(t, "a request is served", func() bool { return served.Load() > before })
	}
	stopped.Store(true)
	clients.Wait()
}
