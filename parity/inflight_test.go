package parity_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/darkfork/darkfork/parity"
)

func TestPairsInFlightCountAsABacklog(t *testing.T) {
	t.Parallel()
	at := func(d time.Duration) string { return day(25).Add(d).Format(time.RFC3339) }
	stored := pair{time: at(-time.Minute)}.repeat(100)
	for _, c := range []struct {
		why           string
		inFlight      int
		after         time.Duration
		missing, lost int
	}{
		{"running", 20, time.Second, 0, 0},
		{"killed a moment ago, with many legs hung", 500, time.Second, 500, 0},
		{"a few never landed", 20, 2 * time.Minute, 20, 0},
		{"killed long ago", 500, time.Hour, 0, 500},
	} {
		t.Run(c.why, func(t *testing.T) {
			totals := fmt.Sprintf(`"process":"p","started":%q,"busy":true,"in_flight":%d,"seen":100,"recorded":100`, at(-time.Hour), c.inFlight)
			r := run(t, parity.Options{Now: day(25).Add(c.after)}, stored, []string{tally(at(-10*time.Second), totals), tally(at(0), totals)})
			checkEqual(t, []any{c.missing, c.lost, c.missing+c.lost == 0}, []any{r.Pairs.Missing, r.Pairs.Lost, r.Verdict == pass})
		})
	}
}
