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
}

// NewColumn returns the nth column of a series, such as c3.
func NewColumn(series form, n int, name string) Column {
	return Column{string(series) + strconv.Itoa(n), name}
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
}

// Scan reads a table. Its engine gives the SQL, whose columns must have the ids of columns.
func Scan(about, sql string, columns []Column) *Node {
	return &Node{columns, "scan", about, nil, func(writer, []string) string { return sql }}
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
	return n.then("aggregate", about, columnsOf(outputs), func(w writer, in string) string {
		sql := "SELECT " + w.list(outputs) + " FROM " + in
		if len(by) > 0 {
			sql += " GROUP BY " + ids(by)
		}
		return sql
	})
}

// First keeps, for each value of by, the row that comes first in order. False comes
// before true, and null before both.
func (n *Node) First(about string, by []Column, order ...Expr) *Node {
	return n.then("first", about, n.Columns, func(w writer, in string) string {
		return "SELECT " + ids(n.Columns) + " FROM (SELECT *, row_number() OVER (PARTITION BY " + ids(by) +
			" ORDER BY " + w.order(order) + ") AS place FROM " + in + ") ranked WHERE place = 1"
	})
}

const topOp = "top"

// Top keeps the few rows that come first by some columns or, by none, any few.
func (n *Node) Top(about string, limit int, by ...Column) *Node {
	return n.then(topOp, about, n.Columns, func(w writer, in string) string {
		if len(by) > 0 {
			in += " ORDER BY " + w.order(each(by, Column.Expr))
		}
		return "SELECT * FROM " + in + " LIMIT " + strconv.Itoa(limit)
	})
}

// Union is the rows of both nodes, which have the same columns.
func (n *Node) Union(about string, other *Node) *Node {
	return &Node{n.Columns, "union", about, []*Node{n, other}, func(_ writer, in []string) string {
		return "SELECT * FROM " + in[0] + " UNION ALL SELECT * FROM " + in[1]
	}}
}

// Lookup adds to each row the other columns of the row of other that has its keys, or nulls.
// A null key matches a null.
func (n *Node) Lookup(about string, other *Node, keys []Column) *Node {
	added := slices.DeleteFunc(slices.Clone(other.Columns), func(c Column) bool { return slices.Contains(keys, c) })
	on := each(keys, func(k Column) string { return "l." + k.id + " IS NOT DISTINCT FROM r." + k.id })
	return &Node{slices.Concat(n.Columns, added), "lookup", about, []*Node{n, other}, func(_ writer, in []string) string {
		return "SELECT l.*, " + ids(added) + " FROM " + in[0] + " l LEFT JOIN " + in[1] + " r ON " + strings.Join(on, " AND ")
	}}
}

const tempOp = "temporary table"

// Temp is computed once, however many queries read it.
func (n *Node) Temp(about string) *Node {
	return n.then(tempOp, about, n.Columns, func(_ writer, in string) string { return "SELECT * FROM " + in })
}

func (n *Node) then(op, about string, columns []Column, sql func(w writer, input string) string) *Node {
	return &Node{slices.Clip(columns), op, about, []*Node{n}, func(w writer, in []string) string { return sql(w, in[0]) }}
}

func (w writer) list(outputs []Output) string {
	return strings.Join(each(outputs, func(o Output) string {
		if sql := o.From.sql(w); sql != o.id {
			return sql + " AS " + o.id
		}
		return o.id
	}), ", ")
}

func (w writer) order(by []Expr) string {
	return strings.Join(each(by, func(e Expr) string { return e.sql(w) + " NULLS FIRST" }), ", ")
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
