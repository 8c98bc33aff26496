//go:build spark

package table_test

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/darkfork/darkfork/parity/table"
	"github.com/darkfork/darkfork/parity/table/internal/plan"
	"github.com/darkfork/darkfork/parity/table/internal/spark"
)

// onSpark makes o run on the server at SPARK_CONNECT_URL, which must see this machine's files.
// With -short it skips the test, which leaves the smoke set: see TestSparkSmoke.
func onSpark(t testing.TB, o table.Options) table.Options {
	if testing.Short() {
		t.Skip("not in the smoke set")
	}
	return onSparkEvenIfShort(t, o)
}

func onSparkEvenIfShort(t testing.TB, o table.Options) table.Options {
	o.Engine, o.SparkToken = os.Getenv("SPARK_CONNECT_URL"), os.Getenv("SPARK_CONNECT_TOKEN")
	if o.Engine == "" {
		t.Fatal("set SPARK_CONNECT_URL to sc://host:port")
	}
	return o
}

// TestSparkSmoke runs a few of the cases of the other tests, which together touch each part of the engine.
func TestSparkSmoke(t *testing.T) {
	if !testing.Short() {
		t.Skip("without -short, the other tests run these cases")
	}
	for name, test := range map[string]func(*testing.T, table.Options){
		"a diff of CSV":          caseNamed(t, diffCases, "one matches, one differs and one is missing").check,
		"Parquet and JSON lines": caseNamed(t, diffCases, "nested values").check,
		"partitioned folders":    caseNamed(t, formatCases, "partitions of Parquet").checkOnSpark,
		"an error":               caseNamed(t, readerCases, "a short row").checkOnSpark,
		"an as-of join":          caseNamed(t, joinCases, "a row at midnight is of the batch that begins then").check,
		"a written result":       testWrittenCSVHasNoFormulas,
		"a stream":               func(t *testing.T, o table.Options) { streamAgreesWithBruteForce(t, newRand(0), o) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, onSparkEvenIfShort(t, options(t)))
		})
	}
}

// caseNamed fails the test if no case has the name, so that renaming one cannot shrink the smoke set.
func caseNamed[C interface{ name() string }](t *testing.T, cases []C, name string) C {
	t.Helper()
	i := slices.IndexFunc(cases, func(c C) bool { return c.name() == name })
	if i < 0 {
		t.Fatalf("no case is named %q", name)
	}
	return cases[i]
}

func (c diffCase) name() string   { return c.why }
func (c formatCase) name() string { return c.why }
func (c joinCase) name() string   { return c.why }

func TestSparkDiffCases(t *testing.T) {
	for _, c := range diffCases {
		t.Run(c.why, func(t *testing.T) {
			t.Parallel()
			c.check(t, onSpark(t, options(t)))
		})
	}
}

// sparkErrors overrides, by name, the result of the cases that Spark reads differently.
var sparkErrors = map[string]string{
	"a spreadsheet's hint":         "error: Spark cannot read past its sep= line",
	"UTF-16":                       "error: a.csv is not UTF-8",
	"zstd, with no name to tell":   "error: part-0: this is not Parquet, CSV or JSON lines",
	"a short row":                  "error: a.csv: a row has more or fewer cells than the header",
	"a long row":                   "error: a.csv: a row has more or fewer cells than the header",
	"a quote that is never closed": "error: a.csv: a quote is never closed",
	"another encoding":             "error: a.csv is not UTF-8",
	"gzip that is cut":             "error: a.csv.gz",
	"a line that is not JSON":      "error: a.jsonl: a line is not one JSON object",
	"two objects on a line":        "error: a.jsonl: a line is not one JSON object",
	"an array":                     "error: a.json: a line is not one JSON object",
	"a key twice":                  "error: has a key twice",
	"an empty Parquet file":        "error: a.parquet",

	"parts whose types cannot be joined exactly": "error: merging",
	"nor of 32 bits":      "error: merging",
	"nor of two scales":   "error: merging",
	"nor a list and text": "error: merging",
}

func (c formatCase) checkOnSpark(t *testing.T, o table.Options) {
	c.want = cmp.Or(sparkErrors[c.why], c.want)
	c.check(t, c.save(t), o)
}

func TestSparkReadsATableSavedAnotherWay(t *testing.T) {
	for _, c := range append(formatCases, readerCases...) {
		t.Run(c.why, func(t *testing.T) {
			t.Parallel()
			c.checkOnSpark(t, onSpark(t, options(t)))
		})
	}
}

func TestSparkSaysWhatEachToleranceForgave(t *testing.T) {
	t.Parallel()
	testWhatEachToleranceForgave(t, onSpark(t, options(t)))
	testStreamPrefersAnExactMatch(t, onSpark(t, options(t)))
}

func TestSparkJoinCases(t *testing.T) {
	for _, c := range joinCases {
		t.Run(c.why, func(t *testing.T) {
			t.Parallel()
			c.check(t, onSpark(t, options(t)))
		})
	}
}

func TestSparkAgreesWithBruteForce(t *testing.T) {
	for name, property := range map[string]func(*testing.T, *rand.Rand, table.Options){
		"tables": diffAgreesWithBruteForce, "streams": streamAgreesWithBruteForce, "joins": joinAgreesWithBruteForce,
	} {
		t.Run(name, func(t *testing.T) {
			eachSeed(t, 4, func(t *testing.T, r *rand.Rand) { property(t, r, onSpark(t, options(t))) })
		})
	}
}

func TestSparkDoesAsDuckDBDoes(t *testing.T) {
	for name, test := range map[string]func(*testing.T, table.Options){
		"a deep plan": testDeepPlan, "written": testWrittenResult, "formulas": testWrittenCSVHasNoFormulas, "nodes": testNodesAreRedacted,
		"typed cells": testTypedCells,
		"a sample": func(t *testing.T, o table.Options) {
			r := rand.New(rand.NewPCG(1, 1))
			prod, test := randomPair(r)
			o.Sample, o.Rows = "30%", filepath.Join(t.TempDir(), "rows.jsonl")
			if got := randomDiff(t, r, prod, test, o); got.Keys == 0 || got.Keys > len(prod)/2 {
				t.Error(got.Reason)
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, onSpark(t, options(t)))
		})
	}
}

func TestSparkJoinsByUnionAndWindow(t *testing.T) {
	script := explainJoin(t, manyHistories(t, 1), table.View{SQL: true}, onSpark(t, options(t)))
	if !strings.Contains(script, "UNION ALL") || !strings.Contains(script, "last(known, true) OVER") || strings.Contains(script, ">=") {
		t.Error(script)
	}
}

func TestWhatSparkRefuses(t *testing.T) {
	o, good := onSpark(t, options(t)), saveTable(t, "good", "id\n1\n")
	for location, want := range map[string]string{
		saveTable(t, "a", "SELECT 1 AS id, TIMESTAMP_NS '2026-01-01' AS v"): "a.parquet: Spark cannot read the Parquet type INT64 (TIMESTAMP(NANOS",
		saveTable(t, "_a", "id\n1\n"):                                       "Spark passes over a name that starts with . or _",
		saveTable(t, "a", "id\n1\n\n2\n"):                                   "Spark would skip its empty lines",
		saveTable(t, "a", "id,v\n1,\"mara@example.com\"x\n"):                "a.csv: it may be damaged or malformed",
		"s3://bucket/orders":                                                "the cluster cannot read s3://bucket/orders: ",
		"/no/such/table":                                                    "/no/such/table does not exist on the cluster",
	} {
		got := outcome(diffSaved(t, table.Table{Prod: good, Test: location}, o))
		expect(t, got, "error: "+want)
		if strings.Contains(got, "mara@") || strings.Contains(got, "\n") {
			t.Errorf("it says too much: %s", got)
		}
	}
	if o.SparkToken != "" {
		o.SparkToken = "wrong"
		expect(t, outcome(diffSaved(t, table.Table{Prod: good, Test: good}, o)), "error: refuses the token")
	}
	existing := filepath.Dir(save(t, t.TempDir(), "out.csv/mine", "x"))
	if _, err := table.Join(t.Context(), manyHistories(t, 1), existing, onSpark(t, o)); !strings.Contains(fmt.Sprint(err), "it exists") || len(must(os.ReadDir(existing))) != 1 {
		t.Errorf("got %v", err)
	}
}

func TestSparkReadsAFileAnewAfterARunThatWasKilled(t *testing.T) {
	o, file := onSpark(t, options(t)), saveTable(t, "a", "SELECT 1 AS v")
	read := func() (e *spark.Engine, v string) {
		e = must(spark.Open(t.Context(), must(spark.ParseAddress(o.Engine, o.SparkToken))))
		kept := must(e.Store(t.Context(), "kept", "SELECT v FROM parquet.`"+file+"`"))
		must(0, e.Query(t.Context(), "SELECT v FROM "+kept, false, func(r plan.Row) error { v = r[0].String; return nil }))
		return e, v
	}
	killed, _ := read()
	defer killed.Close()
	save(t, filepath.Dir(file), filepath.Base(file), "SELECT 2 AS v")
	e, v := read()
	must(0, e.Close())
	if v != "2" {
		t.Errorf("got %s", v)
	}
}

// sparkResources counts the cached tables and the running jobs of the server whose web UI is at SPARK_UI_URL.
func sparkResources(t *testing.T) (tables, jobs int) {
	list := func(path string) (entries []struct{ ID any }) {
		must(0, json.Unmarshal(getSparkUI(t, "/api/v1/applications"+path), &entries))
		return entries
	}
	app := fmt.Sprint("/", list("")[0].ID)
	return len(list(app + "/storage/rdd")), len(list(app + "/jobs?status=running"))
}

func TestSparkIsLeftWithNothingOnAnyExit(t *testing.T) {
	o := onSpark(t, options(t))
	small := saveTable(t, "small", "id\n1\n")
	huge := hugeTable(t)
	for why, c := range map[string]struct {
		spec table.Table
		want string
	}{
		"a verdict": {table.Table{Test: saveTable(t, "other", "id\n2\n")}, "fail prod=1 test=1"},
		"an error":  {table.Table{Test: saveTable(t, "bad", "id,v\n1\n")}, "error: fewer cells"},
		"a timeout": {table.Table{Test: huge, Where: "id > 0", Timeout: 10 * time.Second}, "inconclusive"},
		"a stop":    {table.Table{Test: huge, Where: "id > 0"}, "error: stopped"},
	} {
		ctx, stop := context.WithCancel(t.Context())
		o.Progress = func(table.Progress) {
			if tables, jobs := sparkResources(t); why == "a stop" && tables > 0 && jobs > 0 {
				stop()
			}
		}
		c.spec.Prod, c.spec.Key = small, []string{"id"}
		if r, err := table.Diff(ctx, c.spec, o); err != nil {
			expect(t, "error: "+err.Error(), c.want)
		} else {
			expect(t, outcome(r.Tables[0], nil), c.want)
		}
		stop()
		for tick, giveUp := time.Tick(100*time.Millisecond), time.After(time.Minute); ; {
			tables, jobs := sparkResources(t)
			if tables+jobs == 0 {
				break
			}
			select {
			case <-tick:
			case <-giveUp:
				t.Fatalf("%s left %d tables and %d jobs", why, tables, jobs)
			}
		}
	}
}

func getSparkUI(t *testing.T, path string) []byte {
	response, err := http.Get(os.Getenv("SPARK_UI_URL") + path)
	if err != nil {
		t.Fatal("set SPARK_UI_URL to the server's page: ", err)
	}
	defer response.Body.Close()
	return must(io.ReadAll(response.Body))
}
