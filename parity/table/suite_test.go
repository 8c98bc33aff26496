package table_test

import (
	"context"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/darkfork/darkfork/parity"
	"github.com/darkfork/darkfork/parity/table"
)

// suiteOf returns a suite with a table for each name. Each of contents is prod's CSV and then test's. Empty means
// no file.
func suiteOf(t *testing.T, names []string, contents ...[2]string) table.Suite {
	dir := t.TempDir()
	s := table.Suite{Prod: dir + "/old/{{table}}.csv", Test: dir + "/new/{{table}}.csv"}
	for i, name := range names {
		for side, folder := range []string{"old/", "new/"} {
			if contents[i][side] != "" {
				save(t, dir, folder+name+".csv", contents[i][side])
			}
		}
		s.Tables = append(s.Tables, table.Table{Name: name, Key: []string{"id"}})
	}
	return s
}

func checksOf(r parity.Table) string {
	var checks []string
	for _, c := range r.Checks {
		checks = append(checks, c.Name+":"+string(c.Verdict))
	}
	return strings.Join(checks, " ")
}

func TestOneTableDoesNotStopTheRest(t *testing.T) {
	t.Parallel()
	const rows = "id,v,at\n1,a,1\n2,b,2\n"
	s := suiteOf(t, []string{"hung", "broken", "lost", "twice", "short", "good"},
		[2]string{rows, ""}, [2]string{rows, rows + "3\n"}, [2]string{rows, ""}, [2]string{rows, rows + "2,b,2\n"},
		[2]string{rows, "id,v,at\n1,a,1\n"}, [2]string{rows, "id,v,at\n1,a,8\n2,b,9\n"})
	silent := must(net.Listen("tcp", "127.0.0.1:0"))
	defer silent.Close()
	s.Exclude = []string{"at"}
	s.Tables[0].Timeout = 200 * time.Millisecond
	s.Tables[0].Test = fmt.Sprintf("postgres://qa@%s/shop/hung", silent.Addr())

	o := options(t)
	o.Redactor = redactorThatOpens("id")
	r := must(table.Run(t.Context(), s, o))
	var got []string
	for _, table := range r.Tables {
		got = append(got, fmt.Sprintf("%s %s, error %t: %s", table.Name, table.Verdict, table.Error != "", checksOf(table)))
	}
	want := []string{
		"hung inconclusive, error false: exists:inconclusive",
		"broken inconclusive, error true: ",
		"lost fail, error false: exists:fail",
		"twice fail, error false: exists:pass schema:pass duplicates:fail",
		"short fail, error false: exists:pass schema:pass duplicates:pass counts:fail content:fail",
		"good pass, error false: exists:pass schema:pass duplicates:pass counts:pass content:pass",
	}
	if d := cmp.Diff(want, got); d != "" || r.Reason != "3 of 6 tables fail: lost, twice, short" || r.Partial {
		t.Errorf("%s\n%s", r.Reason, d)
	}
	if got := string(must(json.Marshal(r.Tables[3].Test.Duplicates))); got != `[{"key":{"id":2},"rows":2}]` {
		t.Errorf("the duplicates are %s", got)
	}
}

// hugeTable returns a folder of Parquet that is tiny on disk, but has 1.5 billion rows and would take minutes to
// check.
func hugeTable(t *testing.T) string {
	file := save(t, t.TempDir(), "a.parquet", "SELECT 1 AS id FROM range(50000000)")
	dir := t.TempDir()
	for i := range 30 {
		must(0, os.Symlink(file, filepath.Join(dir, fmt.Sprint(i, ".parquet"))))
	}
	return dir
}

func TestALongQueryCanBeEnded(t *testing.T) {
	t.Parallel()
	spec := table.Table{Prod: hugeTable(t), Test: saveTable(t, "a", "id\n1\n"), Key: []string{"id"}, Where: "id > 0"}
	t.Run("a timeout", func(t *testing.T) {
		spec := spec
		spec.Timeout = quickOrFull(300*time.Millisecond, 3*time.Second)
		r := must(diffSaved(t, spec, options(t)))
		if r.Verdict != parity.Inconclusive || !strings.Contains(r.Reason, "check did not end within "+spec.Timeout.String()) {
			t.Errorf("got %s: %s", r.Verdict, r.Reason)
		}
	})
	t.Run("a stop once it shows progress", func(t *testing.T) {
		spec := spec
		spec.Timeout = 2 * time.Minute // only reached if no progress is shown
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		o := options(t)
		o.Progress = func(p table.Progress) {
			if p.Step == "duplicates in prod" && p.Done > 0 {
				stop()
			}
		}
		if r, err := table.Diff(ctx, spec, o); !errors.Is(err, context.Canceled) {
			t.Errorf("got %+v, %v", r, err)
		}
	})
}

func TestAClusterThatIsNotThereIsNamed(t *testing.T) {
	closed := must(net.Listen("tcp", "127.0.0.1:0"))
	must(0, closed.Close())
	s, o := suiteOf(t, []string{"a"}, [2]string{"id\n1\n", "id\n1\n"}), options(t)
	for engine, want := range map[string]string{
		"sc://" + closed.Addr().String(): "cannot reach Spark Connect at " + closed.Addr().String(),
		"spark://127.0.0.1:7077":         "write sc://HOST:PORT",
		"sc://127.0.0.1/;token=hunter2":  "set DARKFORK_SPARK_TOKEN",
	} {
		o.Engine = engine
		if _, err := table.Run(t.Context(), s, o); !strings.Contains(fmt.Sprint(err), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v", engine, err)
		}
	}
}

func TestAPartialRunSaysSo(t *testing.T) {
	t.Parallel()
	s := suiteOf(t, []string{"a", "b"}, [2]string{"id\n1\n2\n3\n4\n", "id\n1\n2\n3\n4\n"}, [2]string{"id\n1\n", "id\n2\n"})
	o := options(t)
	o.Only, o.Sample = []string{"a"}, "99%"
	r := must(table.Run(t.Context(), s, o))
	if r.Verdict != parity.Pass || !r.Partial || !strings.HasSuffix(r.Reason, "(a partial run: a 99% sample of keys, 1 table skipped)") {
		t.Errorf("got %+v", r)
	}
	o.Only = []string{"c"}
	if _, err := table.Run(t.Context(), s, o); !strings.Contains(fmt.Sprint(err), `no "c": it has a, b`) {
		t.Errorf("got %v", err)
	}
}

func TestAStoppedRunHasNoVerdictAndLeavesNothing(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	o := options(t)
	o.Rows = filepath.Join(o.TempDir, "rows.csv")
	if r, err := table.Run(ctx, suiteOf(t, []string{"a"}, [2]string{"id\n1\n", "id\n1\n"}), o); err == nil {
		t.Errorf("got %+v", r)
	}
}

func TestAPasswordInALocationIsRefusedAndNotRepeated(t *testing.T) {
	t.Parallel()
	for _, location := range []string{
		"postgres://qa:hunter2@127.0.0.1/db/t", "postgresql://qa:hun/ter2#@127.0.0.1/db/t", "postgres://qa@127.0.0.1/db/t?password=hunter2",
		"postgres://qa@127.0.0.1/db/t?pass%77ord=hunter2", "mysql://qa:hunter2@127.0.0.1/db/t",
		"postgres://qa@127.0.0.1/db/t?password=hun;ter2", "jdbc:postgresql://127.0.0.1/db?password=hunter2", "host=127.0.0.1 password=hunter2",
	} {
		_, err := table.Run(t.Context(), table.Suite{Tables: []table.Table{{Name: "t", Key: []string{"id"}, Prod: location, Test: location}}}, options(t))
		if err == nil || strings.Contains(err.Error(), "ter2") {
			t.Errorf("%s: got %v", location, err)
		}
	}
}

func TestWhatIsFoundToBePersonalIsHiddenInReadableColumns(t *testing.T) {
	t.Parallel()
	const columns = `t(email, first_name, note, profile, scan, total)`
	prod := `FROM (VALUES ('mara@example.com', 'Marabel', 'call Marabel', {'phone': '+1 415 555 0134'}, 'Marabel'::BLOB, 1.5),
		('tomas@example.com', 'Tomasz', '=1+1', NULL, NULL, 2)) ` + columns
	test := `FROM (VALUES ('mara@example.com', 'Marabel', 'ring Marabel', {'phone': '+1 415 555 0199'}, 'Marabella'::BLOB, -2.5)) ` + columns
	for _, name := range []string{"rows.jsonl", "rows.csv"} {
		o := options(t)
		o.Rows, o.Redactor = filepath.Join(t.TempDir(), name), redactorThatOpens("$")
		r := must(diff(t, prod, test, table.Table{Key: []string{"email"}}, o))
		rows := string(must(os.ReadFile(o.Rows)))
		twice := must(diff(t, prod+" UNION ALL "+prod, test, table.Table{Key: []string{"email"}}, options(t)))
		shown := rows + string(must(json.Marshal([]parity.Table{r, twice})))
		for _, personal := range []string{"example.com", "Marabel", "Tomasz", "555", "4d61726162656c"} {
			if strings.Contains(shown, personal) {
				t.Errorf("%s is in %s", personal, shown)
			}
		}
		if len(r.Columns) != 4 || len(twice.Prod.Duplicates) != 2 || !strings.Contains(rows, "call [name:") || !strings.Contains(rows, "-2.5") {
			t.Errorf("too little is in %s", shown)
		}
	}
}

func TestWhatIsNotComparedStillShowsWhatIsPersonal(t *testing.T) {
	t.Parallel()
	const header = "id,name,note,type,value,v\n"
	const prod, test = "1,Mara Quill,called Mara Quill,phone,4155552671,4111111111111111\n", "1,Mara Quill,rang Mara Quill,phone,4155552671,5555555555554444\n"
	o := options(t)
	o.Redactor = redactorThatOpens("$")
	shown := string(must(json.Marshal([]parity.Table{
		must(diff(t, header+prod, header+test, table.Table{Exclude: []string{"name"}}, o)),
		must(diff(t, header+prod, "id,note\n1,rang Mara Quill\n", table.Table{}, o)),
		must(diff(t, header+prod+prod, header+test, table.Table{Key: []string{"value"}}, o)),
	})))
	if regexp.MustCompile(`Quill|4155552671|411111|555555`).MatchString(shown) || strings.Count(shown, "rang [name:") != 4 || !strings.Contains(shown, "[phone:") {
		t.Errorf("got %s", shown)
	}
}

func TestEveryDifferingRowIsWritten(t *testing.T) {
	t.Parallel()
	const prod, test = "SELECT i AS id, i AS \"=v\", 'a' AS w FROM range(30000) t(i)", "SELECT i AS id, i + i % 2 AS \"=v\", 'a' AS w FROM range(1, 30001) t(i)"
	o := options(t)
	o.Rows, o.Reveal = filepath.Join(t.TempDir(), "rows.jsonl"), true
	must(diff(t, prod, test, table.Table{Name: "t"}, o))
	want := []string{`{"table":"t","kind":"only_prod","key":{"id":0},"prod":{"=v":0,"w":"a"}}`}
	for i := 1; i < 30000; i += 2 {
		want = append(want, fmt.Sprintf(`{"table":"t","kind":"different","key":{"id":%d},"columns":["=v"],"prod":{"=v":%[1]d,"w":"a"},"test":{"=v":%d,"w":"a"}}`, i, i+1))
	}
	want = append(want, `{"table":"t","kind":"only_test","key":{"id":30000},"test":{"=v":30000,"w":"a"}}`, "")
	if got := string(must(os.ReadFile(o.Rows))); got != strings.Join(want, "\n") {
		t.Errorf("got %d lines:\n%.400s", strings.Count(got, "\n"), got)
	}

	o.Rows = filepath.Join(t.TempDir(), "rows.csv")
	must(diff(t, prod, test, table.Table{Name: "t", Where: "id < 2"}, o))
	got := must(csv.NewReader(strings.NewReader(string(must(os.ReadFile(o.Rows))))).ReadAll())
	if d := cmp.Diff([][]string{{"table", "kind", "key", "column", "prod", "test", "how"},
		{"t", "only_prod", `{"id":0}`, "", `{"=v":0,"w":"a"}`, "", ""}, {"t", "different", `{"id":1}`, "'=v", "1", "2", ""}}, got); d != "" {
		t.Error(d)
	}
}

func TestCellsThatCannotBeReadAreNamedAsTheCause(t *testing.T) {
	t.Parallel()
	r := must(diff(t, "id,v,at\n1,1234.5,2026-01-02\n2,1,\n", "id,v,at\n1,\"1,234.50\",01/02/2026\n2,2,\n", table.Table{}, options(t)))
	got := strings.Join(r.Warnings, "\n")
	if !strings.Contains(got, "test has 1 differing cell in v that cannot be read as a number") || !strings.Contains(got, "in at that cannot be read as an instant") {
		t.Errorf("got %s", got)
	}
}
