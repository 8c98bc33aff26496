package table_test

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	_ "github.com/duckdb/duckdb-go/v2"
	"github.com/google/go-cmp/cmp"

	"github.com/darkfork/darkfork/parity"
	"github.com/darkfork/darkfork/parity/table"
	"github.com/darkfork/darkfork/redact"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// sharedDuckDB is the tests' own database, for writing and reading Parquet.
var sharedDuckDB = sync.OnceValue(func() *sql.DB {
	db := must(sql.Open("duckdb", "?autoinstall_known_extensions=false"))
	must(db.Exec("SET GLOBAL TimeZone = 'UTC'"))
	return db
})

// save writes a file below dir. Content that starts with FROM or SELECT is a query, whose rows are saved as Parquet.
func save(t testing.TB, dir, name, content string) string {
	t.Helper()
	file := filepath.Join(dir, name)
	err := os.MkdirAll(filepath.Dir(file), 0o700)
	if isQuery(content) {
		_, err = sharedDuckDB().Exec(fmt.Sprintf("COPY (%s) TO '%s' (FORMAT parquet)", content, strings.ReplaceAll(file, "'", "''")))
	} else if err == nil {
		err = os.WriteFile(file, []byte(content), 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
	return file
}

func isQuery(content string) bool {
	return strings.HasPrefix(content, "FROM ") || strings.HasPrefix(content, "SELECT ")
}

// saveTable saves content in a new folder, with the extension of its format.
func saveTable(t testing.TB, name, content string) string {
	t.Helper()
	switch {
	case isQuery(content):
		name += ".parquet"
	case strings.HasPrefix(content, "{"):
		name += ".jsonl"
	default:
		name += ".csv"
	}
	return save(t, t.TempDir(), name, content)
}

// quickOrFull returns quick, or full with the build tag slow, which CI sets. A diff or a join costs DuckDB about
// 0.1 s of CPU however small its tables are, so by default the random tests use only a few seeds.
func quickOrFull[T any](quick, full T) T {
	if slow {
		return full
	}
	return quick
}

var redactor = redactorThatOpens()

func redactorThatOpens(readable ...string) *redact.Redactor {
	return must(redact.New(redact.Options{Key: []byte("a key for the tests alone"), Readable: readable}))
}

// options returns the options for a run on DuckDB. The test fails if the run leaves a temporary file behind.
func options(t testing.TB) table.Options {
	dir := t.TempDir()
	t.Cleanup(func() {
		if left := must(os.ReadDir(dir)); len(left) > 0 {
			t.Errorf("%s was left behind", left[0].Name())
		}
	})
	return table.Options{Redactor: redactor, TempDir: dir}
}

// diff compares two tables that are given by their content. The key is id unless spec has one.
func diff(t testing.TB, prod, test string, spec table.Table, o table.Options) (parity.Table, error) {
	t.Helper()
	spec.Prod, spec.Test = saveTable(t, "prod", prod), saveTable(t, "test", test)
	return diffSaved(t, spec, o)
}

// diffSaved compares two tables at their locations. On Spark it also runs DuckDB, and requires the same result,
// including the examples and the rows file.
func diffSaved(t testing.TB, spec table.Table, o table.Options) (parity.Table, error) {
	t.Helper()
	got, err := diffOnce(t, spec, o)
	if o.Engine != "" && err == nil {
		rows, _ := os.ReadFile(o.Rows) // if there is such a file
		o.Engine = ""
		if want, err := diffOnce(t, spec, o); err == nil {
			wantRows, _ := os.ReadFile(o.Rows)
			if d := cmp.Diff(asJSON(want), asJSON(got)) + cmp.Diff(string(wantRows), string(rows)); d != "" {
				t.Errorf("DuckDB and Spark differ:\n%s", d)
			}
		}
	}
	return got, err
}

func asJSON(v any) string { return string(must(json.MarshalIndent(v, "", " "))) }

func diffOnce(t testing.TB, spec table.Table, o table.Options) (parity.Table, error) {
	if spec.Key == nil {
		spec.Key = []string{"id"}
	}
	r, err := table.Diff(t.Context(), spec, o)
	if err != nil {
		return parity.Table{}, err
	}
	return r.Tables[0], nil
}

// outcome summarizes a result: the verdict, the counts that are not zero, and the schema changes.
func outcome(r parity.Table, err error) string {
	if err != nil {
		return "error: " + err.Error()
	}
	text := string(r.Verdict)
	if r.KeyCounts != nil {
		for i, n := range []int{r.Matching, r.Different, r.OnlyProd, r.OnlyTest} {
			if n > 0 {
				text += fmt.Sprintf(" %s=%d", []string{"matching", "different", "prod", "test"}[i], n)
			}
		}
	}
	for _, c := range r.Schema {
		text += fmt.Sprintf(" %s:%s", c.Change, c.Column)
	}
	return text
}

// expect compares an outcome with want. If want starts with "error: ", the error need only contain the rest.
func expect(t testing.TB, got, want string) {
	t.Helper()
	part, isError := strings.CutPrefix(want, "error: ")
	if got != want && (!isError || !strings.HasPrefix(got, "error: ") || !strings.Contains(got, part)) {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}
