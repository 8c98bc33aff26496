package parity

import (
	"encoding/json"
	"time"

	"github.com/darkfork/darkfork/redact"
)

// A Difference is one place at which two answers differ.
type Difference struct {
	ID     string `json:"id"`               // of the pair
	Client string `json:"client,omitempty"` // set if the difference is an example of a cause, field or suggestion
	Route  string `json:"route"`
	// Path is $ if the answers differ as a whole, header:NAME for a header, and
	// write:SERVICE ROUTE FIELD for a write that a tap played back.
	Path string `json:"path"`
	// TestPath is set if an element on Path was matched with one at another index. It is Path with the
	// test path's indexes.
	TestPath string  `json:"test_path,omitempty"`
	Kind     string  `json:"kind"` // as in Cause, or moved for what a test_path rule hid
	Delta    float64 `json:"delta"`
	// Size is set for two amounts whose Delta was capped at 1, and is what it would be: 99 for a 100-fold error.
	Size float64 `json:"size,omitempty"`
	// Others counts the pair's further differences of this kind at the same field of other elements.
	Others int `json:"others,omitempty"`
	Values
	// Readable is the entry of redact.readable that would show a hidden side in new traffic. It is
	// empty if the value or its field is personal, or if no entry names that field alone.
	Readable string `json:"readable,omitempty"`

	Cause string `json:"cause,omitempty"` // the cause's id; set in the Differences of a ClientResult or PairDetail
	// Excuse is set in a PairDetail and in an example of noise, for a difference that does not count. It is
	// ExcuseWithin, ExcuseNoise, or a rule's number and summary. ExcuseText says it in plain words.
	Excuse     string `json:"excuse,omitempty"`
	ExcuseText string `json:"excuse_text,omitempty"`
	// Control is the control leg's value for noise, as JSON. It is empty if only the order varied.
	Control json.RawMessage `json:"control,omitempty"`
}

// Values are the two sides of a difference, as JSON. A side with no value is empty. Clipped
// says that a long value was replaced by a string that holds a part of it.
type Values struct {
	Prod    json.RawMessage `json:"prod,omitempty"`
	Test    json.RawMessage `json:"test,omitempty"`
	Clipped bool            `json:"clipped,omitempty"`
	// How is set if both sides are hidden, and the record says how they differ.
	How redact.How `json:"how,omitempty"`
}

// A Cause is a difference over the threshold that failing clients share.
type Cause struct {
	ID    string `json:"id"` // depends only on Route, Path, Kind and Statuses
	Route string `json:"route"`
	Path  string `json:"path"` // with indexes and map keys folded to [*]
	Kind  string `json:"kind"` // value, missing, added, type, order, status or no answer
	// Statuses is set for the kind status, as in "200 → 500".
	Statuses string `json:"statuses,omitempty"`
	// Default is set if the cause's numbers fail only because they are not taken for quantities.
	Default *Default `json:"default,omitempty"`

	FirstRun string `json:"first_run"`
	New      bool   `json:"new"` // there is a run before this one, and it did not have the cause

	Clients int `json:"clients"`
	// Fixes and PassRateAfter are those of its Bug.
	Fixes         int     `json:"fixes"`
	PassRateAfter float64 `json:"pass_rate_after"`
	// FixesAlone is how many clients would pass if it were fixed or accepted, and the rest of its bug were not.
	FixesAlone int `json:"fixes_alone"`

	Delta    Spread       `json:"delta"`    // of each client's worst delta for this cause
	Examples []Difference `json:"examples"` // up to three, worst first

	LikelyCause *LikelyCause `json:"likely_cause,omitempty"`
	Traits      []Trait      `json:"traits,omitempty"` // up to three, the most telling first

	Bug string `json:"bug"` // the ID of the Bug that it is a part of
	// Size is Delta with no cap, over the clients whose difference is between two amounts. It is nil if none's is.
	Size    *Spread  `json:"size,omitempty"`
	Pattern *Pattern `json:"pattern,omitempty"`
}

// A Bug is the causes that hit the same clients, or nearly. Most bugs have one cause.
type Bug struct {
	ID      string   `json:"id"`      // that of its first cause
	Causes  []string `json:"causes"`  // their ids, those with the most clients first
	Clients int      `json:"clients"` // that have any of them
	// Fixes is how many clients would pass if this bug alone were fixed, and
	// PassRateAfter the run's pass rate if it and all that rank above it were.
	Fixes         int     `json:"fixes"`
	PassRateAfter float64 `json:"pass_rate_after"`
}

// A Pattern says how the test path's value follows from production's, for all or nearly all of a cause's clients.
type Pattern struct {
	// Kind is factor, sign, offset, rounded, truncated, shift, empty, null, zero, constant, string, number,
	// spelling, case, spaces, encoding or cut.
	Kind    string `json:"kind"`
	Text    string `json:"text"`    // as in "×100" or "always empty"
	Clients int    `json:"clients"` // whose worst difference for the cause shows it
}

// A Default is the reason why two numbers must be equal, and the config that changes that.
type Default struct {
	Reason string `json:"reason"` // as in "it is named as an id or a code"
	Rule   string `json:"rule"`   // one line of YAML, which makes them quantities
	// Hidden says that Rule also needs the numbers to be stored readable. Readable is then the entry of
	// redact.readable for that, unless the field may be personal.
	Hidden   bool   `json:"hidden,omitempty"`
	Readable string `json:"readable,omitempty"`
}

// A Spread summarizes a set of deltas.
type Spread struct {
	Min    float64 `json:"min"`
	Median float64 `json:"median"`
	Max    float64 `json:"max"`
}

// A CallDifference is one way in which the calls of a pair's two paths differ.
type CallDifference struct {
	Service string `json:"service"`
	Route   string `json:"route"`
	// Part is "call" for one that only production made (Kind is missing) or only the
	// test path (added); its Path is empty, and its URL is the value. Otherwise it is
	// "request" or "answer", and Path is a place in the body, url, or query:NAME.
	Part string `json:"part"`
	Path string `json:"path,omitempty"`
	Kind string `json:"kind"`
	Values

	// Usual marks a difference that is unlikely to be the cause: most passing pairs of the
	// route have it too, or it looks like a request id or a timestamp.
	Usual bool `json:"usual,omitempty"`
}

// A LikelyCause is the call difference that correlates best with a Cause, or else a missed write.
type LikelyCause struct {
	CallDifference

	// FailingSeen counts the pairs with the Cause whose calls were compared, and Failing
	// those of them that have the difference. PassingSeen and Passing count the same for a
	// sample of the route's passing pairs.
	Failing     int `json:"failing"`
	FailingSeen int `json:"failing_seen"`
	Passing     int `json:"passing"`
	PassingSeen int `json:"passing_seen"`

	// MissedWrite is one client's, if missed writes are the likely cause. Part is then "write", and the
	// counts are of clients: those with the Cause that had missed a write before, and those of the route
	// without it that missed one.
	MissedWrite *MissedWrite `json:"missed_write,omitempty"`
}

// A MissedWrite is a write that production did and the test path did not, so that their data may differ.
type MissedWrite struct {
	Route string    `json:"route"`
	Time  time.Time `json:"time"`
	ID    string    `json:"id"` // of the pair
	// Reason is the test leg's failure or outcome, as in "shed" or "500", or else HungUp.
	Reason string `json:"reason"`
	// Unsure says that the record lacks production's answer too.
	Unsure bool `json:"unsure,omitempty"`
}

// HungUp is the Reason of a write that the test path did, and whose client hung up before production answered.
const HungUp = "hung up"

// A Field is a place at which answers differed without failing.
type Field struct {
	Route   string     `json:"route"`
	Path    string     `json:"path"` // as in Cause
	Kind    string     `json:"kind"`
	Pairs   int        `json:"pairs"`
	Example Difference `json:"example"` // the one with the largest delta
}

// A RuleEffect is what a rule did in the run.
type RuleEffect struct {
	Rule     int    `json:"rule"`     // from 1
	Summary  string `json:"summary"`  // as in "tolerance on $.cash"
	Sentence string `json:"sentence"` // as in "rule 2 allows $.cash to differ by up to 0.01"
	// Matched says that some pair had the rule's route, and its path.
	Matched bool `json:"matched"`
	// Pairs counts the pairs in which the rule hid a difference. If WholePairs is set, the
	// rule excludes whole pairs, and Pairs counts those.
	Pairs      int  `json:"pairs"`
	WholePairs bool `json:"whole_pairs,omitempty"`
	// Hid holds up to 20 fields that the rule hid, the most common first, with the deltas
	// that they would have without any rule.
	Hid    []Field `json:"hid"`
	HidCut int     `json:"hid_cut,omitempty"` // counts the rest
}

// UnderRoutes is the value of Suggestion.Under for an entry of the proxy's routes.
const UnderRoutes = "routes"

// A Suggestion is a rule that would suppress what looks like a false alarm, or a route's mints.
type Suggestion struct {
	Rule     string     `json:"rule"`     // one line of YAML, as in {path: "$.asOf", within: 5s}
	Kind     string     `json:"kind"`     // request id, clock, order, rounding, spelling, null, noise, moved, status, new field or mints
	Evidence string     `json:"evidence"` // a sentence, with no full stop
	Pairs    int        `json:"pairs"`    // that support the rule
	Clients  int        `json:"clients"`  // that fail on the field now
	Example  Difference `json:"example"`
	// Under is the key of the config under which Rule goes, unless that is parity.rules.
	Under string `json:"under,omitempty"`
}
