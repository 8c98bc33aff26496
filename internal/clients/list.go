// Package clients reads a list of clients in the formats that people really save: CSV and
// its variants, plain text and JSON.
//
// A list is read once, since it may be a pipe or change during a run. It is personal data,
// so it is held compressed in memory, not on disk, and no error or Problem quotes a cell.
// Ambiguous input is an error, never a guess.
package clients

import (
	"fmt"
	"iter"
	"strings"
	"unicode"
)

// A List holds the distinct, well-formed clients of a file. It never changes, and
// is safe for concurrent use.
type List struct {
	columns             []string // as written in the file; empty for an unnamed column
	idColumn            string
	store               store
	size                int
	repeated, malformed int
	problems            []Problem
	warnings            []string
	sum                 [32]byte
}

// A Problem is a line that was skipped, and why.
type Problem struct {
	Line int
	What string
}

// A Column identifies a column of the List that returned it.
type Column struct{ index int }

// A Client is a row of a List.
type Client struct {
	ID   string
	Line int // where it starts in the file

	cells string // encoded by appendCell
}

// A Value is what a client has in a column.
type Value struct {
	Text    string
	JSON    string // the raw JSON, if the list is JSON; otherwise empty
	Missing bool   // absent, null or empty
}

// Len returns the number of clients.
func (l *List) Len() int { return l.size }

// All yields the clients in the order of the file.
func (l *List) All() iter.Seq[Client] { return l.store.all }

// Values yields each client's id with its text in the named columns. The slice is
// reused.
func (l *List) Values(names []string) (iter.Seq2[string, []string], error) {
	columns := make([]Column, len(names))
	for i, name := range names {
		var err error
		columns[i], err = l.Column(name)
		if err != nil {
			return nil, err
		}
		if l.columns[columns[i].index] == l.idColumn {
			return nil, fmt.Errorf("%q is the column of the ids: if they are in another, name that with --client-column", l.idColumn)
		}
	}
	return func(yield func(string, []string) bool) {
		values := make([]string, len(columns))
		for client := range l.All() {
			for i, column := range columns {
				values[i] = client.Get(column).Text
			}
			if !yield(client.ID, values) {
				return
			}
		}
	}, nil
}

// OtherColumns returns up to limit columns that Values can give, other than those that are named.
func (l *List) OtherColumns(named []string, limit int) (others []string) {
	taken := map[Column]bool{}
	for _, name := range named {
		if column, err := l.Column(name); err == nil {
			taken[column] = true
		}
	}
	for i := 0; i < len(l.columns) && len(others) < limit; i++ {
		if column, err := l.Column(l.columns[i]); err == nil && !taken[column] && l.columns[i] != l.idColumn {
			others = append(others, l.columns[i])
		}
	}
	return others
}

// IDColumn returns the name of the id column. It is empty if the file has no header.
func (l *List) IDColumn() string { return l.idColumn }

// Skipped returns the numbers of repeated and malformed rows, and the first few of each.
func (l *List) Skipped() (repeated, malformed int, first []Problem) {
	return l.repeated, l.malformed, l.problems
}

// Warnings lists the defaults that were applied although the file's content does not confirm them.
func (l *List) Warnings() []string { return l.warnings }

// Sum returns a digest of the clients, in order, and their values. The file's format, the
// order of its columns and its skipped lines do not affect it.
func (l *List) Sum() [32]byte { return l.sum }

// Column finds a column by name. An exact match wins; otherwise case, spaces, underscores
// and dashes are ignored.
func (l *List) Column(name string) (Column, error) {
	index, err := findColumn(l.columns, name)
	return Column{index}, err
}

func findColumn(columns []string, name string) (int, error) {
	for _, normalize := range []func(string) string{trim, fold} {
		found, want := -1, normalize(name)
		for i, column := range columns {
			if want == "" || normalize(column) != want {
				continue
			}
			if found >= 0 {
				return -1, fmt.Errorf("columns %d and %d of the client list are both named %q; rename one", found+1, i+1, name)
			}
			found = i
		}
		if found >= 0 {
			return found, nil
		}
	}
	return -1, fmt.Errorf("the client list has no column %q; %s", name, describeColumns(columns))
}

// describeColumns lists columns for an error message, on one line of limited length.
func describeColumns(columns []string) string {
	const maxNames = 30
	var names []string
	for _, column := range columns {
		if column != "" {
			names = append(names, fmt.Sprintf("%.60q", column))
		}
	}
	switch {
	case len(names) == 0:
		return "it holds only ids, which are {{client}}"
	case len(names) > maxNames:
		names = append(names[:maxNames], fmt.Sprintf("and %d more", len(names)-maxNames))
	}
	return "its columns are " + strings.Join(names, ", ")
}

// fold returns a column name in lower case, without spaces, underscores or dashes.
func fold(name string) string {
	return strings.Map(func(r rune) rune {
		if r == '_' || r == '-' || isPadding(r) {
			return -1
		}
		return unicode.ToLower(r)
	}, name)
}

func trim(text string) string { return strings.TrimFunc(text, isPadding) }

// isPadding reports whether r is white space, or an invisible character left by pasting
// from a web page or by concatenating files.
func isPadding(r rune) bool { return unicode.IsSpace(r) || r == '\u200b' || r == '\ufeff' }
