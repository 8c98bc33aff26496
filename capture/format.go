package capture

// Version is the record format that this package writes, and the highest that
// it reads. docs/records.md describes it.
const Version = 1

// Unidentified is the one client that stands for all requests with no id.
const Unidentified = "(unidentified)"

// The sources of a pair.
const (
	Live   = "live"
	Replay = "replay"
)

// A Failure says why a leg has no answer.
type Failure string

// Timeout and Broken are findings: the request was sent, and the leg failed.
// After any other Failure nothing can be said of the leg.
const (
	Timeout     Failure = "timeout"      // no whole answer in time
	Broken      Failure = "broken"       // the answer was cut, not HTTP, or alone too large
	Unreachable Failure = "unreachable"  // no connection
	BreakerOpen Failure = "breaker_open" // not sent, as the leg's service seems down
	Shed        Failure = "shed"         // given up, to keep legs and bytes within their bounds
	TooLarge    Failure = "too_large"    // the request or production's answer is over the body limit
	Canceled    Failure = "canceled"     // the client hung up, or the proxy stopped
)

// A Tally is one process's running totals since it started. A pair that waits
// to be written is in Seen alone, so in a final Tally Seen is the sum of the rest.
type Tally struct {
	Seen      int64 `json:"seen"`
	NotForked int64 `json:"not_forked"`
	Recorded  int64 `json:"recorded"`
	Dropped   int64 `json:"dropped"`
}
