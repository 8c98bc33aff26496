package live

import (
	"math"
	"time"

	"github.com/darkfork/darkfork/internal/canaryapi"
)

// A client is what one client has done, on all proxies, since its arm first served it.
type client struct {
	first time.Duration
	arm   int

	ended, failed    int32
	tried, succeeded [canaryapi.MaxSuccesses]int32

	// Of the requests that its arm served.
	served            bool // one had a whole answer that was no 4xx or 5xx
	answered, waiting int32
	slowness          float64       // summed over the answered
	waitingSince      time.Duration // summed over the waiting
}

func (c *client) add(e *canaryapi.Event, scale latencyScale) {
	if e.Flags&canaryapi.Ended == 0 {
		c.waiting++
		c.waitingSince += e.At
		return
	}
	if c.ended++; e.Flags&canaryapi.Failed != 0 {
		c.failed++
	}
	if e.Flags&canaryapi.Moved != 0 {
		c.waiting--
		c.waitingSince -= e.At - e.Took
		c.answered++
		c.served = c.served || e.Flags&(canaryapi.Failed|canaryapi.Refused) == 0
		c.slowness += scale.slowness(e.Took)
	}
	for i := 0; e.Tried>>i != 0 && i < len(c.tried); i++ {
		c.tried[i] += int32(e.Tried >> i & 1)
		c.succeeded[i] += int32(e.Succeeded >> i & 1)
	}
}

// meanSlowness counts a request that is still waiting by how long it has waited, or an
// arm that hangs would seem to have no slow answer.
func (c *client) meanSlowness(now time.Duration, scale latencyScale) float64 {
	sum := c.slowness
	if c.waiting > 0 {
		sum += float64(c.waiting) * scale.slowness(c.meanWait(now))
	}
	return sum / float64(c.answered+c.waiting)
}

func (c *client) meanWait(now time.Duration) time.Duration {
	return now - c.waitingSince/time.Duration(c.waiting)
}

// errorFree likewise takes requests that have waited for patience as failed.
func (c *client) errorFree(now, patience time.Duration) float64 {
	var hung int32
	if c.waiting > 0 && c.meanWait(now) >= patience {
		hung = c.waiting
	}
	return 1 - float64(c.failed+hung)/float64(max(c.ended+hung, 1))
}

// slowest is how many times the floor a latency can count as.
const slowest = 500

var logSlowest = math.Log(slowest)

// A latencyScale is logarithmic, from 0 at its floor to 1, so that a difference on it
// is a ratio of geometric means.
type latencyScale struct{ floor time.Duration }

func (s latencyScale) slowness(d time.Duration) float64 {
	if d <= s.floor {
		return 0
	}
	return min(math.Log(float64(d)/float64(s.floor))/logSlowest, 1)
}

func (s latencyScale) milliseconds(slowness float64) float64 {
	return s.floor.Seconds() * 1000 * math.Exp(slowness*logSlowest)
}
