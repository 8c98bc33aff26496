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
	"github.com/darkfork/darkfork/parity/internal/phrase"
	"github.com/darkfork/darkfork/parity/table/internal/plan"
	"github.com/darkfork/darkfork/parity/table/internal/source"
)

// A rowsFile takes every differing row of a run: as a line of JSON, or as a line of CSV for each differing cell.
type rowsFile struct {
	out io.Writer
	csv *csv.Writer // nil for JSON lines
}

func (o Options) checkRows(t Table) error {
	if o.Rows != "" && (source.Holds(t.Prod, o.Rows) || source.Holds(t.Test, o.Rows)) {
		return fmt.Errorf("rows: %s is a table to compare, or would be a part of one: name another file", o.Rows)
	}
	return nil
}

// withRowsFile replaces the file only if work succeeds.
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
			_ = r.rows.csv.Write([]string{"table", "kind", "key", "column", "prod", "test"}) // Error says it again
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

func (j *judging) writeRows(ctx context.Context) error {
	file := j.run.rows
	if file != nil && j.result.KeyCounts == nil {
		j.result.Warnings = append(j.result.Warnings, "its rows were not compared, so none is in "+j.run.Rows)
	}
	if file == nil || j.differing == nil {
		return nil
	}
	j.begin("writing rows")
	return j.differences(ctx, plan.True, 0, func(d difference) error {
		kind := "different"
		if d.test == nil {
			kind = "only_prod"
		} else if d.prod == nil {
			kind = "only_test"
		}
		if file.csv != nil {
			return j.writeCells(file.csv, kind, d)
		}
		return j.writeLine(file.out, kind, d)
	})
}

// rest is a row without its key, or nothing if that side lacks it.
func (j *judging) rest(values []string) string {
	if values == nil {
		return ""
	}
	return object(j.compared, values[len(j.keys):len(j.keys)+len(j.compared)])
}

func (j *judging) writeLine(w io.Writer, kind string, d difference) error {
	line := fmt.Sprintf(`{"table":%s,"kind":%q,"key":%s`, phrase.Quote(j.Name), kind, object(j.keys, d.present()))
	var differ []string
	for i, c := range j.compared {
		if d.differs[len(j.keys)+i] {
			differ = append(differ, phrase.Quote(c.Name))
		}
	}
	if differ != nil {
		line += `,"columns":[` + strings.Join(differ, ",") + "]"
	}
	if d.prod != nil {
		line += `,"prod":` + j.rest(d.prod)
	}
	if d.test != nil {
		line += `,"test":` + j.rest(d.test)
	}
	_, err := io.WriteString(w, phrase.Inert(line)+"}\n")
	return err
}

func (j *judging) writeCells(w *csv.Writer, kind string, d difference) (err error) {
	write := func(column, prod, test string) error {
		cells := []string{j.Name, kind, object(j.keys, d.present()), column, prod, test}
		for i := range cells {
			cells[i] = phrase.Cell(cells[i])
		}
		return w.Write(cells)
	}
	if kind != "different" {
		return write("", j.rest(d.prod), j.rest(d.test))
	}
	for i, c := range j.compared {
		if at := len(j.keys) + i; d.differs[at] && err == nil {
			err = write(c.Name, d.prod[at], d.test[at])
		}
	}
	return err
}
