package proxy

import (
	"fmt"
	"testing"
	"time"
)

func TestTheBreakerOpensOnlyWhenTheTestPathIsDown(t *testing.T) {
	t.Parallel()
	status := func(code int) func(*rig) { return func(r *rig) { r.test.answers(code, "") } }
	for name, c := range map[string]struct {
		prepare func(*rig)
		opens   bool
	}{
		"no connection": {deadTest, true},
		"timeouts":      {func(r *rig) { r.test.hangs(); r.options.TestTimeout = 50 * time.Millisecond }, true},
		"502":           {status(502), true}, "503": {status(503), true}, "504": {status(504), true},
		"500": {status(500), false}, "501": {status(501), false}, "404": {status(404), false}, "429": {status(429), false},
		"cut answers": {func(r *rig) { r.test.writes("") }, false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, c.prepare, func(r *rig) { r.options.BreakerFailures, r.options.BreakerCooldown = 2, time.Hour })
			for n := range int64(3) {
				equal(t, "the answer", r.ask("POST /a", "x").body, "prod")
				r.settle(n + 1)
			}
			r.stop()
			open := 0
			for range 3 {
				if r.outcome() == "200 breaker_open" {
					open++
				}
			}
			equal(t, fmt.Sprint(open, " legs were held back"), open == 1, c.opens)
		})
	}
}

func TestTheBreakerClosesWhenTheTestPathIsBack(t *testing.T) {
	t.Parallel()
	r := newRig(t, func(r *rig) { r.options.BreakerFailures, r.options.BreakerCooldown = 1, time.Millisecond })
	r.test.answers(503, "")
	r.ask("GET /a", "")
	r.pair()
	// A probe that proves nothing must leave room for the next one.
	r.test.writes("")
	r.ask("POST /a", "")
	equal(t, "the probe", r.outcome(), "200 broken")
	r.test.says("back")
	r.ask("GET /a", "")
	equal(t, "the next probe", r.outcome(), "200 200")
	eventually(t, "both changes are logged", func() bool { return r.log.has("breaker is open") && r.log.has("breaker is closed") })
}

func TestADeadControlDoesNotStopTheTestLeg(t *testing.T) {
	t.Parallel()
	r := newRig(t, func(r *rig) { r.options.Control.URL, r.options.BreakerFailures = "http://127.0.0.1:0", 1 })
	for _, want := range []string{`[200,"unreachable"]`, `[200,"breaker_open"]`} {
		r.ask("GET /a", "")
		equal(t, "the pair", r.pair().Get("[test.status,control.error]").Raw, want)
	}
}
