package proxy

import (
	"net/http"
	"testing"
	"testing/synctest"
	"time"
)

func (o *origin) takes(d time.Duration) {
	o.does(func(_ http.ResponseWriter, r *http.Request) {
		select {
		case <-time.After(d):
		case <-r.Context().Done():
		}
	})
}

func TestTheTestTimeoutCountsFromProductionsAnswer(t *testing.T) {
	t.Parallel()
	const ms = time.Millisecond
	for name, c := range map[string]struct {
		prod, test time.Duration
		want       string
		ended      time.Duration
	}{
		"both are slow":            {110 * ms, 110 * ms, "200 200", 110 * ms},
		"one is just under it":     {99 * ms, 101 * ms, "200 200", 101 * ms},
		"the test path hangs":      {1 * ms, time.Hour, "200 timeout", 101 * ms},
		"beside a slow production": {250 * ms, time.Hour, "200 timeout", 350 * ms},
		"both are past the bound":  {900 * ms, 900 * ms, "200 timeout", 600 * ms},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				f := newFixture(t, inMemory, func(f *fixture) { f.options.TestTimeout = 100 * ms })
				f.prod.takes(c.prod)
				f.test.takes(c.test)
				f.ask("GET /a", "")
				pair := f.pair()
				equal(t, "the pair", pair.Get("prod.status").Raw+" "+pair.Get("test.status").Raw+pair.Get("test.error").Str, c.want)
				equal(t, "when the test leg ended", pair.Get("test.ms").Int(), c.ended.Milliseconds())
			})
		})
	}
}

func TestATimeoutBeforeProductionsAnswerOpensNoBreaker(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, inMemory, func(f *fixture) {
			f.options.TestTimeout, f.options.BreakerFailures, f.options.BreakerCooldown = 10*time.Millisecond, 1, time.Hour
		})
		f.prod.takes(100 * time.Millisecond)
		f.test.takes(100 * time.Millisecond)
		for range 2 {
			f.ask("GET /a", "")
			equal(t, "the pair", f.outcome(), "200 timeout")
		}
	})
}
