// Package clients reads a list of clients as people really save it.
//
// A list is read once, since it may be a pipe or change during a run, and is held
// compressed in memory, since it is personal. For the same reason no error or
// Problem quotes a cell. What cannot be read for sure is an error, never a guess.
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
	columns             []string // as the file spells them; empty where one has no name
	idColumn            string
	store               store
	size                int
	repeated, malformed int
	problems            []Problem
	doubts              []string
	sum                 [32]byte
}

// A Problem is a line that gave no client.
type Problem struct {
	Line int
	What string
}

// A Column is a column of the List that returned it.
type Column struct{ index int }

// A Client is a row of a List.
type Client struct {
	ID   string
	Line int // where it starts in the file

	cells string // as appendCell wrote them
}

// A Value is what a client has in a column.
type Value struct {
	Text    string
	JSON    string // the value as a JSON list spells it; empty in other lists
	Missing bool   // absent, null or empty
}

// Len is the number of clients.
func (l *List) Len() int { return l.size }

// All yields the clients in the order of the file.
func (l *List) All() iter.Seq[Client] { return l.store.all }

// Values yields each client's id with its text in the named columns. The slice is
// reused.
func (l *List) Values(names []string) (iter.Seq2[string, []string], error) {
	columns := make([]Column, len(names))
	for i, name := range names {
		var err error
		if columns[i], err = l.Column(name); err != nil {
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

// IDColumn names the column of the ids. It is empty if the file has no header.
func (l *List) IDColumn() string { return l.idColumn }

// Skipped counts the lines that gave no client, and names the first few of each kind.
func (l *List) Skipped() (repeated, malformed int, first []Problem) {
	return l.repeated, l.malformed, l.problems
}

// Warnings says where the list was read by a rule that its looks do not bear out.
func (l *List) Warnings() []string { return l.doubts }

// Sum is a digest of the clients, in order, and their values. How the file was
// saved, the order of its columns and its skipped lines do not count.
func (l *List) Sum() [32]byte { return l.sum }

// Column finds a column by name. Case, spaces, underscores and dashes count only
// where nothing else tells two columns apart.
func (l *List) Column(name string) (Column, error) {
	index, err := findColumn(l.columns, name)
	return Column{index}, err
}

func findColumn(columns []string, name string) (int, error) {
	for _, spell := range []func(string) string{trim, fold} {
		found, want := -1, spell(name)
		for i, column := range columns {
			if want == "" || spell(column) != want {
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
	return -1, fmt.Errorf("the client list has no column %q; %s", name, describe(columns))
}

// describe lists columns for an error, on one line of bounded length.
func describe(columns []string) string {
	const most = 30
	var names []string
	for _, column := range columns {
		if column != "" {
			names = append(names, fmt.Sprintf("%.60q", column))
		}
	}
	switch {
	case len(names) == 0:
		return "it holds only ids, which are {{client}}"
	case len(names) > most:
		names = append(names[:most], fmt.Sprintf("and %d more", len(names)-most))
	}
	return "its columns are " + strings.Join(names, ", ")
}

// fold gives every spelling of a column's name the same key.
func fold(name string) string {
	return strings.Map(func(r rune) rune {
		if r == '_' || r == '-' || padding(r) {
			return -1
		}
		return unicode.ToLower(r)
	}, name)
}

func trim(text string) string { return strings.TrimFunc(text, padding) }

// padding includes what pasting from a page and joining two files leave behind.
func padding(r rune) bool { return unicode.IsSpace(r) || r == '\u200b' || r == '\ufeff' }
