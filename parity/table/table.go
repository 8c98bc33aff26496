// Package table judges migrated tables: a new pipeline's (test) against the reference ones (prod).
//
// Rows are matched by key, and a table's delta is 1 − matching keys / distinct keys. A table is Parquet, CSV or
// JSON lines, local or in S3, or a table in PostgreSQL, or the result of a point-in-time join. The queries run on
// Spark or on embedded DuckDB, for which this package needs cgo. Package report renders the results.
package table

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"math/big"
	"slices"
	"strings"

	"github.com/darkfork/darkfork/internal/share"
	"github.com/darkfork/darkfork/parity"
	"github.com/darkfork/darkfork/redact"
)

// Options are the settings of one run. The zero value works.
type Options struct {
	// Only names the tables or jobs to run. Empty means all.
	Only []string
	// Sample is the share of keys to compare, such as "1%". Keys are chosen by hash, so both sides and all runs
	// take the same ones. Empty means all.
	Sample string
	// Rows is a file, local or in S3, to which every differing row is written: as CSV if its name ends with .csv,
	// and otherwise as JSON lines.
	Rows string
	// Redactor redacts every value that is shown. If nil, a redactor with a random key is used.
	Redactor *redact.Redactor
	// Reveal shows the real values, in the result, in Rows and in a node's rows. They are then personal data.
	Reveal bool

	// AsOf returns the join that a location asof:NAME stands for. If nil, such a location is an error.
	AsOf func(name string) (AsOf, error)

	// Engine is sc://HOST:PORT for Spark Connect. The cluster must be able to read all locations itself. Empty, or
	// "duckdb", means the embedded engine.
	Engine string
	// SparkToken, unless empty, is sent to the cluster as a bearer token. It turns on TLS, unless the host is
	// loopback.
	SparkToken string
	// Memory is DuckDB's memory limit in bytes, beyond which it spills to disk. Zero means 80% of the machine's.
	Memory int64
	// TempDir is where private folders are created for spilled data, for copies of Parquet files from S3, and for
	// jobs' output. Empty means the system's temporary folder.
	TempDir string
	// ProdPassword and TestPassword are for PostgreSQL. If empty, PGPASSWORD or ~/.pgpass is used.
	ProdPassword, TestPassword string

	// Budget is how many jobs RunJobs may run. Zero means all.
	Budget int
	// Keep leaves the output and logs of a job that does not pass in TempDir. They are not redacted.
	Keep bool

	// Progress, unless nil, is called a few times a second, by one goroutine at a time.
	Progress func(Progress)
	// Logger gets a line for each job's command, and Explain's warnings. If nil, nothing is logged.
	Logger *slog.Logger
	// Terminal, unless nil, gets the lines of jobs' logs that the result hides. Only what is found to be personal is
	// taken out of them, so they must not be stored.
	Terminal *slog.Logger
}

// Progress reports how far the current step of a table has come.
type Progress struct {
	Table, Step string
	Done        float64 // from 0 to 1, or negative if that is not known
	Rows        int64   // loaded so far, while CSV, JSON lines or PostgreSQL is read
}

// Diff judges one table. If a side cannot be read, or does not exist, that is an error.
func Diff(ctx context.Context, t Table, o Options) (*parity.Tables, error) {
	t.Name = cmp.Or(t.Name, nameOf(t.Prod))
	if err := cmp.Or(t.validateStandalone(), o.checkRowsPath(t)); err != nil {
		return nil, err
	}
	return withRun(ctx, o, func(r *run) error {
		result, err := r.judgeTable(ctx, t, false)
		r.result.Tables = append(r.result.Tables, result)
		return err
	})
}

// validateStandalone is Validate for a table outside a suite, which must give both its locations.
func (t Table) validateStandalone() error {
	if t.Prod == "" || t.Test == "" {
		return errors.New("name both tables: prod and test")
	}
	return t.Validate()
}

// Run judges a suite's tables, one after another. A table that is missing on the test side fails. A table that
// cannot be read has its Error set, and does not stop the others.
func Run(ctx context.Context, s Suite, o Options) (*parity.Tables, error) {
	tables, err := s.tables()
	if err != nil {
		return nil, err
	}
	for _, t := range tables {
		if err := o.checkRowsPath(t); err != nil {
			return nil, err
		}
	}
	return withRun(ctx, o, func(r *run) error {
		if tables, err = selectOnly(r, tables, func(t Table) string { return t.Name }); err != nil {
			return err
		}
		if err := o.checkEngine(ctx); err != nil {
			return err
		}
		for i := 0; i < len(tables) && ctx.Err() == nil; i++ {
			result, _ := r.judgeTable(ctx, tables[i], true) // the error is in the result
			r.result.Tables = append(r.result.Tables, result)
		}
		return nil
	})
}

// A run holds the state that the tables of one call share.
type run struct {
	Options
	sample *big.Rat  // nil for all keys
	rows   *rowsFile // nil unless Options.Rows is set
	result parity.Tables
}

func newRun(o Options) (r *run, err error) {
	r = &run{Options: o, result: parity.Tables{V: 1, Revealed: o.Reveal, Tables: []parity.Table{}}}
	r.Logger = cmp.Or(o.Logger, slog.New(slog.DiscardHandler))
	if r.Redactor == nil {
		r.Redactor, err = redact.New(redact.Options{Key: []byte(rand.Text())})
		if err != nil {
			return nil, err
		}
	}
	if o.Sample != "" {
		sample, err := share.Parse(o.Sample)
		if err != nil || sample.Sign() == 0 {
			return nil, fmt.Errorf("sample: %w", cmp.Or(err, errors.New("it must be above 0%")))
		}
		if !sample.IsInt() {
			r.sample = sample
			r.result.Partial = true
			r.result.Sample, _ = sample.Float64()
		}
	}
	return r, nil
}

// withRun calls work with a new run, and returns the run's result with its verdict set.
func withRun(ctx context.Context, o Options, work func(*run) error) (*parity.Tables, error) {
	r, err := newRun(o)
	if err != nil {
		return nil, err
	}
	err = r.withRowsFile(ctx, func() error {
		if err := work(r); ctx.Err() == nil {
			return err
		}
		return fmt.Errorf("stopped: %w", context.Cause(ctx))
	})
	if err != nil {
		return nil, err
	}
	setRunVerdict(&r.result)
	return &r.result, nil
}

// selectOnly returns the items that Options.Only names, or all if it is empty. It records the rest as skipped.
func selectOnly[T any](r *run, all []T, name func(T) string) (chosen []T, err error) {
	var names []string
	for _, item := range all {
		names = append(names, name(item))
		if len(r.Only) == 0 || slices.Contains(r.Only, name(item)) {
			chosen = append(chosen, item)
		} else {
			r.recordSkipped(name(item), "not chosen")
		}
	}
	for _, wanted := range r.Only {
		if !slices.Contains(names, wanted) {
			return nil, fmt.Errorf("only: the suite has no %q: it has %s", wanted, strings.Join(names, ", "))
		}
	}
	return chosen, nil
}

func (r *run) recordSkipped(name, reason string) {
	r.result.Partial = true
	r.result.Skipped = append(r.result.Skipped, parity.Skipped{Name: name, Reason: reason})
}
