package table

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync/atomic"
	"time"

	"github.com/darkfork/darkfork/parity/internal/phrase"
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
	// TypeOf reads what SQL's typeof gives.
	TypeOf(name string) value.Type
	// Progress returns how much of the running query is done, and how many rows of text are loaded.
	Progress() (done float64, loaded int64)
	// Close drops all temporary tables, however the work ended.
	Close() error
}

func (o Options) embedded() bool { return o.Engine == "" || o.Engine == "duckdb" }

func (o Options) openEngine(ctx context.Context) (engine, error) {
	if o.embedded() {
		return duck.Open(ctx, o.TempDir, o.Memory)
	}
	address, err := spark.ParseAddress(o.Engine, o.SparkToken)
	if err != nil {
		return nil, fmt.Errorf("engine: %w", err)
	}
	return spark.Open(ctx, address)
}

// checkEngine keeps a suite from waiting for an absent cluster once for each table.
func (o Options) checkEngine(ctx context.Context) error {
	if o.embedded() {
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

// within gives work a workspace, whose progress it reports under name.
func (r *run) within(ctx context.Context, name string, work func(*workspace) error) (err error) {
	e, err := r.openEngine(ctx)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, e.Close()) }()
	w := &workspace{run: r, engine: e, session: plan.NewSession(e)}
	defer w.watch(name)()
	return work(w)
}

func (w *workspace) begin(step string) { w.step.Store(&step) }

const (
	progressEvery = 250 * time.Millisecond
	reading       = "reading"
)

// watch reports progress until stop returns.
func (w *workspace) watch(name string) (stop func()) {
	if w.run.Progress == nil {
		return func() {}
	}
	w.begin("")
	stopped := make(chan struct{})
	go func() {
		for tick := time.Tick(progressEvery); ; {
			select {
			case <-stopped:
				return
			case <-tick:
				p := Progress{Table: name, Step: *w.step.Load()}
				p.Done, p.Rows = w.engine.Progress()
				if p.Step != reading {
					p.Rows = 0
				} else if w.run.embedded() { // it loads on connections of their own
					p.Done = -1
				}
				w.run.Progress(p)
			}
		}
	}()
	return func() { stopped <- struct{}{} }
}

// A first line of other names may be a row, and personal.
var plainNames = regexp.MustCompile(`^(?:(?:[a-z_][a-z_ ]*\d?,)+|(?:[A-Z_]+\d?,)+)$`)

const listedColumns = 30

// findIn returns the named column, or an error that says which there are.
func (w *workspace) findIn(t *source.Table, location, name string) (value.Column, error) {
	if i := t.Find(name); i >= 0 {
		return t.Columns[i], nil
	}
	var names []string
	for _, c := range t.Columns[:min(len(t.Columns), listedColumns)] {
		names = append(names, c.Name)
	}
	has := "it has " + phrase.Inert(w.run.redactText(strings.Join(names, ", ")))
	switch {
	case names == nil:
		has = "it is empty"
	case !t.Derived && t.Columns[len(names)-1].Origin == value.CSV && !plainNames.MatchString(strings.Join(names, ",")+","):
		has = "its first line must be the header, and is not shown in case it is a row"
	case len(t.Columns) > listedColumns:
		has += " and more"
	}
	return value.Column{}, fmt.Errorf("%s has no column %q: %s", location, name, has)
}
