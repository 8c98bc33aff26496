package capture

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"
)

func TestTalliesCarryTheRequestsInFlight(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var s memorySink
		r := newRecorder(t, Options{Sink: &s})
		defer closeRecorder(t, r)
		time.Sleep(time.Second / 2)
		p := newPair(okLeg("1"), okLeg("2"))
		done := r.Expect(p)
		defer r.Expect(&Pair{Source: Replay})()
		time.Sleep(15 * time.Second)
		r.Record(p)
		done()
		time.Sleep(10 * time.Minute)
		var got string
		tallies, _ := storedTallies(t, &s)
		for _, tally := range tallies {
			got += fmt.Sprintf("%s %t %d+%d; ", tally.Time.Sub(tallies[0].Time), tally.Busy, tally.Tally.Seen, tally.InFlight)
		}
		checkEqual(t, "the tallies", got, "0s false 0+0; 1s true 0+1; 11s true 0+1; 21s true 1+0; 31s false 1+0; ")
	})
}
