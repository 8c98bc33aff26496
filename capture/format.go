package capture

// Version is the record format that this package writes, and the highest that
// it reads. docs/records.md describes it.
const Version = 1

// Unidentified is the client of every request that has no client id.
const Unidentified = "(unidentified)"

// The sources of a pair.
const (
	Live   = "live"
	Replay = "replay"
)

// A Failure says why a leg has no response.
type Failure string

// Timeout and Broken count against the leg: the request was sent, and the leg failed. Any
// other Failure means that the leg could not be compared.
const (
	Timeout     Failure = "timeout"      // no complete response in time
	Broken      Failure = "broken"       // the response was truncated, not HTTP, or the only one over the body limit
	Unreachable Failure = "unreachable"  // no connection
	BreakerOpen Failure = "breaker_open" // not sent, as the leg's service seems down
	Shed        Failure = "shed"         // dropped, to stay within the limits on legs and bytes
	TooLarge    Failure = "too_large"    // the request or production's response is over the body limit
	Canceled    Failure = "canceled"     // the client hung up, or the proxy stopped
	SameAsProd  Failure = "same_as_prod" // not sent, as the leg leads to production itself

	UnknownSession Failure = "unknown_session" // refused, as its session began before the fork did, or was forgotten
	ForgottenID    Failure = "forgotten_id"    // its request or its answer has an id whose counterpart was forgotten
	NotModified    Failure = "not_modified"    // it was a 304 for its own ETag, where production sent a body that had not changed
	Behind         Failure = "behind"          // not sent, as the client's earlier legs did not end in time
	StoreDown      Failure = "store_down"      // the store of minted values did not answer in time
)

// MaxTimeouts bounds the test and control legs of a request that production is slow to answer: they
// end this many test timeouts after their start, whatever production does.
const MaxTimeouts = 6

// A Tally is one process's running totals since it started. A pair that is still queued counts
// only in Seen, so in a final Tally Seen is the sum of the rest.
type Tally struct {
	Seen      int64 `json:"seen"`
	NotForked int64 `json:"not_forked"`
	Recorded  int64 `json:"recorded"`
	Dropped   int64 `json:"dropped"`
}
