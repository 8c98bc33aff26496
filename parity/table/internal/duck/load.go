package duck

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"

	"github.com/duckdb/duckdb-go/v2"

	"github.com/darkfork/darkfork/parity/table/internal/plan"
	"github.com/darkfork/darkfork/parity/table/internal/source"
)

// Read opens a source. Parquet is queried in place, and anything else is loaded into a table as text. Read is safe
// for concurrent use.
func (e *Engine) Read(ctx context.Context, spec source.Spec) (t *source.Table, err error) {
	conn, err := e.db.Conn(ctx)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	l := loader{ctx: ctx, engine: e, conn: conn, table: e.newTableName()}
	p := parquetFiles{dir: e.dir}
	if source.InPostgres(spec.Location) {
		t, err = source.ReadPostgres(ctx, spec, l.add)
	} else {
		t, err = source.ReadFiles(ctx, spec, l.add, p.add)
	}
	if err := errors.Join(err, l.flush()); err != nil {
		return nil, err
	}
	if len(p.files) > 0 {
		return p.open(ctx, conn, spec.Location)
	}
	if err := l.widen(max(len(t.Columns), 1)); err != nil {
		return nil, err
	}
	t.SetScan(spec.Location, "SELECT * FROM "+l.table)
	return t, nil
}

// A loader fills a table whose columns are all text. It adds columns as wider rows arrive.
type loader struct {
	ctx      context.Context
	engine   *Engine
	conn     *sql.Conn
	table    string
	width    int
	appender *duckdb.Appender
	values   []driver.Value
	rows     int
}

// progressRows is how many rows are loaded between updates of the progress and checks of the context.
const progressRows = 4096

func (l *loader) add(cells []any) (err error) {
	if err := l.widen(max(len(cells), 1)); err != nil {
		return err
	}
	if l.appender == nil {
		err = l.conn.Raw(func(conn any) (err error) {
			l.appender, err = duckdb.NewAppenderFromConn(conn.(driver.Conn), "", l.table)
			return err
		})
	}
	l.rows++
	if l.rows%progressRows == 0 {
		l.engine.loaded.Add(progressRows)
		err = errors.Join(err, l.ctx.Err())
	}
	if err != nil {
		return err
	}
	for i, cell := range cells {
		l.values[i] = cell
	}
	return cleanError(l.appender.AppendRow(l.values...), "")
}

func (l *loader) widen(width int) error {
	if width <= l.width {
		return nil
	}
	if err := l.flush(); err != nil {
		return err
	}
	column := func(i int) string { return plan.NewColumn("c", i, "").ID() + " VARCHAR" }
	var statements string
	if l.width == 0 {
		for l.width = 1; l.width < width; l.width++ {
			statements += ", " + column(l.width)
		}
		statements = fmt.Sprintf("CREATE TABLE %s (%s%s)", l.table, column(0), statements)
	}
	for ; l.width < width; l.width++ {
		statements += fmt.Sprintf("ALTER TABLE %s ADD COLUMN %s;", l.table, column(l.width))
	}
	l.values = make([]driver.Value, width)
	_, err := l.conn.ExecContext(l.ctx, statements)
	return cleanError(err, "")
}

func (l *loader) flush() error {
	if l.appender == nil {
		return nil
	}
	defer func() { l.appender = nil }()
	return cleanError(l.appender.Close(), "")
}
