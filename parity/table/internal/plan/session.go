package plan

import (
	"cmp"
	"context"
	"database/sql"
	"slices"
	"strconv"
	"strings"
)

// A Row holds one result row, with each column as text. It is valid only until the next row is read.
type Row []sql.NullString

// Int parses column i as an integer. Null is 0.
func (r Row) Int(i int) int64 {
	n, _ := strconv.ParseInt(r[i].String, 10, 64)
	return n
}

// Bool parses column i as a boolean. Null is false.
func (r Row) Bool(i int) bool { return r[i].String == "true" }

// An Engine runs SQL. Queries must return only text, integers and booleans.
type Engine interface {
	Dialect() *Dialect
	// Store saves a query's rows in a temporary table, which lasts until the engine is closed. The table's name
	// starts with name.
	Store(ctx context.Context, name, query string) (table string, err error)
	// Query calls row with each row, in order. Set large if the result may not fit in memory.
	Query(ctx context.Context, query string, large bool, row func(Row) error) error
}

// A Session runs plans on an engine, and remembers which temporary tables it has stored.
type Session struct {
	engine  Engine
	stored  map[*Node]string
	numbers map[*Node]int // if not nil, the number that names each node's step or table
}

// NewSession returns a session that has stored nothing yet.
func NewSession(e Engine) *Session { return &Session{engine: e, stored: map[*Node]string{}} }

// Each evaluates outputs for every row of n, sorted by order, and calls row with the values. The result need not
// fit in memory.
func (s *Session) Each(ctx context.Context, n *Node, order []Column, outputs []Expr, row func(Row) error) error {
	query, err := s.SQL(ctx, n, order, outputs)
	if err != nil {
		return err
	}
	return s.engine.Query(ctx, query, n.op != topOp, row)
}

func asOutputs(list []Expr) []Output {
	outputs := make([]Output, len(list))
	for i, e := range list {
		outputs[i] = Output{NewColumn("out", i, ""), e}
	}
	return outputs
}

// Summarize returns aggregates over all the rows of n.
func (s *Session) Summarize(ctx context.Context, n *Node, aggregates ...Expr) (summary Row, err error) {
	query, err := s.SQL(ctx, n, nil, aggregates)
	if err != nil {
		return nil, err
	}
	err = s.engine.Query(ctx, query, false, func(r Row) error {
		summary = slices.Clone(r)
		return nil
	})
	return summary, err
}

// SQL stores the temporary tables below n, and returns a query that selects outputs from n, sorted by order.
func (s *Session) SQL(ctx context.Context, n *Node, order []Column, outputs []Expr) (string, error) {
	return s.compile(ctx, n.unary("sort", "", nil, func(w writer, in string) string {
		if len(order) > 0 {
			in += " ORDER BY " + w.orderBy(mapSlice(order, Column.Expr), ascending)
		}
		return "SELECT " + w.selectList(asOutputs(outputs)) + " FROM " + in
	}))
}

// compile stores the temporary tables below root, and returns root's query. Every other node becomes a step of it:
// a WITH clause or a subquery.
func (s *Session) compile(ctx context.Context, root *Node) (string, error) {
	var steps []string
	names := map[*Node]string{}
	var body func(*Node) (string, error)
	name := func(n *Node) (string, error) {
		if n.op == tempOp {
			return s.store(ctx, n)
		}
		if names[n] == "" {
			sql, err := body(n)
			if err != nil {
				return "", err
			}
			names[n] = "step" + strconv.Itoa(cmp.Or(s.numbers[n], len(names)+1))
			if s.engine.Dialect().nested {
				names[n] = "(\n/* " + names[n] + " */ " + sql + ")"
			} else {
				steps = append(steps, names[n]+" AS ("+sql+")")
			}
		}
		return names[n], nil
	}
	body = func(n *Node) (_ string, err error) {
		inputs := make([]string, len(n.inputs))
		for i, input := range n.inputs {
			inputs[i], err = name(input)
			if err != nil {
				return "", err
			}
		}
		return n.sql(writer{Dialect: s.engine.Dialect()}, inputs), nil
	}
	sql, err := body(root)
	if len(steps) > 0 {
		sql = "WITH " + strings.Join(steps, ",\n") + "\n" + sql
	}
	return sql, err
}

func (s *Session) store(ctx context.Context, n *Node) (string, error) {
	if s.stored[n] == "" {
		query, err := s.compile(ctx, n.inputs[0])
		if err != nil {
			return "", err
		}
		name := "temp" + strconv.Itoa(cmp.Or(s.numbers[n], len(s.stored)+1))
		if name, err = s.engine.Store(ctx, name, query); err != nil {
			return "", err
		}
		s.stored[n] = name
	}
	return s.stored[n], nil
}
