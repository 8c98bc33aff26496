package live

import (
	"math"
	"time"

	"github.com/darkfork/darkfork/internal/canaryapi"
)

// A client accumulates one client's requests, across all proxies, from the first one that its
// arm served.
type client struct {
	first time.Duration
	arm   int

	ended, failed    int32
	tried, succeeded [canaryapi.MaxSuccesses]int32

	// These cover only the requests that its arm served.
	healthy           bool // at least one got a complete response that was not a 4xx or 5xx
	answered, pending int32
	latencySum        float64       // of the answered requests, normalized
	pendingStarts     time.Duration // the sum of the pending requests' start times
}

func (c *client) add(e *canaryapi.Event, scale latencyScale) {
	if e.Flags&canaryapi.Ended == 0 {
		c.pending++
		c.pendingStarts += e.At
		return
	}
	c.ended++
	if e.Flags&canaryapi.Failed != 0 {
		c.failed++
	}
	if e.Flags&canaryapi.Moved != 0 {
		c.pending--
		c.pendingStarts -= e.At - e.Took
		c.answered++
		c.healthy = c.healthy || e.Flags&(canaryapi.Failed|canaryapi.Refused) == 0
		c.latencySum += scale.normalize(e.Took)
	}
	for i := 0; e.Tried>>i != 0 && i < len(c.tried); i++ {
		c.tried[i] += int32(e.Tried >> i & 1)
		c.succeeded[i] += int32(e.Succeeded >> i & 1)
	}
}

// meanLatency returns the mean normalized latency. Pending requests count with their wait so
// far, or else an arm that hangs would seem to have no slow responses.
func (c *client) meanLatency(now time.Duration, scale latencyScale) float64 {
	sum := c.latencySum
	if c.pending > 0 {
		sum += float64(c.pending) * scale.normalize(c.meanWait(now))
	}
	return sum / float64(c.answered+c.pending)
}

func (c *client) meanWait(now time.Duration) time.Duration {
	return now - c.pendingStarts/time.Duration(c.pending)
}

// errorFree returns the share of requests that did not fail. Pending requests count as failed
// once their mean wait reaches hangAfter.
func (c *client) errorFree(now, hangAfter time.Duration) float64 {
	var hung int32
	if c.pending > 0 && c.meanWait(now) >= hangAfter {
		hung = c.pending
	}
	return 1 - float64(c.failed+hung)/float64(max(c.ended+hung, 1))
}

// maxLatencyFactor caps a latency at this many times the floor.
const maxLatencyFactor = 500

var logMaxLatencyFactor = math.Log(maxLatencyFactor)

// A latencyScale normalizes latencies logarithmically, from 0 at the floor to 1 at the cap, so
// that a difference of means on it is a ratio of geometric means.
type latencyScale struct{ floor time.Duration }

func (s latencyScale) normalize(d time.Duration) float64 {
	if d <= s.floor {
		return 0
	}
	return min(math.Log(float64(d)/float64(s.floor))/logMaxLatencyFactor, 1)
}

func (s latencyScale) milliseconds(normalized float64) float64 {
	return s.floor.Seconds() * 1000 * math.Exp(normalized*logMaxLatencyFactor)
}
