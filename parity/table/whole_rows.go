package table

import (
	"slices"

	"github.com/darkfork/darkfork/parity"
)

const (
	maxWholeRows = 10  // of those that both sides have
	maxCells     = 200 // of one row
)

// chooseRows picks the rows to show whole: the first example of each column, then the second, and so on. A row's
// first cells, as many as keys, are its key.
func chooseRows(byColumn [][]difference, keys int) (chosen []difference) {
	take := func(d difference) {
		sameKey := func(other difference) bool { return slices.Equal(other.prod[:keys], d.prod[:keys]) }
		if len(chosen) < maxWholeRows && !slices.ContainsFunc(chosen, sameKey) {
			chosen = append(chosen, d)
		}
	}
	for at := range maxExamples {
		for _, examples := range byColumn {
			if at < len(examples) {
				take(examples[at])
			}
		}
	}
	return chosen
}

// wholeRows shows the compared columns of each row. A column that is not compared is never shown: it may have been
// excluded for what it holds.
func (tc *tableChecker) wholeRows(rows []difference) (list []parity.WholeRow) {
	for _, d := range rows {
		row := parity.WholeRow{Key: tc.keyOf(d.anyRow()), Cells: []parity.Cell{}, Columns: len(tc.compared)}
		for i, c := range tc.compared {
			at := len(tc.keys) + i
			row.Cells = append(row.Cells, parity.Cell{Column: c.Name, Values: tc.valuesOf(d, at), Differs: d.differs[at], Tolerated: d.tolerated[at]})
		}
		list = append(list, row.Shortened(maxCells))
	}
	return list
}
