package table

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync/atomic"
	"time"

	"github.com/darkfork/darkfork/internal/body/leaf"
	"github.com/darkfork/darkfork/internal/phrase"
	"github.com/darkfork/darkfork/parity/table/internal/duck"
	"github.com/darkfork/darkfork/parity/table/internal/plan"
	"github.com/darkfork/darkfork/parity/table/internal/source"
	"github.com/darkfork/darkfork/parity/table/internal/spark"
	"github.com/darkfork/darkfork/parity/table/internal/value"
)

// An engine reads tables, and runs plans on them.
type engine interface {
	plan.Engine
	// Read may be called for several sources at once.
	Read(context.Context, source.Spec) (*source.Table, error)
	Write(ctx context.Context, query string, names []string, format source.Format, location string) error
	// TypeOf returns the type for a name that SQL's typeof returned.
	TypeOf(name string) value.Type
	// Progress returns how much of the running query is done, and how many rows of text are loaded.
	Progress() (done float64, loaded int64)
	// Close drops all temporary tables, however the work ended.
	Close() error
}

func (o Options) usesDuckDB() bool { return o.Engine == "" || o.Engine == "duckdb" }

func (o Options) openEngine(ctx context.Context) (engine, error) {
	if o.usesDuckDB() {
		return duck.Open(ctx, o.TempDir, o.Memory)
	}
	address, err := spark.ParseAddress(o.Engine, o.SparkToken)
	if err != nil {
		return nil, fmt.Errorf("engine: %w", err)
	}
	return spark.Open(ctx, address)
}

// checkEngine fails early if the cluster cannot be reached, so that a suite does not wait for it once for each
// table.
func (o Options) checkEngine(ctx context.Context) error {
	if o.usesDuckDB() {
		return nil
	}
	e, err := o.openEngine(ctx)
	if err != nil {
		return err
	}
	return e.Close()
}

// A workspace is an engine that is open for one table, or for one join.
type workspace struct {
	run     *run
	engine  engine
	session *plan.Session
	step    atomic.Pointer[string]
}

// withWorkspace opens an engine, calls work with it, and closes it. Progress is reported under name.
func (r *run) withWorkspace(ctx context.Context, name string, work func(*workspace) error) (err error) {
	e, err := r.openEngine(ctx)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, e.Close()) }()
	w := &workspace{run: r, engine: e, session: plan.NewSession(e)}
	defer w.reportProgress(name)()
	return work(w)
}

// withTimeout runs work with a timeout, or with the default if that is zero. If the timeout or a cancellation ends
// the work, the error says so.
func withTimeout(ctx context.Context, timeout time.Duration, work func(context.Context) error) error {
	timeout = cmp.Or(timeout, defaultTimeout)
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	switch err := work(limited); {
	case err != nil && ctx.Err() != nil:
		return fmt.Errorf("stopped: %w", context.Cause(ctx))
	case err != nil && limited.Err() != nil:
		return fmt.Errorf("it did not end within %s: raise the timeout", timeout)
	default:
		return err
	}
}

// setStep names the step that progress reports show.
func (w *workspace) setStep(step string) { w.step.Store(&step) }

const (
	progressEvery = 250 * time.Millisecond
	stepReading   = "reading"
)

// reportProgress calls Options.Progress periodically, until stop returns.
func (w *workspace) reportProgress(name string) (stop func()) {
	if w.run.Progress == nil {
		return func() {}
	}
	w.setStep("")
	stopped := make(chan struct{})
	go func() {
		for tick := time.Tick(progressEvery); ; {
			select {
			case <-stopped:
				return
			case <-tick:
				p := Progress{Table: name, Step: *w.step.Load()}
				p.Done, p.Rows = w.engine.Progress()
				if p.Step != stepReading {
					p.Rows = 0
				} else if w.run.usesDuckDB() { // DuckDB loads on other connections, whose progress is not known
					p.Done = -1
				}
				w.run.Progress(p)
			}
		}
	}()
	return func() { stopped <- struct{}{} }
}

const maxListedColumns = 30

// findColumn returns the named column, or an error that lists the table's columns.
func (w *workspace) findColumn(t *source.Table, location, name string) (value.Column, error) {
	if i := t.Find(name); i >= 0 {
		return t.Columns[i], nil
	}
	return value.Column{}, fmt.Errorf("%s has no column %q: %s", location, name, w.run.listColumns(t))
}

// looksLikeHeader matches a list of ordinary column names.
var looksLikeHeader = regexp.MustCompile(`^(?:(?:[a-z_][a-z_ ]*\d?,)+|(?:[A-Z_]+\d?,)+)$`)

// listColumns says which columns t has. The first line of a CSV file may be a row. So it counts as a header only if
// it looks like one and most of its names have a known word. Otherwise only those made of known words are listed.
func (r *run) listColumns(t *source.Table) string {
	var names, harmless []string
	known := 0
	for _, c := range t.Columns[:min(len(t.Columns), maxListedColumns)] {
		names = append(names, c.Name)
		key := leaf.ParseKey(c.Name)
		if key.Plain || len(c.Name) == 1 {
			harmless = append(harmless, c.Name)
		}
		if key.Style == leaf.Known {
			known++
		}
	}
	if names == nil {
		return "it is empty"
	}
	isHeader := t.Derived || t.Columns[0].Origin != value.CSV || len(harmless) == len(names) ||
		2*known > len(names) && looksLikeHeader.MatchString(strings.Join(names, ",")+",")
	list := strings.Join(names, ", ")
	switch {
	case r.Reveal:
	case isHeader:
		list = r.Redactor.Text(list)
	case harmless == nil:
		return "its first line must be the header, and is not shown without --reveal in case it is a row"
	default:
		return fmt.Sprintf("it has %s and %d more, not shown without --reveal in case the first line is a row",
			phrase.Inert(strings.Join(harmless, ", ")), len(t.Columns)-len(harmless))
	}
	if len(t.Columns) > maxListedColumns {
		list += " and more"
	}
	return "it has " + phrase.Inert(list)
}
