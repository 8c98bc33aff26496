package canary

import (
	"context"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/darkfork/darkfork/parity"
)

type tallySink struct{ discardSink }

func (tallySink) WriteTally(context.Context, []byte) error { return nil }

func TestADarkPassSaysThatItIsForReads(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, modeDark)
		f.proxies[1].scorer.sink = tallySink{}
		id := f.start().announce("v2")
		f.proxies[0].recordPairs(t, 100, same)
		f.proxies[1].recordPairs(t, 1, same)
		const tally = `{"v":1,"kind":"tally","id":"t","time":%q,"routes":[{"route":"POST /cart","reason":"write","requests":4}]}` + "\n"
		must(0, f.proxies[1].scorer.WriteTally(t.Context(), fmt.Appendf(nil, tally, time.Now().Format(time.RFC3339Nano))))
		e := f.expectVerdict(id, parity.Pass, "1 route with writes was not forked")
		equal(t, "what it covers", e.Dark.Covers, parity.CoversReads)
		equal(t, "what it does not", e.Dark.Untested[0], parity.Untested{Route: "POST /cart", Requests: 4, State: parity.StateNotForked, Reason: "write"})
	})
}
