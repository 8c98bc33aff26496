//go:build spark

package table_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/darkfork/darkfork/parity/table"
	"github.com/darkfork/darkfork/parity/table/internal/plan"
)

const (
	benchEvents = 500_000
	benchKeys   = 5_000
	benchRounds = 3
)

// benchJoin returns a join of a year of events. Each history is one file, with rowsByKey evenly spaced rows for
// each key.
func benchJoin(b *testing.B, histories, rowsByKey int) table.AsOf {
	const year = 365 * 24 * 3600
	a := table.AsOf{Events: table.Events{Source: table.Source{Time: "at", From: saveTable(b, "events", fmt.Sprintf(
		`SELECT i AS request, (hash(i) %% %d)::BIGINT AS id, TIMESTAMP '2026-01-01' + to_seconds(hash(i, 1) %% %d) AS "at" FROM range(%d) t(i)`, benchKeys, year, benchEvents))}}}
	for n := range histories {
		from := saveTable(b, "history", fmt.Sprintf(`SELECT i %% %d AS id, TIMESTAMP '2026-01-01' + to_seconds(i // %[1]d * %d + %d) AS "at",
			(hash(i, %[3]d) %% 1000)::INT AS score, hash(i) %% 100000 / 100 AS amount FROM range(%d) t(i)`, benchKeys, year/rowsByKey, n, benchKeys*rowsByKey))
		a.Histories = append(a.Histories, table.History{Name: fmt.Sprint("h", n), Source: table.Source{From: from, Time: "at"}, Key: []string{"id"}, Delay: "2h", TTL: "20d"})
	}
	return a
}

// medianSeconds runs the variants in turn, and returns the median time of each. An extra first round warms them
// up. All must fill the same number of rows in the first column.
func medianSeconds(b *testing.B, variants ...func(out string) (*table.Joined, error)) []float64 {
	seconds, filled := make([][]float64, len(variants)), map[int]bool{}
	for range 1 + benchRounds {
		for i, variant := range variants {
			started := time.Now()
			joined := must(variant(filepath.Join(b.TempDir(), "out.parquet")))
			seconds[i] = append(seconds[i], time.Since(started).Seconds())
			filled[joined.Columns[0].Filled] = true
			if joined.Rows != benchEvents || len(filled) > 1 || filled[0] {
				b.Fatalf("got %+v, after %v", joined, filled)
			}
		}
	}
	medians := make([]float64, len(variants))
	for i := range variants {
		medians[i] = slices.Sorted(slices.Values(seconds[i][1:]))[benchRounds/2]
	}
	return medians
}

func BenchmarkHistories(b *testing.B) {
	many := benchJoin(b, 20, 100)
	few := table.AsOf{Events: many.Events, Histories: many.Histories[:2]}
	for _, engine := range []string{"DuckDB", "Spark"} {
		b.Run(engine, func(b *testing.B) {
			o := options(b)
			if engine == "Spark" {
				o = onSpark(b, o)
			}
			s := medianSeconds(b, func(out string) (*table.Joined, error) { return table.Join(b.Context(), few, out, o) },
				func(out string) (*table.Joined, error) { return table.Join(b.Context(), many, out, o) })
			b.ReportMetric(s[0], "s/2")
			b.ReportMetric(s[1], "s/20")
			b.ReportMetric(s[1]/s[0]/10, "of-linear")
			if s[1] > 1.5*10*s[0] {
				b.Errorf("missed: 20 histories take %.1f s, over 1.5 times what is linear from %.1f s for 2", s[1], s[0])
			}
		})
	}
}

// rangeJoin is the baseline as-of join: it matches each event with all earlier rows of its key, and keeps the
// latest without a sort.
func rangeJoin(j plan.AsOfJoin) string {
	list := func(table string, columns []plan.Column) string {
		var ids []string
		for _, c := range columns {
			ids = append(ids, table+c.ID())
		}
		return strings.Join(ids, ", ")
	}
	return fmt.Sprintf("SELECT %s, latest.* FROM (SELECT %s, max_by(struct(%s), r.%s) AS latest FROM %s l LEFT JOIN %s r ON %s GROUP BY %[2]s) paired",
		list("", j.Kept), list("l.", j.Kept), list("r.", j.Added), j.Time.ID(), j.Left, j.Right, j.On())
}

func BenchmarkUnionAgainstRangeJoin(b *testing.B) {
	union := plan.Spark.AsOf
	defer func() { plan.Spark.AsOf = union }()
	for _, rowsByKey := range []int{12, 365} {
		b.Run(fmt.Sprint(rowsByKey, " rows a key"), func(b *testing.B) {
			a, o := benchJoin(b, 1, rowsByKey), onSpark(b, options(b))
			by := func(variant func(plan.AsOfJoin) string) func(string) (*table.Joined, error) {
				return func(out string) (*table.Joined, error) {
					plan.Spark.AsOf = variant
					return table.Join(b.Context(), a, out, o)
				}
			}
			s := medianSeconds(b, by(union), by(rangeJoin))
			b.ReportMetric(s[0], "s/union")
			b.ReportMetric(s[1], "s/range")
			b.ReportMetric(s[1]/s[0], "times")
			if rowsByKey == 365 && s[1] < 2*s[0] {
				b.Errorf("missed: the union takes %.1f s, over half of the range join's %.1f s", s[0], s[1])
			}
		})
	}
}
