package canary

import (
	"testing"
	"testing/synctest"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/parity"
)

func TestADarkPassSaysThatItIsForReads(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, modeDark)
		recorder := newWatchedScorer(t).recorder
		f.proxies[1].scorer.watch = recorder.Watch
		id := f.start().announce("v2")
		f.proxies[0].recordPairs(t, 100, same)
		f.proxies[1].recordPairs(t, 1, same)
		recorder.CountRoute("POST /cart", capture.SkipWrite, 4)
		e := f.expectVerdict(id, parity.Pass, "1 route with writes was not forked")
		equal(t, "what it covers", e.Dark.Covers, parity.CoversReads)
		equal(t, "what it does not", e.Dark.Untested[0], parity.Untested{Route: "POST /cart", Requests: 4, State: parity.StateNotForked, Reason: "write"})
	})
}
