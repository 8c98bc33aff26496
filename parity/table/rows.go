package table

import (
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"

	"github.com/darkfork/darkfork/internal/files"
	"github.com/darkfork/darkfork/internal/phrase"
	"github.com/darkfork/darkfork/parity/table/internal/source"
)

// A rowsFile receives every differing row of a run: as one line of JSON, or as one line of CSV for each differing
// cell.
type rowsFile struct {
	out io.Writer
	csv *csv.Writer // nil for JSON lines
}

func (o Options) checkRowsPath(t Table) error {
	if o.Rows != "" && (source.Contains(t.Prod, o.Rows) || source.Contains(t.Test, o.Rows)) {
		return fmt.Errorf("rows: %s is a table to compare, or would be a part of one: name another file", o.Rows)
	}
	return nil
}

// withRowsFile runs work with the file of Options.Rows open, if there is one. An existing file is replaced only if
// work succeeds.
func (r *run) withRowsFile(ctx context.Context, work func() error) error {
	if r.Rows == "" {
		return work()
	}
	extension := strings.ToLower(path.Ext(r.Rows))
	if extension == ".parquet" || extension == ".gz" || extension == ".xlsx" {
		return errors.New("rows: the file is written as CSV or as JSON lines: end its name with .csv or .jsonl")
	}
	var workErr error
	err := files.Write(ctx, r.Rows, func(w io.Writer) error {
		r.rows = &rowsFile{out: w}
		if extension == ".csv" {
			r.rows.csv = csv.NewWriter(w)
			_ = r.rows.csv.Write([]string{"table", "kind", "key", "column", "prod", "test", "how"}) // csv.Error reports a failure below
		}
		workErr = work()
		if workErr != nil || r.rows.csv == nil {
			return workErr
		}
		r.rows.csv.Flush()
		return r.rows.csv.Error()
	})
	if workErr != nil || err == nil {
		return workErr
	}
	return fmt.Errorf("rows: %w", err)
}

func (tc *tableChecker) writeRows(ctx context.Context) error {
	file := tc.run.rows
	if file != nil && tc.result.KeyCounts == nil {
		tc.result.Warnings = append(tc.result.Warnings, "its rows were not compared, so none is in "+tc.run.Rows)
	}
	if file == nil || tc.differing == nil {
		return nil
	}
	tc.setStep("writing rows")
	return tc.eachDifference(ctx, tc.differing, tc.keyIDs(), func(d difference) error {
		kind := "different"
		if d.test == nil {
			kind = "only_prod"
		} else if d.prod == nil {
			kind = "only_test"
		}
		if file.csv != nil {
			return tc.writeCells(file.csv, kind, d)
		}
		return tc.writeLine(file.out, kind, d)
	})
}

// nonKeyJSON returns a row's compared columns as a JSON object, or "" if that side lacks the row.
func (tc *tableChecker) nonKeyJSON(values []string) string {
	if values == nil {
		return ""
	}
	return jsonObject(tc.compared, values[len(tc.keys):len(tc.keys)+len(tc.compared)])
}

func (tc *tableChecker) writeLine(w io.Writer, kind string, d difference) error {
	line := fmt.Sprintf(`{"table":%s,"kind":%q,"key":%s`, phrase.Quote(tc.Name), kind, jsonObject(tc.keys, d.anyRow()))
	var differ, how []string
	for i, c := range tc.compared {
		if at := len(tc.keys) + i; d.differs[at] {
			differ = append(differ, phrase.Quote(c.Name))
			if d.how[at] != "" {
				how = append(how, fmt.Sprintf("%s:%q", phrase.Quote(c.Name), d.how[at]))
			}
		}
	}
	if differ != nil {
		line += `,"columns":[` + strings.Join(differ, ",") + "]"
	}
	if how != nil {
		line += `,"how":{` + strings.Join(how, ",") + "}"
	}
	if d.prod != nil {
		line += `,"prod":` + tc.nonKeyJSON(d.prod)
	}
	if d.test != nil {
		line += `,"test":` + tc.nonKeyJSON(d.test)
	}
	_, err := io.WriteString(w, phrase.Inert(line)+"}\n")
	return err
}

func (tc *tableChecker) writeCells(w *csv.Writer, kind string, d difference) (err error) {
	write := func(column, prod, test, how string) error {
		cells := []string{tc.Name, kind, jsonObject(tc.keys, d.anyRow()), column, prod, test, how}
		for i := range cells {
			cells[i] = phrase.Cell(cells[i])
		}
		return w.Write(cells)
	}
	if kind != "different" {
		return write("", tc.nonKeyJSON(d.prod), tc.nonKeyJSON(d.test), "")
	}
	for i, c := range tc.compared {
		if at := len(tc.keys) + i; d.differs[at] && err == nil {
			err = write(c.Name, d.prod[at], d.test[at], string(d.how[at]))
		}
	}
	return err
}
