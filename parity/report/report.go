// Package report writes a parity result for people and for programs.
//
// Clients, routes, paths and values come from payloads. In every format they
// stay text: they never reach a terminal as control codes, a page as markup, or a
// spreadsheet as a formula.
package report

import (
	"fmt"
	"io"
	"strings"

	"github.com/darkfork/darkfork/parity"
)

type format struct {
	name   string
	run    func(io.Writer, *parity.Result) error
	tables func(io.Writer, *parity.Tables) error
}

var formats = []format{
	{"text", writeText, writeTablesText},
	{"json", writeJSON, writeTablesJSON},
	{"html", writeHTML, writeTablesHTML},
	{"csv", writeCSV, writeTablesCSV},
	{"markdown", writeMarkdown, writeTablesMarkdown},
	{"junit", writeJUnit, writeTablesJUnit},
}

// Formats returns the names that Write and WriteTables take.
func Formats() []string { return mapSlice(formats, func(f format) string { return f.name }) }

// Write writes r to w in the named format.
func Write(w io.Writer, format string, r *parity.Result) error {
	f, err := formatNamed(format)
	if err != nil {
		return err
	}
	return f.run(w, r)
}

// WriteTables writes the verdict on migrated tables to w in the named format.
func WriteTables(w io.Writer, format string, r *parity.Tables) error {
	f, err := formatNamed(format)
	if err != nil {
		return err
	}
	return f.tables(w, r)
}

func formatNamed(name string) (format, error) {
	for _, f := range formats {
		if f.name == name {
			return f, nil
		}
	}
	return format{}, fmt.Errorf("%q is not a report format: use one of %s", name, strings.Join(Formats(), ", "))
}
