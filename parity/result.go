package parity

import (
	"cmp"
	"time"

	"github.com/darkfork/darkfork/capture/lake"
)

// A Verdict says whether a client or a run passed.
type Verdict string

// The three verdicts.
const (
	Pass         Verdict = "pass"
	Fail         Verdict = "fail"
	Inconclusive Verdict = "inconclusive"
)

// A Result is the verdict on one run, with the evidence for it. The same records, options and
// Options.Now always give the same Result. No list is null in its JSON form.
type Result struct {
	V       int     `json:"v"` // the version of the JSON form: 1
	Verdict Verdict `json:"verdict"`
	Reason  string  `json:"reason"`
	// Covers is "reads" if some route's writes were not forked.
	Covers string `json:"covers,omitempty"`

	Run    string    `json:"run"`              // empty if the lake holds none
	Source string    `json:"source,omitempty"` // live or replay
	Scope  string    `json:"scope,omitempty"`  // sample or only, if a replay covered only some clients
	First  time.Time `json:"first,omitzero"`   // the time of the run's first pair
	Last   time.Time `json:"last,omitzero"`    // the time of its last pair

	Score           string  `json:"score"`
	Threshold       float64 `json:"threshold"`
	MinPassRate     float64 `json:"min_pass_rate"`
	MaxFailingPairs float64 `json:"max_failing_pairs"`
	PassRate        float64 `json:"pass_rate"`

	Clients ClientCounts `json:"clients"`
	Pairs   PairCounts   `json:"pairs"`

	// Coverage is set for a run that has tallies and no manifests, and Replay for a run that
	// has manifests.
	Coverage *Coverage `json:"coverage,omitempty"`
	Replay   *Progress `json:"replay,omitempty"`

	// Results holds every client except those counted in Replay.Unnamed. Failing clients
	// come first, then inconclusive ones, then passing ones. Each group is sorted by delta,
	// largest first, and then by token.
	Results []ClientResult `json:"results"`

	// Causes holds up to 1,000 causes, in the order in which fixing them makes the most
	// clients pass. CausesCut counts the rest.
	Causes    []Cause `json:"causes"`
	CausesCut int     `json:"causes_cut"`
	// Bugs holds the bugs of Causes, in the same order. BugsCut counts the rest.
	Bugs    []Bug `json:"bugs"`
	BugsCut int   `json:"bugs_cut"`

	// Accepted has an entry for each accept rule that has not ended.
	Accepted []Accepted `json:"accepted"`

	// Trend holds every run of the same source and scope, oldest first. Changes is
	// nil if this one is the first.
	Trend   []TrendPoint `json:"trend"`
	Changes *Changes     `json:"changes,omitempty"`

	// These list the fields that differed but made no client fail: because they were within
	// the threshold, because the control leg differed too, or because MaxFailingPairs
	// allowed it. Each holds up to 1,000, the most common first.
	WithinThreshold []Field `json:"within_threshold"`
	Noise           []Field `json:"noise"`
	Forgiven        []Field `json:"forgiven"`
	// These count the fields beyond that.
	WithinThresholdCut int `json:"within_threshold_cut,omitempty"`
	NoiseCut           int `json:"noise_cut,omitempty"`
	ForgivenCut        int `json:"forgiven_cut,omitempty"`

	// Rules has an entry for each of the options' rules, in their order.
	Rules []RuleEffect `json:"rules"`
	// Suggestions is nil unless the options ask for them.
	Suggestions []Suggestion `json:"suggestions,omitzero"`
	// Readable is nil unless the options ask for suggestions, and some field qualifies.
	Readable *ReadableOffer `json:"readable,omitempty"`

	// Routes holds up to 1,000 routes, the busiest first.
	Routes    []Route `json:"routes"`
	RoutesCut int     `json:"routes_cut,omitempty"`
	// Untested holds up to 1,000 routes of which nothing was compared, the busiest first.
	Untested    []Untested `json:"untested"`
	UntestedCut int        `json:"untested_cut,omitempty"`
	// Operations has an entry for each of the options' operations.
	Operations []Operation `json:"operations,omitempty"`
	// By has an entry for each column that the options name.
	By []Breakdown `json:"by"`

	// Uncompared breaks Pairs.Uncompared down by reason, the most common first.
	Uncompared []Uncompared `json:"uncompared"`

	// Damage lists up to 100 of the lines that Pairs.Unreadable counts, and at most 20 from
	// one file.
	Damage []lake.Damage `json:"damage"`

	Warnings []string `json:"warnings"`

	// Client is nil unless the options name one. Then Verdict and Reason are that
	// client's, Results holds it alone, and Causes only its causes. All counts are
	// still the run's.
	Client *Explanation `json:"client,omitempty"`
	// Cause is nil unless the options name one. Then Verdict is Fail, Results holds the cause's
	// clients, Causes it and then the rest of its bug, and the pairs are those of its examples.
	Cause *Explanation `json:"cause,omitempty"`
	// Pair is nil unless the options name one. Then Verdict and Reason are that pair's, Results
	// holds its client, and Causes only its causes.
	Pair *Explanation `json:"pair,omitempty"`

	// Kept holds pairs by their ids, if the options ask for it: those of the causes' examples, and
	// then each failing client's worst, for as many as there is room.
	Kept map[string]*PairDetail `json:"-"`

	// Command and ReplayFlags are those of the options.
	Command     []string `json:"-"`
	ReplayFlags []string `json:"-"`
}

// Explanation returns Client, Cause or Pair, whichever is set, or nil.
func (r *Result) Explanation() *Explanation { return cmp.Or(r.Client, r.Cause, r.Pair) }

// ClientCounts counts a run's clients by verdict.
type ClientCounts struct {
	Total        int `json:"total"`
	Pass         int `json:"pass"`
	Fail         int `json:"fail"`
	Inconclusive int `json:"inconclusive"`
	Accepted     int `json:"accepted,omitempty"` // of Pass: those that have an accepted cause
}

// A ClientResult is the verdict on one client.
type ClientResult struct {
	Client     string  `json:"client"`
	Token      string  `json:"token,omitempty"` // if Client was revealed
	Verdict    Verdict `json:"verdict"`
	Delta      float64 `json:"delta"` // rounded; the verdict was decided exactly
	Pairs      int     `json:"pairs"`
	Compared   int     `json:"compared"`             // of Pairs
	Failing    int     `json:"failing"`              // of Compared: those over the threshold
	Uncompared int     `json:"uncompared,omitempty"` // of Pairs
	Reason     string  `json:"reason,omitempty"`     // why it is inconclusive or forgiven, or what is accepted
	Change     string  `json:"change,omitempty"`     // newly failing, newly fixed or flaky

	Accepted []string `json:"accepted,omitempty"` // the ids of its accepted causes

	Worst *Difference `json:"worst,omitempty"` // nil if Delta is 0
	// Excused holds one of its differences for each kind of excuse: the threshold, noise and rules. They
	// have only a Route, a Path, a Kind and an excuse. Clients may share the list.
	Excused []Difference `json:"-"`

	// These are set for a failing client. Causes holds the ids of its causes, and
	// Differences its worst difference for up to eight of them. Calls holds up to eight
	// differences between the calls that those pairs made, the unusual ones first.
	Causes      []string         `json:"causes,omitempty"`
	Differences []Difference     `json:"-"`
	Calls       []CallDifference `json:"calls,omitempty"`
	CallsCut    int              `json:"calls_cut,omitempty"`
	// MissedWrite is set for a failing client if that is a likely cause of its later differences.
	MissedWrite *MissedWrite `json:"missed_write,omitempty"`
}

// Uncompared counts the pairs that could not be compared for one reason.
type Uncompared struct {
	Reason string `json:"reason"`
	Pairs  int    `json:"pairs"`
}

// A Route holds the counts and latencies of one route's pairs.
type Route struct {
	Route    string `json:"route"`
	Pairs    int    `json:"pairs"`
	Compared int    `json:"compared"`
	Failing  int    `json:"failing"`
	// Succeeded counts production's 2xx answers that hold no error. If it is 0, agreement
	// shows only that both paths fail in the same way.
	Succeeded int `json:"succeeded"`
	// Answers is "empty" or "alike" if all of those were, so that agreement shows little.
	Answers string `json:"answers,omitempty"`

	// Prod and Test cover the same pairs: those that production answered, and in which the
	// test path answered or timed out. They are nil if no pair has both times.
	Prod *Latency `json:"prod_ms,omitempty"`
	Test *Latency `json:"test_ms,omitempty"`
}

// A Latency holds percentiles in milliseconds, to three significant digits.
type Latency struct {
	P50 float64 `json:"p50"`
	P95 float64 `json:"p95"`
	P99 float64 `json:"p99"`
}

// A Breakdown groups the run's clients by one column of the client list.
type Breakdown struct {
	Column string `json:"column"`
	// Groups holds the 1,000 largest groups, lowest pass rate first. GroupsCut counts the
	// rest.
	Groups    []Group `json:"groups"`
	GroupsCut int     `json:"groups_cut"`
}

// A Group is the clients that have the same value in a column. Value is "(empty)" for an
// empty cell, and "(not listed)" for clients that are not in the list.
type Group struct {
	Value    string       `json:"value"`
	PassRate float64      `json:"pass_rate"`
	Clients  ClientCounts `json:"clients"`
}
