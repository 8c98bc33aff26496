package parity

import (
	"encoding/json"
	"time"
)

// Tables is the verdict of package table on migrated tables, or on the jobs that write them.
// It is declared here so that package report does not link a query engine. All values in it
// are redacted, unless Revealed is set.
type Tables struct {
	V       int     `json:"v"` // the version of the JSON form: 1
	Verdict Verdict `json:"verdict"`
	Reason  string  `json:"reason"`
	// Partial says that a sample, or a choice of tables or jobs, left some of the suite out.
	Partial bool    `json:"partial"`
	Sample  float64 `json:"sample,omitempty"` // the share of keys that were compared
	// Revealed says that the values are the real ones, so that this is personal data.
	Revealed bool `json:"revealed,omitempty"`

	Tables  []Table   `json:"tables"` // in the suite's order
	Jobs    []Job     `json:"jobs,omitempty"`
	Skipped []Skipped `json:"skipped,omitempty"`
	Tags    *Tags     `json:"tags,omitempty"`
	// Infrastructure warns of jobs that died repeatedly, which says nothing of their data.
	Infrastructure []string `json:"infrastructure,omitempty"`
}

// A Table is the verdict on one table.
type Table struct {
	Name    string  `json:"name"`
	Job     string  `json:"job,omitempty"`
	Verdict Verdict `json:"verdict"`
	Reason  string  `json:"reason"`
	// Error says why the table could not be judged to the end. Unless a check had failed
	// by then, its verdict is Inconclusive.
	Error string `json:"error,omitempty"`

	*KeyCounts         // nil unless the content was compared
	Threshold  float64 `json:"threshold"`

	Prod     TableSide `json:"prod"`
	Test     TableSide `json:"test"`
	Key      []string  `json:"key"`
	Excluded []string  `json:"excluded,omitempty"`
	Where    string    `json:"where,omitempty"`
	Window   *Window   `json:"window,omitempty"`

	Tolerances []Tolerance       `json:"tolerances,omitempty"` // all that were given, by column
	Types      map[string]string `json:"types,omitempty"`      // what the user had columns compared as
	Nulls      []string          `json:"nulls,omitempty"`      // the marks that were read as null

	Checks   []Check        `json:"checks"` // those that ran, in order
	Schema   []SchemaChange `json:"schema,omitempty"`
	Columns  []ColumnDiff   `json:"columns,omitempty"` // that differ, most rows first
	Warnings []string       `json:"warnings,omitempty"`

	// DifferentRows are some of the rows that both sides have and that differ. They are the
	// first example of each of Columns, then the second, and so on.
	DifferentRows []WholeRow `json:"different_rows,omitempty"`
}

// A Tolerance is how far a column's values may lie apart, and what that forgave.
type Tolerance struct {
	Column string `json:"column"`
	Amount string `json:"amount"` // as it was given: 0.01, 0.1% or 5s
	// Rows counts the keys whose values are not the same, but within the tolerance. Such a
	// key may still differ in another column.
	Rows    int          `json:"rows"`
	Largest []RowExample `json:"largest,omitempty"` // the first few of them, farthest apart first
}

// A WholeRow is a key with its compared columns, on each side that has it.
type WholeRow struct {
	Key json.RawMessage `json:"key"` // an object
	// Cells are in the table's order. Of a very wide row, those that differ are kept first.
	Cells   []Cell `json:"cells"`
	Columns int    `json:"columns"` // how many cells the row has in all
}

// Shortened returns r with at most limit cells. It keeps those that differ, then those that
// were tolerated, and then the first.
func (r WholeRow) Shortened(limit int) WholeRow {
	keep := make([]bool, len(r.Cells))
	for _, wanted := range []func(Cell) bool{
		func(c Cell) bool { return c.Differs }, func(c Cell) bool { return c.Tolerated }, func(Cell) bool { return true },
	} {
		for i, c := range r.Cells {
			if limit > 0 && !keep[i] && wanted(c) {
				keep[i] = true
				limit--
			}
		}
	}
	cells := []Cell{}
	for i, c := range r.Cells {
		if keep[i] {
			cells = append(cells, c)
		}
	}
	r.Cells = cells
	return r
}

// A Cell is one column of a WholeRow.
type Cell struct {
	Column string `json:"column"`
	Values
	Differs   bool `json:"differs,omitempty"`
	Tolerated bool `json:"tolerated,omitempty"` // the values are not the same, but within a tolerance
}

// KeyCounts say what became of the distinct keys of both sides.
type KeyCounts struct {
	Keys      int     `json:"keys"`
	Matching  int     `json:"matching"`
	Tolerated int     `json:"tolerated,omitempty"` // of Matching, those that match only within a tolerance
	Different int     `json:"different"`
	OnlyProd  int     `json:"only_prod"`
	OnlyTest  int     `json:"only_test"`
	Delta     float64 `json:"delta"` // 1 − Matching / Keys
}

// A TableSide is one of the two tables. Its examples are the first few in the order of their keys.
type TableSide struct {
	Location string `json:"location"`
	Rows     int    `json:"rows"`
	// Selected counts the rows that pass the filter and the sample. In a stream, it counts
	// only those that need a match.
	Selected      int          `json:"selected"`
	Late          int          `json:"late,omitempty"`           // rows of a stream's window that need no match
	Unmatched     []RowExample `json:"unmatched,omitempty"`      // rows that are on this side only
	UnmatchedRows []WholeRow   `json:"unmatched_rows,omitempty"` // the same rows, cell by cell
	DuplicateKeys int          `json:"duplicate_keys,omitempty"`
	Duplicates    []RowExample `json:"duplicates,omitempty"`
}

// A RowExample is a key, with the two values of a column or with how many rows have it.
type RowExample struct {
	Key json.RawMessage `json:"key"` // an object
	Values
	Rows int `json:"rows,omitempty"`
}

// A Check is one step in judging a table: exists, schema, window, duplicates, counts or content.
type Check struct {
	Name    string  `json:"name"`
	Verdict Verdict `json:"verdict"`
	Reason  string  `json:"reason,omitempty"`
}

// A SchemaChange is a column that the test table lacks, adds, or has in another type.
type SchemaChange struct {
	Column string `json:"column"`
	Change string `json:"change"`         // missing, added or type
	Prod   string `json:"prod,omitempty"` // the type
	Test   string `json:"test,omitempty"`
}

// A ColumnDiff is a column that differs in rows that both sides have.
type ColumnDiff struct {
	Name     string       `json:"name"`
	Type     string       `json:"type"` // the type that the values were compared as
	Rows     int          `json:"rows"`
	Examples []RowExample `json:"examples,omitempty"`
}

// A Window is the time range of a stream that was compared. The cutoffs are zero if no row
// is past its end.
type Window struct {
	Start      time.Time `json:"start"`
	End        time.Time `json:"end"`
	SoftCutoff time.Time `json:"soft_cutoff,omitzero"`
	HardCutoff time.Time `json:"hard_cutoff,omitzero"`
}

// A Job is the verdict on one job: on its tables, and on the test command's log.
type Job struct {
	Name    string  `json:"name"`
	Verdict Verdict `json:"verdict"`
	Reason  string  `json:"reason"`
	Prod    JobLeg  `json:"prod"`
	Test    JobLeg  `json:"test"`

	LogErrors int      `json:"log_errors,omitempty"`
	LogLines  []string `json:"log_lines,omitempty"` // the first few of them
	// LogIgnored counts the lines that would be errors but for the job's log_ignore.
	LogIgnored int `json:"log_ignored,omitempty"`
}

// A JobLeg reports how one of a job's two commands ran.
type JobLeg struct {
	Attempts int      `json:"attempts"`
	Seconds  float64  `json:"seconds"`          // of the last attempt
	Deaths   []string `json:"deaths,omitempty"` // why each failed attempt ended
}

// Skipped is a table or a job that did not run.
type Skipped struct {
	Name   string `json:"name"`
	Reason string `json:"reason"`
}

// Tags counts the tags, and pairs of tags, that the jobs within a budget cover.
type Tags struct {
	Covered int `json:"covered"`
	Total   int `json:"total"`
}
