package report

import (
	"slices"

	"github.com/darkfork/darkfork/parity"
)

// Before "Show all" is clicked, the page shows this many bugs, and this many causes of each.
const (
	firstBugs      = 8
	firstOfEachBug = 3
)

// A causeRow says how the page shows a cause. The causes of one bug are adjacent, and the first has the bug's figures.
type causeRow struct {
	Bug     parity.Bug
	Follows bool // it is not the first of its bug
	ToFix   bool // the headline names it
	Later   bool // it waits for "Show all"
}

func causeRows(r *parity.Result, causes []parity.Cause) []causeRow {
	rows, toFix := make([]causeRow, len(causes)), causesToFix(r)
	var bugs, ofBug int
	for i, c := range causes {
		row := causeRow{Bug: bugOf(r, c), ToFix: i < toFix}
		row.Follows = i > 0 && rows[i-1].Bug.ID == row.Bug.ID
		if !row.Follows {
			bugs, ofBug = bugs+1, 0
		}
		ofBug++
		row.Later = bugs > firstBugs || ofBug > firstOfEachBug
		rows[i] = row
	}
	return rows
}

// AnyLater reports whether some cause waits for "Show all".
func (p page) AnyLater() bool {
	return slices.ContainsFunc(p.CauseRows, func(row causeRow) bool { return row.Later })
}
