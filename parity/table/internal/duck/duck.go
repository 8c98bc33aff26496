// Package duck runs plans on embedded DuckDB. It is the only package that needs cgo.
package duck

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/duckdb/duckdb-go/v2"
	"github.com/duckdb/duckdb-go/v2/mapping"

	"github.com/darkfork/darkfork/parity/table/internal/plan"
	"github.com/darkfork/darkfork/parity/table/internal/source"
)

const (
	// bufferShare is the share of the memory limit that DuckDB is told of. Its own limit covers only its buffers,
	// and not allocator overhead, its code or Go's heap.
	bufferShare = 0.6
	pageCells   = 200_000 // how many cells of a large result are fetched at a time
)

// An Engine is an in-memory database, with a private folder to spill to.
type Engine struct {
	db     *sql.DB
	conn   *sql.Conn
	handle mapping.Connection // conn's C handle
	dir    string
	tables atomic.Int64 // how many have been named
	loaded atomic.Int64 // how many rows of text have been loaded
}

// Open starts an engine, and creates its folder in tempDir. memory is its limit in bytes. If that is zero, DuckDB
// uses up to 80% of the machine's.
func Open(ctx context.Context, tempDir string, memory int64) (*Engine, error) {
	dir, err := os.MkdirTemp(tempDir, "darkfork-tables-")
	if err != nil {
		return nil, fmt.Errorf("cannot make a temporary folder: %w", err)
	}
	connector, err := duckdb.NewConnector("?autoinstall_known_extensions=false&autoload_known_extensions=false", nil)
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	e := &Engine{db: sql.OpenDB(connector), dir: dir}
	if err := e.connect(ctx, memory); err != nil {
		return nil, errors.Join(err, e.Close())
	}
	return e, nil
}

func (e *Engine) connect(ctx context.Context, memory int64) (err error) {
	e.conn, err = e.db.Conn(ctx)
	if err != nil {
		return err
	}
	settings := `SET GLOBAL TimeZone = 'UTC'; SET GLOBAL Calendar = 'gregorian'; SET preserve_insertion_order = false;
		SET enable_external_file_cache = false; SET enable_progress_bar_print = false; SET enable_progress_bar = true;
		SET progress_bar_time = 0; SET asof_loop_join_threshold = 0; SET temp_directory = ` + plan.DuckDB.Quote(filepath.Join(e.dir, "spill"))
	if memory > 0 {
		settings += fmt.Sprintf("; SET memory_limit = '%.0f bytes'", float64(memory)*bufferShare)
	}
	if err := e.exec(ctx, settings); err != nil {
		return err
	}
	// The driver exports the function that returns a query's progress, but not the handle that it needs.
	err = e.conn.Raw(func(conn any) error {
		e.handle.Ptr = reflect.ValueOf(conn).Elem().FieldByName("conn").FieldByName("Ptr").UnsafePointer()
		return nil
	})
	return errors.Join(err, duckdb.RegisterScalarUDF(e.conn, "plain_json", canonicalJSON{}))
}

// Close drops all tables, and the folder.
func (e *Engine) Close() (err error) {
	if e.conn != nil {
		err = e.conn.Close()
	}
	return errors.Join(err, e.db.Close(), os.RemoveAll(e.dir))
}

// Progress returns how much of the running query is done, from 0 to 1 or negative if unknown, and how many rows of
// text have been loaded. It may be called at any time before Close.
func (e *Engine) Progress() (done float64, loaded int64) {
	progress := mapping.QueryProgress(e.handle)
	percent, _, _ := mapping.QueryProgressTypeMembers(&progress)
	return percent / 100, e.loaded.Load()
}

// Dialect implements plan.Engine.
func (*Engine) Dialect() *plan.Dialect { return plan.DuckDB }

// Store implements plan.Engine.
func (e *Engine) Store(ctx context.Context, name, query string) (string, error) {
	return name, e.exec(ctx, plan.DuckDB.Store(name, query))
}

// Query implements plan.Engine. The driver holds a whole result in memory, so a large result is first stored in a
// table, which can spill to disk, and then fetched in pages.
func (e *Engine) Query(ctx context.Context, query string, large bool, row func(plan.Row) error) error {
	if !large {
		return e.fetch(ctx, query, row)
	}
	name, err := e.Store(ctx, e.newTableName(), query)
	if err != nil {
		return err
	}
	for from, size, got := 0, 100, 0; got == from; {
		page := fmt.Sprintf("SELECT * FROM %s WHERE rowid >= %d AND rowid < %d ORDER BY rowid", name, from, from+size)
		from += size
		err := e.fetch(ctx, page, func(r plan.Row) error {
			got++
			size = max(1, pageCells/len(r))
			return row(r)
		})
		if err != nil {
			return err
		}
	}
	return e.exec(ctx, "DROP TABLE "+name)
}

func (e *Engine) newTableName() string { return "rows" + strconv.FormatInt(e.tables.Add(1), 10) }

func (e *Engine) exec(ctx context.Context, statement string) error {
	_, err := e.conn.ExecContext(ctx, statement)
	return cleanError(err, statement)
}

func (e *Engine) fetch(ctx context.Context, query string, each func(plan.Row) error) error {
	return fetch(ctx, e.conn, query, each)
}

func fetch(ctx context.Context, conn *sql.Conn, query string, each func(plan.Row) error) error {
	rows, err := conn.QueryContext(ctx, query)
	if err != nil {
		return cleanError(err, query)
	}
	defer rows.Close()
	names, err := rows.Columns()
	row, cells := make(plan.Row, len(names)), make([]any, len(names))
	for i := range row {
		cells[i] = &row[i]
	}
	for err == nil && rows.Next() {
		if err = rows.Scan(cells...); err == nil {
			err = each(row)
		}
	}
	return errors.Join(err, cleanError(rows.Err(), query))
}

// cleanError keeps only the first line of a DuckDB error, because the rest is SQL or advice on DuckDB's settings.
// It replaces messages that would quote a value.
func cleanError(err error, query string) error {
	duckErr, ok := errors.AsType[*duckdb.Error](err)
	if !ok {
		return err
	}
	line, _, _ := strings.Cut(duckErr.Msg, "\n")
	switch {
	case duckErr.Type == duckdb.ErrorTypeOutOfMemory:
		return fmt.Errorf("%s: raise --memory, or give --temp-dir more room", line)
	case strings.Contains(line, "Invalid string encoding"): // this message quotes the value
		return errors.New("a Parquet file has text that is not UTF-8")
	case duckErr.Type == duckdb.ErrorTypeOutOfRange || strings.HasPrefix(line, "Conversion Error: Casting value"): // these quote it too
		return errors.New("a number is too large for its type")
	case duckErr.Type == duckdb.ErrorTypeConversion:
		return errors.New("a value does not fit its column's type: look for Parquet files that give one column different types")
	}
	return errors.New(source.CutAtQuote(line, query))
}
