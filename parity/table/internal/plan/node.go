// Package plan describes a query as a tree of logical nodes, and compiles it to SQL for an engine.
//
// A user's column names never appear in SQL: each column has a generated id, such as c3. A user's values appear
// only as quoted constants.
package plan

import (
	"slices"
	"strconv"
	"strings"
)

// A Column has an id, which SQL uses, and a name, which is shown to the user.
type Column struct {
	id   string
	Name string
	// SourceNames are the names that the column's values had in their sources. Redaction goes by these names too,
	// so that renaming a column does not expose it.
	SourceNames [2]string
}

// NewColumn returns a column whose id is the series followed by n, such as c3.
func NewColumn(series template, n int, name string) Column {
	return Column{SourceNames: [2]string{name}}.Derive(series, n, name)
}

// Derive is NewColumn for a column that is computed from c. It inherits c's SourceNames.
func (c Column) Derive(series template, n int, name string) Column {
	return Column{string(series) + strconv.Itoa(n), name, c.SourceNames}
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

// Keep returns outputs that pass the columns through unchanged.
func Keep(columns ...Column) []Output {
	return mapSlice(columns, func(c Column) Output { return Output{c, c.Expr()} })
}

// A Node is one step of a query. It is immutable.
type Node struct {
	Columns []Column

	op, description string
	inputs          []*Node
	sql             func(w writer, inputs []string) string
	depth           int // the longest chain of joins and sorts from here down to a scan or a temporary table
}

// maxDepth is the depth at which a tree is cut by a temporary table, called a breakpoint. An engine's planning
// time grows faster than the query does, and it holds all of a query's joins in memory at once.
const maxDepth = 10

// newBlockingNode returns a node that joins, sorts or aggregates its inputs. Only these count towards maxDepth.
func newBlockingNode(op, description string, columns []Column, inputs []*Node, sql func(w writer, inputs []string) string) *Node {
	n := newNode(op, description, columns, inputs, sql)
	n.depth++
	if n.depth >= maxDepth {
		return n.Temp("a breakpoint")
	}
	return n
}

func newNode(op, description string, columns []Column, inputs []*Node, sql func(w writer, inputs []string) string) *Node {
	n := &Node{Columns: slices.Clip(columns), op: op, description: description, inputs: inputs, sql: sql}
	for _, input := range inputs {
		if op != tempOp {
			n.depth = max(n.depth, input.depth)
		}
	}
	return n
}

const scanOp = "scan"

// Scan returns a leaf node that reads a table. The engine supplies the SQL, whose result columns must be named by
// the ids of columns.
func Scan(description, sql string, columns []Column) *Node {
	return newNode(scanOp, description, columns, nil, func(writer, []string) string { return sql })
}

// Filter keeps the rows where keep is true.
func (n *Node) Filter(description string, keep Expr) *Node {
	return n.unary("filter", description, n.Columns, func(w writer, in string) string {
		return "SELECT * FROM " + in + " WHERE " + keep.sql(w)
	})
}

// Rename picks columns, and gives them other ids.
func (n *Node) Rename(description string, outputs ...Output) *Node {
	return n.project("rename", description, outputs)
}

// Cast replaces the columns with expressions over each row.
func (n *Node) Cast(description string, outputs ...Output) *Node {
	return n.project("cast", description, outputs)
}

func (n *Node) project(op, description string, outputs []Output) *Node {
	return n.unary(op, description, columnsOf(outputs), func(w writer, in string) string {
		return "SELECT " + w.selectList(outputs) + " FROM " + in
	})
}

// Aggregate groups the rows by the columns in by. With no such column, it yields a single row.
func (n *Node) Aggregate(description string, by []Column, outputs ...Output) *Node {
	outputs = append(Keep(by...), outputs...)
	return newBlockingNode("aggregate", description, columnsOf(outputs), []*Node{n}, func(w writer, in []string) string {
		sql := "SELECT " + w.selectList(outputs) + " FROM " + in[0]
		if len(by) > 0 {
			sql += " GROUP BY " + ids(by)
		}
		return sql
	})
}

// First keeps the first row, in the given order, of each group of by. Null sorts first, and false before true.
func (n *Node) First(description string, by []Column, order ...Expr) *Node {
	return n.keepOne("first", description, by, order, ascending)
}

// Last is like First, but keeps the last row.
func (n *Node) Last(description string, by []Column, order ...Expr) *Node {
	return n.keepOne("last", description, by, order, " DESC NULLS LAST")
}

func (n *Node) keepOne(op, description string, by []Column, order []Expr, direction string) *Node {
	return newBlockingNode(op, description, n.Columns, []*Node{n}, func(w writer, in []string) string {
		return "SELECT " + ids(n.Columns) + " FROM (SELECT *, row_number() OVER (" + w.window(by, order, direction) + ") AS place FROM " + in[0] + ") ranked WHERE place = 1"
	})
}

// Running adds window aggregates to each row. They cover the earlier rows, in the given order, of its group of by.
func (n *Node) Running(description string, by []Column, order []Expr, outputs ...Output) *Node {
	return newBlockingNode("running aggregate", description, slices.Concat(n.Columns, columnsOf(outputs)), []*Node{n}, func(w writer, in []string) string {
		return "SELECT *, " + strings.Join(mapSlice(outputs, func(o Output) string { return o.From.sql(w) + " OVER earlier AS " + o.id }), ", ") +
			" FROM " + in[0] + " WINDOW earlier AS (" + w.window(by, order, ascending) + " ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)"
	})
}

const topOp = "top"

// Top keeps the first limit rows in the order of by. If by is empty, it keeps any limit rows.
func (n *Node) Top(description string, limit int, by ...Column) *Node {
	return n.unary(topOp, description, n.Columns, func(w writer, in string) string {
		if len(by) > 0 {
			in += " ORDER BY " + w.orderBy(mapSlice(by, Column.Expr), ascending)
		}
		return "SELECT * FROM " + in + " LIMIT " + strconv.Itoa(limit)
	})
}

// Union concatenates the rows of the nodes. A column that a node lacks is null in its rows.
func (n *Node) Union(description string, others ...*Node) *Node {
	inputs, columns := append([]*Node{n}, others...), n.Columns
	for _, other := range others {
		columns = slices.Concat(columns, without(other.Columns, columns))
	}
	return newNode("union", description, columns, inputs, func(_ writer, in []string) string {
		selects := make([]string, len(in))
		for i, input := range inputs {
			selects[i] = "SELECT " + selectPadded(columns, input.Columns) + " FROM " + in[i]
		}
		return strings.Join(selects, " UNION ALL ")
	})
}

// selectPadded returns a select list of columns, with NULL for those that are not in has.
func selectPadded(columns, has []Column) string {
	return strings.Join(mapSlice(columns, func(c Column) string {
		if slices.Contains(has, c) {
			return c.id
		}
		return "NULL AS " + c.id
	}), ", ")
}

const tempOp = "temporary table"

// Temp stores n in a temporary table, so that it is computed once however many queries read it.
func (n *Node) Temp(description string) *Node {
	if n.op == tempOp {
		return n
	}
	return n.unary(tempOp, description, n.Columns, func(_ writer, in string) string { return "SELECT * FROM " + in })
}

// unary returns a node whose only input is n.
func (n *Node) unary(op, description string, columns []Column, sql func(w writer, input string) string) *Node {
	return newNode(op, description, columns, []*Node{n}, func(w writer, in []string) string { return sql(w, in[0]) })
}

func (w writer) selectList(outputs []Output) string {
	return strings.Join(mapSlice(outputs, func(o Output) string {
		if sql := o.From.sql(w); sql != o.id {
			return sql + " AS " + o.id
		}
		return o.id
	}), ", ")
}

const ascending = " NULLS FIRST"

func (w writer) orderBy(by []Expr, direction string) string {
	return strings.Join(mapSlice(by, func(e Expr) string { return e.sql(w) + direction }), ", ")
}

func (w writer) window(by []Column, order []Expr, direction string) string {
	if len(by) == 0 {
		return "ORDER BY " + w.orderBy(order, direction)
	}
	return "PARTITION BY " + ids(by) + " ORDER BY " + w.orderBy(order, direction)
}

func without(columns, others []Column) []Column {
	return slices.DeleteFunc(slices.Clone(columns), func(c Column) bool { return slices.Contains(others, c) })
}

func columnsOf(outputs []Output) []Column {
	return mapSlice(outputs, func(o Output) Column { return o.Column })
}

func ids(columns []Column) string { return strings.Join(mapSlice(columns, Column.ID), ", ") }

func mapSlice[T, U any](list []T, f func(T) U) []U {
	out := make([]U, len(list))
	for i, item := range list {
		out[i] = f(item)
	}
	return out
}
