package plan

import (
	"slices"
	"strings"
)

// Lookup is a left join: it adds to each row the non-key columns of the matching row of other, or nulls if there
// is none. A null key matches a null key.
func (n *Node) Lookup(description string, other *Node, keys []Column) *Node {
	added := without(other.Columns, keys)
	on := mapSlice(keys, func(k Column) string { return "l." + k.id + " IS NOT DISTINCT FROM r." + k.id })
	return newBlockingNode("lookup", description, slices.Concat(n.Columns, added), []*Node{n, other}, func(_ writer, in []string) string {
		return "SELECT l.*, " + ids(added) + " FROM " + in[0] + " l LEFT JOIN " + in[1] + " r ON " + strings.Join(on, " AND ")
	})
}

// AsOf adds to each row the non-key columns of the latest row of history that has the same keys and whose time is
// no later than at. If there is no such row, it adds nulls.
//
// The keys must be the only columns that the two nodes share. History must have no null key, and at most one row
// for each key and time.
func (n *Node) AsOf(description string, history *Node, keys []Column, at, time Column) *Node {
	added := without(history.Columns, keys)
	return newBlockingNode("as-of join", description, slices.Concat(n.Columns, added), []*Node{n, history}, func(w writer, in []string) string {
		return w.AsOf(AsOfJoin{Left: in[0], Right: in[1], Kept: n.Columns, Added: added, Keys: keys, At: at, Time: time})
	})
}

// An AsOfJoin holds what a dialect needs to write an as-of join.
type AsOfJoin struct {
	Left, Right       string // the names of the inputs
	Kept, Added, Keys []Column
	At, Time          Column
}

// On returns the join condition that matches a row of the left input, l, with all its candidates in the right
// input, r.
func (j AsOfJoin) On() string {
	on := mapSlice(j.Keys, func(k Column) string { return "l." + k.id + " = r." + k.id })
	return strings.Join(append(on, "l."+j.At.id+" >= r."+j.Time.id), " AND ")
}

func nativeAsOf(j AsOfJoin) string {
	return "SELECT l.*, " + ids(j.Added) + " FROM " + j.Left + " l ASOF LEFT JOIN " + j.Right + " r ON " + j.On()
}

// unionAsOf is the as-of join for an engine that has none built in. It merges both inputs into one timeline for
// each key, and carries the last row of history forward. That row is carried as a struct, so that a null in it is
// not skipped in favor of an older value.
func unionAsOf(j AsOfJoin) string {
	window := writer{}.window(j.Keys, []Expr{raw("moment"), raw("side")}, ascending)
	return "SELECT " + ids(j.Kept) + ", latest.* FROM (SELECT *, last(known, true) OVER (" + window + " ROWS UNBOUNDED PRECEDING) AS latest FROM (" +
		"SELECT " + ids(j.Kept) + ", " + j.At.id + " AS moment, 1 AS side, NULL AS known FROM " + j.Left + " UNION ALL " +
		"SELECT " + selectPadded(j.Kept, j.Keys) + ", " + j.Time.id + ", 0, struct(" + ids(j.Added) + ") FROM " + j.Right + ") merged) carried WHERE side = 1"
}
