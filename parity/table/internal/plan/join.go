package plan

import (
	"slices"
	"strings"
)

// Lookup adds to each row the other columns of the row of other that has its keys, or nulls.
// A null key matches a null.
func (n *Node) Lookup(about string, other *Node, keys []Column) *Node {
	added := without(other.Columns, keys)
	on := each(keys, func(k Column) string { return "l." + k.id + " IS NOT DISTINCT FROM r." + k.id })
	return heavy("lookup", about, slices.Concat(n.Columns, added), []*Node{n, other}, func(_ writer, in []string) string {
		return "SELECT l.*, " + ids(added) + " FROM " + in[0] + " l LEFT JOIN " + in[1] + " r ON " + strings.Join(on, " AND ")
	})
}

// AsOf adds to each row the other columns of the latest row of history that has its keys, and
// whose time is no later than at. Where there is none, it adds nulls.
//
// The two nodes share only the keys. History has no null in them, and one row for each key and time.
func (n *Node) AsOf(about string, history *Node, keys []Column, at, time Column) *Node {
	added := without(history.Columns, keys)
	return heavy("as-of join", about, slices.Concat(n.Columns, added), []*Node{n, history}, func(w writer, in []string) string {
		return w.AsOf(AsOfJoin{Left: in[0], Right: in[1], Kept: n.Columns, Added: added, Keys: keys, At: at, Time: time})
	})
}

// An AsOfJoin is what a dialect needs to spell one.
type AsOfJoin struct {
	Left, Right       string // the names of the inputs
	Kept, Added, Keys []Column
	At, Time          Column
}

// On is the condition that pairs a row of l with all the rows of r that it could take.
func (j AsOfJoin) On() string {
	on := each(j.Keys, func(k Column) string { return "l." + k.id + " = r." + k.id })
	return strings.Join(append(on, "l."+j.At.id+" >= r."+j.Time.id), " AND ")
}

func nativeAsOf(j AsOfJoin) string {
	return "SELECT l.*, " + ids(j.Added) + " FROM " + j.Left + " l ASOF LEFT JOIN " + j.Right + " r ON " + j.On()
}

// unionAsOf sorts both inputs into one line of time for each key, and carries the last row of
// history forward. That row travels as a struct, so a null in it is not passed over.
func unionAsOf(j AsOfJoin) string {
	window := writer{}.window(j.Keys, []Expr{raw("moment"), raw("side")}, ascending)
	return "SELECT " + ids(j.Kept) + ", latest.* FROM (SELECT *, last(known, true) OVER (" + window + " ROWS UNBOUNDED PRECEDING) AS latest FROM (" +
		"SELECT " + ids(j.Kept) + ", " + j.At.id + " AS moment, 1 AS side, NULL AS known FROM " + j.Left + " UNION ALL " +
		"SELECT " + padded(j.Kept, j.Keys) + ", " + j.Time.id + ", 0, struct(" + ids(j.Added) + ") FROM " + j.Right + ") merged) carried WHERE side = 1"
}
