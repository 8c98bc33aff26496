// Package spark runs plans on a cluster, through Spark Connect. The cluster reads the
// sources by itself, and only the results of queries come back.
package spark

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/darkfork/darkfork/parity/table/internal/plan"
	"github.com/darkfork/darkfork/parity/table/internal/source"
)

const (
	connectTimeout = 20 * time.Second
	closeTimeout   = 30 * time.Second
	minVersion     = 4
)

// settings are applied to every session, whatever the cluster's defaults are.
var settings = map[string]string{
	// These change results.
	"spark.sql.session.timeZone":                 "UTC",
	"spark.sql.timestampType":                    "TIMESTAMP_LTZ",
	"spark.sql.ansi.enabled":                     "true", // an overflow is an error, and not null
	"spark.sql.caseSensitive":                    "false",
	"spark.sql.variable.substitute":              "false",
	"spark.sql.parser.escapedStringLiterals":     "false",
	"spark.sql.files.ignoreCorruptFiles":         "false",
	"spark.sql.files.ignoreMissingFiles":         "false",
	"spark.sql.csv.parser.columnPruning.enabled": "false", // it would hide a row with too few cells
	"spark.sql.legacy.parquet.nanosAsLong":       "false",
	"spark.sql.parquet.binaryAsString":           "false",
	"spark.sql.parquet.outputTimestampType":      "TIMESTAMP_MICROS", // INT96 says nothing of a zone

	// These are for speed. Without them, each query on a temporary table takes 200 tasks, and Spark parses and
	// prints the whole plan beneath it again.
	"spark.sql.optimizer.canChangeCachedPlanOutputPartitioning": "true",
	"spark.sql.legacy.storeAnalyzedPlanForView":                 "true",
	"spark.sql.ui.explainMode":                                  "simple",
	"spark.sql.maxPlanStringLength":                             "100000",
}

// An Engine is one session on a cluster.
type Engine struct {
	*client
	views atomic.Int64  // how many have been named
	done  atomic.Uint64 // the running query's progress, as the bits of a float64

	mu     sync.Mutex
	cached []string
}

// Open starts a session. It fails if the cluster does not answer, or runs too old a version of Spark.
func Open(ctx context.Context, a Address) (*Engine, error) {
	c, err := dial(a)
	if err != nil {
		return nil, err
	}
	limited, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	err = c.call(limited, "AnalyzePlan", fields{"sparkVersion": fields{}}, func(r reply) error {
		version := r.get("spark_version", "version").String()
		if major, _ := strconv.Atoi(strings.Split(version, ".")[0]); major < minVersion {
			return fmt.Errorf("the cluster at %s runs Spark %s, and darkfork-tables needs %d or later", a.Host, version, minVersion)
		}
		return nil
	})
	if err == nil {
		err = c.configure(limited, settings)
	}
	if errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
		err = fmt.Errorf("cannot reach Spark Connect at %s: no answer within %s", a.Host, connectTimeout)
	}
	if err != nil {
		return nil, errors.Join(err, c.conn.Close())
	}
	return &Engine{client: c}, nil
}

func (c *client) configure(ctx context.Context, settings map[string]string) error {
	var pairs []fields
	for key, value := range settings {
		pairs = append(pairs, fields{"key": key, "value": value})
	}
	return c.call(ctx, "Config", fields{"operation": fields{"set": fields{"pairs": pairs}}}, nil)
}

// Close drops the temporary tables, and ends the session.
func (e *Engine) Close() (err error) {
	ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()
	for i := len(e.cached) - 1; i >= 0 && err == nil; i-- {
		err = e.executePlan(ctx, fields{"plan": fields{"root": sqlRelation("DROP VIEW IF EXISTS " + e.cached[i])}}, nil)
	}
	_ = e.call(ctx, "ReleaseSession", nil, nil) // best effort: the session holds nothing now, and would expire
	if err != nil {
		err = fmt.Errorf("temporary tables may be left in session %s: %w", e.session, err)
	}
	return errors.Join(err, e.conn.Close())
}

// Progress returns the share of the running query's tasks that are done, as far as they are known.
func (e *Engine) Progress() (done float64, loaded int64) {
	return math.Float64frombits(e.done.Load()), 0
}

// Dialect implements plan.Engine.
func (*Engine) Dialect() *plan.Dialect { return plan.Spark }

// Store implements plan.Engine. All sessions share one cache, which looks a table up by its query and drops it by
// its name. So both include the session's id: a run never gets another run's cached rows, and never loses its
// tables when another run ends.
func (e *Engine) Store(ctx context.Context, name, query string) (string, error) {
	name = e.withSessionID(name)
	e.mu.Lock()
	e.cached = append(e.cached, name)
	e.mu.Unlock()
	return name, e.Query(ctx, plan.Spark.Store(name, "SELECT * FROM ("+query+") stored WHERE '"+name+"' <> ''"), false, nil)
}

func (e *Engine) withSessionID(name string) string { return name + "_darkfork_" + e.session[:8] }

func (e *Engine) newName() string { return "source" + strconv.FormatInt(e.views.Add(1), 10) }

// createView registers a relation as a view, and returns its name. That keeps the relation's paths, options and
// column names out of SQL.
func (e *Engine) createView(ctx context.Context, relation fields) (string, error) {
	name := e.withSessionID(e.newName())
	return name, e.execute(ctx, fields{"command": fields{"createDataframeView": fields{"input": relation, "name": name}}}, nil)
}

// load caches a query's rows, so that text is parsed once and all checks see the same rows.
func (e *Engine) load(ctx context.Context, query string) (string, error) {
	return e.Store(ctx, e.newName(), query)
}

// Read opens a source. It is safe for concurrent use.
func (e *Engine) Read(ctx context.Context, spec source.Spec) (*source.Table, error) {
	if source.InPostgres(spec.Location) {
		return e.readPostgres(ctx, spec)
	}
	return e.readFiles(ctx, spec)
}
