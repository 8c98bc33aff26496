// Package source finds a table's files, and reads the tables that come as text: CSV, JSON
// lines and PostgreSQL. Each cell is passed on as it is spelled, so nothing is rounded, and
// a row that cannot be read is an error that names its line and never quotes it.
package source

import (
	"errors"
	"fmt"
	"strings"

	"github.com/darkfork/darkfork/parity/table/internal/plan"
	"github.com/darkfork/darkfork/parity/table/internal/value"
)

// The bounds on what a table may hold.
const (
	MaxColumns = 2000
	maxRow     = 64 << 20 // bytes
)

// ErrMissing is what an error wraps if the table does not exist.
var ErrMissing = errors.New("does not exist")

// A Spec says where a table is, and how it was saved.
type Spec struct {
	Location  string
	Password  string   // of PostgreSQL. If empty, its own variables and file are used
	Separator rune     // of CSV. If zero, the header shows it
	Nulls     []string // what a CSV cell holds for null, besides nothing
	Backslash bool     // escapes a quote within a CSV cell
	Keys      []string // columns that a header is expected to have
}

// A Table is a source that an engine has opened.
type Table struct {
	Columns  []value.Column
	Scan     *plan.Node
	Warnings []string
	// Sparse says that a column may be left out where it is null, as in JSON lines or a file with no rows.
	Sparse bool
	// Derived says that the table is a result of darkfork's own, whose types are all known.
	Derived bool
}

// A Sink takes a table's rows. A cell is a string, or nil for null. A row has a cell for each
// column that is known by then, and is valid until the next.
type Sink func(cells []any) error

// Fold gives the names of one column the same spelling.
func Fold(name string) string { return strings.ToLower(strings.TrimSpace(name)) }

// Find returns the index of the named column, or -1.
func (t *Table) Find(name string) int {
	name = Fold(name)
	for i, c := range t.Columns {
		if Fold(c.Name) == name {
			return i
		}
	}
	return -1
}

// Add gives t a column whose name it does not have yet.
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

// Column returns the index of the named column, which it adds if need be.
func (t *Table) Column(name string, typ value.Type) (int, error) {
	if i := t.Find(name); i >= 0 {
		return i, nil
	}
	return len(t.Columns), t.Add(name, typ)
}

// ScanWith sets t.Scan. The query must have the ids of t's columns.
func (t *Table) ScanWith(about, query string) {
	columns := make([]plan.Column, len(t.Columns))
	for i, c := range t.Columns {
		columns[i] = c.Column
	}
	t.Scan = plan.Scan(about, query, columns)
}
