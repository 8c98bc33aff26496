// Package plan describes a query as a tree of logical nodes, and compiles it for an engine.
//
// A user's column names never reach SQL, where each column goes by an id such as c3.
// A user's values reach it only as quoted constants.
package plan

import (
	"slices"
	"strconv"
	"strings"
)

// A Column is an id in SQL, and a name for people.
type Column struct {
	id   string
	Name string
	// Of holds the names that its values had in their sources, by which they are redacted too.
	Of [2]string
}

// NewColumn returns the nth column of a series, such as c3.
func NewColumn(series form, n int, name string) Column {
	return Column{Of: [2]string{name}}.Derive(series, n, name)
}

// Derive returns a new column that is made from c's values.
func (c Column) Derive(series form, n int, name string) Column {
	return Column{string(series) + strconv.Itoa(n), name, c.Of}
}

// ID is the column's name in SQL.
func (c Column) ID() string { return c.id }

// Expr is the column's value.
func (c Column) Expr() Expr { return raw(c.id) }

// An Output is a column, and how it is computed.
type Output struct {
	Column
	From Expr
}

// Keep passes columns on as they are.
func Keep(columns ...Column) []Output {
	return each(columns, func(c Column) Output { return Output{c, c.Expr()} })
}

// A Node is one step of a query. It does not change once it is made.
type Node struct {
	Columns []Column

	op, about string
	inputs    []*Node
	sql       func(w writer, inputs []string) string
	depth     int // the longest chain of joins and sorts from here down to a scan or a temporary table
}

// maxDepth is where a tree gets a breakpoint. An engine plans a query in more than linear time,
// and holds all of its joins in memory at once.
const maxDepth = 10

// heavy makes a node that joins or sorts its inputs.
func heavy(op, about string, columns []Column, inputs []*Node, sql func(w writer, inputs []string) string) *Node {
	n := newNode(op, about, columns, inputs, sql)
	n.depth++
	if n.depth >= maxDepth {
		return n.Temp("a breakpoint")
	}
	return n
}

func newNode(op, about string, columns []Column, inputs []*Node, sql func(w writer, inputs []string) string) *Node {
	n := &Node{Columns: slices.Clip(columns), op: op, about: about, inputs: inputs, sql: sql}
	for _, input := range inputs {
		if op != tempOp {
			n.depth = max(n.depth, input.depth)
		}
	}
	return n
}

const scanOp = "scan"

// Scan reads a table. Its engine gives the SQL, whose columns must have the ids of columns.
func Scan(about, sql string, columns []Column) *Node {
	return newNode(scanOp, about, columns, nil, func(writer, []string) string { return sql })
}

// Filter keeps the rows where keep is true.
func (n *Node) Filter(about string, keep Expr) *Node {
	return n.then("filter", about, n.Columns, func(w writer, in string) string {
		return "SELECT * FROM " + in + " WHERE " + keep.sql(w)
	})
}

// Rename picks columns, and gives them other ids.
func (n *Node) Rename(about string, outputs ...Output) *Node {
	return n.project("rename", about, outputs)
}

// Cast computes each column anew from the row.
func (n *Node) Cast(about string, outputs ...Output) *Node { return n.project("cast", about, outputs) }

func (n *Node) project(op, about string, outputs []Output) *Node {
	return n.then(op, about, columnsOf(outputs), func(w writer, in string) string {
		return "SELECT " + w.list(outputs) + " FROM " + in
	})
}

// Aggregate gives a row for each value of by, or one row in all.
func (n *Node) Aggregate(about string, by []Column, outputs ...Output) *Node {
	outputs = append(Keep(by...), outputs...)
	return heavy("aggregate", about, columnsOf(outputs), []*Node{n}, func(w writer, in []string) string {
		sql := "SELECT " + w.list(outputs) + " FROM " + in[0]
		if len(by) > 0 {
			sql += " GROUP BY " + ids(by)
		}
		return sql
	})
}

// First keeps, for each value of by, the row that comes first in order. False comes
// before true, and null before both.
func (n *Node) First(about string, by []Column, order ...Expr) *Node {
	return n.pick("first", about, by, order, ascending)
}

// Last keeps the row that comes last.
func (n *Node) Last(about string, by []Column, order ...Expr) *Node {
	return n.pick("last", about, by, order, " DESC NULLS LAST")
}

func (n *Node) pick(op, about string, by []Column, order []Expr, direction string) *Node {
	return heavy(op, about, n.Columns, []*Node{n}, func(w writer, in []string) string {
		return "SELECT " + ids(n.Columns) + " FROM (SELECT *, row_number() OVER (" + w.window(by, order, direction) + ") AS place FROM " + in[0] + ") ranked WHERE place = 1"
	})
}

// Running adds aggregates over the rows that have the same values of by, and come earlier in order.
func (n *Node) Running(about string, by []Column, order []Expr, outputs ...Output) *Node {
	return heavy("running aggregate", about, slices.Concat(n.Columns, columnsOf(outputs)), []*Node{n}, func(w writer, in []string) string {
		return "SELECT *, " + strings.Join(each(outputs, func(o Output) string { return o.From.sql(w) + " OVER earlier AS " + o.id }), ", ") +
			" FROM " + in[0] + " WINDOW earlier AS (" + w.window(by, order, ascending) + " ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)"
	})
}

const topOp = "top"

// Top keeps the few rows that come first by some columns or, by none, any few.
func (n *Node) Top(about string, limit int, by ...Column) *Node {
	return n.then(topOp, about, n.Columns, func(w writer, in string) string {
		if len(by) > 0 {
			in += " ORDER BY " + w.order(each(by, Column.Expr), ascending)
		}
		return "SELECT * FROM " + in + " LIMIT " + strconv.Itoa(limit)
	})
}

// Union is the rows of all the nodes. Each has nulls for the columns that only others have.
func (n *Node) Union(about string, others ...*Node) *Node {
	inputs, columns := append([]*Node{n}, others...), n.Columns
	for _, other := range others {
		columns = slices.Concat(columns, without(other.Columns, columns))
	}
	return newNode("union", about, columns, inputs, func(_ writer, in []string) string {
		selects := make([]string, len(in))
		for i, input := range inputs {
			selects[i] = "SELECT " + padded(columns, input.Columns) + " FROM " + in[i]
		}
		return strings.Join(selects, " UNION ALL ")
	})
}

// padded selects columns from a node that has only some of them.
func padded(columns, has []Column) string {
	return strings.Join(each(columns, func(c Column) string {
		if slices.Contains(has, c) {
			return c.id
		}
		return "NULL AS " + c.id
	}), ", ")
}

const tempOp = "temporary table"

// Temp is computed once, however many queries read it.
func (n *Node) Temp(about string) *Node {
	if n.op == tempOp {
		return n
	}
	return n.then(tempOp, about, n.Columns, func(_ writer, in string) string { return "SELECT * FROM " + in })
}

func (n *Node) then(op, about string, columns []Column, sql func(w writer, input string) string) *Node {
	return newNode(op, about, columns, []*Node{n}, func(w writer, in []string) string { return sql(w, in[0]) })
}

func (w writer) list(outputs []Output) string {
	return strings.Join(each(outputs, func(o Output) string {
		if sql := o.From.sql(w); sql != o.id {
			return sql + " AS " + o.id
		}
		return o.id
	}), ", ")
}

const ascending = " NULLS FIRST"

func (w writer) order(by []Expr, direction string) string {
	return strings.Join(each(by, func(e Expr) string { return e.sql(w) + direction }), ", ")
}

func (w writer) window(by []Column, order []Expr, direction string) string {
	if len(by) == 0 {
		return "ORDER BY " + w.order(order, direction)
	}
	return "PARTITION BY " + ids(by) + " ORDER BY " + w.order(order, direction)
}

func without(columns, others []Column) []Column {
	return slices.DeleteFunc(slices.Clone(columns), func(c Column) bool { return slices.Contains(others, c) })
}

func columnsOf(outputs []Output) []Column {
	return each(outputs, func(o Output) Column { return o.Column })
}

func ids(columns []Column) string { return strings.Join(each(columns, Column.ID), ", ") }

func each[T, U any](list []T, f func(T) U) []U {
	out := make([]U, len(list))
	for i, item := range list {
		out[i] = f(item)
	}
	return out
}
