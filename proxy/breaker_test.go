package proxy

import (
	"fmt"
	"testing"
	"time"
)

func TestTheBreakerOpensOnlyWhenTheTestPathIsDown(t *testing.T) {
	t.Parallel()
	status := func(code int) func(*fixture) { return func(f *fixture) { f.test.answers(code, "") } }
	for name, c := range map[string]struct {
		prepare func(*fixture)
		opens   bool
	}{
		"no connection": {deadTest, true},
		"timeouts":      {func(f *fixture) { f.test.hangs(); f.options.TestTimeout = 50 * time.Millisecond }, true},
		"502":           {status(502), true}, "503": {status(503), true}, "504": {status(504), true},
		"500": {status(500), false}, "501": {status(501), false}, "404": {status(404), false}, "429": {status(429), false},
		"cut answers": {func(f *fixture) { f.test.writes("") }, false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, c.prepare, func(f *fixture) { f.options.BreakerFailures, f.options.BreakerCooldown = 2, time.Hour })
			for n := range int64(3) {
				equal(t, "the answer", f.ask("POST /a", "x").body, "prod")
				f.awaitCounted(n + 1)
			}
			f.stop()
			open := 0
			for range 3 {
				if f.outcome() == "200 breaker_open" {
					open++
				}
			}
			equal(t, fmt.Sprint(open, " legs were held back"), open == 1, c.opens)
		})
	}
}

func TestTheBreakerClosesWhenTheTestPathIsBack(t *testing.T) {
	t.Parallel()
	f := newFixture(t, func(f *fixture) { f.options.BreakerFailures, f.options.BreakerCooldown = 1, time.Millisecond })
	f.test.answers(503, "")
	f.ask("GET /a", "")
	f.pair()
	// A probe that proves nothing must leave room for the next one.
	f.test.writes("")
	f.ask("POST /a", "")
	equal(t, "the probe", f.outcome(), "200 broken")
	f.test.says("back")
	f.ask("GET /a", "")
	equal(t, "the next probe", f.outcome(), "200 200")
	eventually(t, "both changes are logged", func() bool { return f.log.has("breaker is open") && f.log.has("breaker is closed") })
}

func TestADeadControlDoesNotStopTheTestLeg(t *testing.T) {
	t.Parallel()
	f := newFixture(t, func(f *fixture) { f.options.Control.URL, f.options.BreakerFailures = "http://127.0.0.1:0", 1 })
	for _, want := range []string{`[200,"unreachable"]`, `[200,"breaker_open"]`} {
		f.ask("GET /a", "")
		equal(t, "the pair", f.pair().Get("[test.status,control.error]").Raw, want)
	}
}
