// Package source lists a table's files, and reads the tables that come as text: CSV, JSON lines and PostgreSQL.
// Each cell is passed on as it is written, so nothing is rounded. The error for a malformed row gives its line
// number, and never quotes it.
package source

import (
	"errors"
	"fmt"
	"strings"

	"github.com/darkfork/darkfork/parity/table/internal/plan"
	"github.com/darkfork/darkfork/parity/table/internal/value"
)

// Limits on the size of a table.
const (
	MaxColumns = 2000
	maxRow     = 64 << 20 // bytes
)

// ErrMissing is wrapped by the error for a table that does not exist.
var ErrMissing = errors.New("does not exist")

// A Spec says where a table is, and how it was saved.
type Spec struct {
	Location  string
	Password  string   // for PostgreSQL. If empty, PGPASSWORD or ~/.pgpass is used
	Separator rune     // for CSV. If zero, it is detected from the header
	Nulls     []string // the texts that mean null in CSV, besides an empty cell
	Backslash bool     // a quote within a CSV cell is escaped with a backslash
	Keys      []string // columns that a header is expected to have
}

// A Table is a source that an engine has opened.
type Table struct {
	Columns  []value.Column
	Scan     *plan.Node
	Warnings []string
	// Sparse means that a column of nulls may be absent, as in JSON lines or a file with no rows.
	Sparse bool
	// Derived means that darkfork computed the table, so all its types are already known.
	Derived bool
}

// A Sink receives a table's rows. A cell is a string, or nil for null. A row has a cell for each column seen so
// far, and is valid only until the next call.
type Sink func(cells []any) error

// FoldName normalizes a column's name for comparison: case and surrounding spaces do not matter.
func FoldName(name string) string { return strings.ToLower(strings.TrimSpace(name)) }

// Find returns the index of the named column, or -1.
func (t *Table) Find(name string) int {
	name = FoldName(name)
	for i, c := range t.Columns {
		if FoldName(c.Name) == name {
			return i
		}
	}
	return -1
}

// Add appends a column. It is an error if t already has one of that name.
func (t *Table) Add(name string, typ value.Type) error {
	switch i := t.Find(name); {
	case i >= 0:
		return fmt.Errorf("columns %d and %d have one name, if case is ignored: rename one of them", i+1, len(t.Columns)+1)
	case len(t.Columns) == MaxColumns:
		return fmt.Errorf("the table has more than %d columns", MaxColumns)
	}
	t.Columns = append(t.Columns, value.Column{Column: plan.NewColumn("c", len(t.Columns), strings.TrimSpace(name)), Type: typ})
	return nil
}

// FindOrAdd returns the index of the named column, and adds it first if t lacks it.
func (t *Table) FindOrAdd(name string, typ value.Type) (int, error) {
	if i := t.Find(name); i >= 0 {
		return i, nil
	}
	return len(t.Columns), t.Add(name, typ)
}

// SetScan sets t.Scan. The query's result columns must be named by the ids of t's columns.
func (t *Table) SetScan(description, query string) {
	columns := make([]plan.Column, len(t.Columns))
	for i, c := range t.Columns {
		columns[i] = c.Column
	}
	t.Scan = plan.Scan(description, query, columns)
}
