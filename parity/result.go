package parity

import (
	"encoding/json"
	"time"

	"github.com/darkfork/darkfork/capture/lake"
)

// A Verdict is what a client or a run came to.
type Verdict string

// The three verdicts.
const (
	Pass         Verdict = "pass"
	Fail         Verdict = "fail"
	Inconclusive Verdict = "inconclusive"
)

// A Result is the verdict on one run, with its grounds. The same records and
// options always give the same Result. None of its slices is nil.
type Result struct {
	V       int     `json:"v"` // the version of the JSON form: 1
	Verdict Verdict `json:"verdict"`
	Reason  string  `json:"reason"`

	Run    string    `json:"run"`              // empty if the lake holds none
	Source string    `json:"source,omitempty"` // live or replay
	First  time.Time `json:"first,omitzero"`   // the time of the run's first pair
	Last   time.Time `json:"last,omitzero"`    // and of its last

	Score       string  `json:"score"`
	Threshold   float64 `json:"threshold"`
	MinPassRate float64 `json:"min_pass_rate"`
	PassRate    float64 `json:"pass_rate"`

	Clients ClientCounts `json:"clients"`
	Pairs   PairCounts   `json:"pairs"`

	// Coverage is what the tallies say. A run with manifests has Replay instead,
	// and one with neither has neither.
	Coverage *Coverage `json:"coverage,omitempty"`
	Replay   *Progress `json:"replay,omitempty"`

	// Results holds every client but Replay.Unnamed: those that fail, then the
	// inconclusive, then those that pass, each by falling delta and then by token.
	Results []ClientResult `json:"results"`

	// Causes holds the 1,000 that touch the most clients, and CausesCut counts the rest.
	Causes    []Cause `json:"causes"`
	CausesCut int     `json:"causes_cut"`

	// Trend holds every run of the same source, oldest first.
	Trend []TrendPoint `json:"trend"`

	// Uncompared breaks Pairs.Uncompared down, commonest first.
	Uncompared []Uncompared `json:"uncompared"`

	// Damage names up to 100 of Pairs.Unreadable, and up to 20 in one file.
	Damage []lake.Damage `json:"damage"`

	Warnings []string `json:"warnings"`
}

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
	Last    time.Time `json:"last"` // of its tallies
}

// Progress says how much of what a replay set out to do is in the lake.
type Progress struct {
	Clients int `json:"clients"`
	Arrived int `json:"arrived"` // clients that it has done with, and whose pairs were all found
	Unnamed int `json:"unnamed"` // clients known only by their number, as those of a shard that never started

	Shards     int   `json:"shards"`
	Unfinished []int `json:"unfinished"` // the shards that did not come to their end
}

// ClientCounts counts a run's clients by verdict.
type ClientCounts struct {
	Total        int `json:"total"`
	Pass         int `json:"pass"`
	Fail         int `json:"fail"`
	Inconclusive int `json:"inconclusive"`
}

// PairCounts says what became of a run's pairs.
type PairCounts struct {
	Total      int `json:"total"` // Compared and Uncompared
	Compared   int `json:"compared"`
	Uncompared int `json:"uncompared"`
	Duplicate  int `json:"duplicate"`  // delivered again, and scored once
	Unreadable int `json:"unreadable"` // damaged lines that may have been of this run
	Dropped    int `json:"dropped"`    // never stored, by the tallies
	Missing    int `json:"missing"`    // stored by the tallies or manifests, yet neither found nor among Unreadable
	Ignored    int `json:"ignored"`    // on a route that a rule ignores
}

// A ClientResult is the verdict on one client.
type ClientResult struct {
	Client     string      `json:"client"`
	Token      string      `json:"token,omitempty"` // if Client was revealed
	Verdict    Verdict     `json:"verdict"`
	Delta      float64     `json:"delta"` // rounded; the verdict was decided exactly
	Pairs      int         `json:"pairs"`
	Uncompared int         `json:"uncompared,omitempty"` // of Pairs
	Reason     string      `json:"reason,omitempty"`     // why it is inconclusive
	Worst      *Difference `json:"worst,omitempty"`      // nil if Delta is 0
}

// A Difference is the worst leaf of a client's worst pair.
type Difference struct {
	ID    string `json:"id"` // of the pair
	Route string `json:"route"`
	Path  string `json:"path"` // $ if the answers differ as a whole
	Kind  string `json:"kind"` // as in Cause

	// Prod and Test are the two values, or statuses. A side that has none is
	// empty. If Clipped, a long one has become a string that holds a part of it.
	Prod    json.RawMessage `json:"prod,omitempty"`
	Test    json.RawMessage `json:"test,omitempty"`
	Clipped bool            `json:"clipped,omitempty"`
}

// A Cause is a difference over the threshold that failing clients share.
type Cause struct {
	Route   string `json:"route"`
	Path    string `json:"path"` // with indexes folded to [*]
	Kind    string `json:"kind"` // value, missing, added, type, status or no answer
	Clients int    `json:"clients"`
}

// A TrendPoint is how one run did, judged by the same options.
type TrendPoint struct {
	Run      string  `json:"run"`
	PassRate float64 `json:"pass_rate"`
	Clients  int     `json:"clients"`
	Anomaly  bool    `json:"anomaly"` // no run is marked as one
}

// Uncompared counts the pairs that prove nothing for one reason.
type Uncompared struct {
	Reason string `json:"reason"`
	Pairs  int    `json:"pairs"`
}
