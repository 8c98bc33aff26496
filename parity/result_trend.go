package parity

import "time"

// A TrendPoint is the result of one run. It comes from the history if the run is stored
// there, and otherwise from the lake, scored with the current options.
type TrendPoint struct {
	Run          string    `json:"run"`
	Last         time.Time `json:"last,omitzero"`
	PassRate     float64   `json:"pass_rate"`
	Clients      int       `json:"clients"`
	Fail         int       `json:"fail"`
	Inconclusive int       `json:"inconclusive"`

	// Since names the previous run, if there is one. A run in which half or more of the
	// clients are inconclusive is skipped, because it says too little to compare with.
	Since string `json:"since,omitempty"`

	// Anomaly marks a statistically significant drop in the pass rate since the previous
	// run. NewCauses then holds up to ten causes that the previous run did not have, those
	// with the most clients first.
	Anomaly      bool       `json:"anomaly"`
	NewCauses    []NewCause `json:"new_causes,omitempty"`
	NewCausesCut int        `json:"new_causes_cut,omitempty"`

	// Changed names the settings that differ from those of the run before: rules,
	// threshold, score, max_failing_pairs, headers or key. It has scoring if darkfork's own defaults do.
	Changed []string `json:"changed,omitempty"`
}

// A NewCause is what a trend keeps of a Cause.
type NewCause struct {
	ID          string       `json:"id"`
	Route       string       `json:"route"`
	Path        string       `json:"path"`
	Kind        string       `json:"kind"`
	Statuses    string       `json:"statuses,omitempty"`
	Clients     int          `json:"clients"`
	LikelyCause *LikelyCause `json:"likely_cause,omitempty"`
}

// Changes counts the clients that went from pass to fail, or back, since the previous run. A
// client that also changed in the runs just before that counts only as Flaky.
type Changes struct {
	Since        string `json:"since"` // the previous run
	NewlyFailing int    `json:"newly_failing"`
	NewlyFixed   int    `json:"newly_fixed"`
	Flaky        int    `json:"flaky"`
	// Changed is as in TrendPoint. These settings, and not the service, may be why verdicts
	// changed. With scoring among them, no client is counted.
	Changed []string `json:"changed,omitempty"`
}
