package parity

import "time"

// Coverage says what became of the requests that the run's sidecars saw.
type Coverage struct {
	Seen      int `json:"seen"`
	NotForked int `json:"not_forked"`
	Dropped   int `json:"dropped"`
	Recorded  int `json:"recorded"` // handed to the lake or the spool
	Found     int `json:"found"`    // in the lake; more than Recorded if the tallies lag

	Sidecars int `json:"sidecars"`
	// Unclosed counts the sidecars with no final tally, which still run or have
	// crashed. UnclosedSidecars names up to 100, the longest silent first.
	Unclosed         int       `json:"unclosed"`
	UnclosedSidecars []Sidecar `json:"unclosed_sidecars"`
}

// A Sidecar is one process that wrote tallies.
type Sidecar struct {
	Process string    `json:"process"`
	Last    time.Time `json:"last"` // the time of its last tally
}

// Progress says how much of a replay's planned work is in the lake.
type Progress struct {
	Clients int `json:"clients"`
	Arrived int `json:"arrived"` // clients that the replay finished, and whose pairs were all found
	Unnamed int `json:"unnamed"` // clients that no record names, such as those of a shard that never started

	Shards     int   `json:"shards"`
	Unfinished []int `json:"unfinished"` // the shards that did not finish
}

// PairCounts says what became of a run's pairs.
type PairCounts struct {
	Total      int `json:"total"` // Compared and Uncompared
	Compared   int `json:"compared"`
	Uncompared int `json:"uncompared"`
	Duplicate  int `json:"duplicate"`  // delivered again, and scored once
	Unreadable int `json:"unreadable"` // damaged lines that may have been of this run
	Dropped    int `json:"dropped"`    // never stored, according to the tallies
	Missing    int `json:"missing"`    // reported by tallies or manifests, but neither found nor counted in Unreadable
	Ignored    int `json:"ignored"`    // on a route that a rule ignores
	// Revalidated counts the pairs that were passed over because production answered 304.
	Revalidated int `json:"revalidated,omitempty"`
	// Lost estimates the pairs of sidecars that went silent with no final tally.
	Lost int `json:"lost,omitempty"`
	// MissedWrites counts the pairs, of Total and Ignored, that are a [MissedWrite].
	MissedWrites int `json:"missed_writes,omitempty"`
}

// CoversReads is the value of Result.Covers for a run that had writes and did not fork them.
const CoversReads = "reads"

// The states of an Untested.
const (
	StateNotForked  = "not forked" // its requests went to production alone
	StateUncompared = "uncompared" // it has pairs, or is a replay's step that has none
	StateIgnored    = "ignored"    // a rule ignores it
)

// An Untested is a route that had requests, and no compared pair, or a replay's step that ran for
// nobody. Its Route is "(not declared)" or "(other routes)" for requests whose route has no name.
type Untested struct {
	Route    string `json:"route"`
	Requests int    `json:"requests"`
	State    string `json:"state"`
	// Reason is the most common one, as a short phrase: "write", "stream" or "prod too_large".
	Reason string `json:"reason"`
	// Blocks says that the run cannot pass because of it.
	Blocks bool `json:"blocks"`
}
