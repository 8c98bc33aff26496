package table_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/darkfork/darkfork/parity/table"
)

func explainJoin(t *testing.T, a table.AsOf, v table.View, o table.Options) string {
	var b strings.Builder
	if err := a.Explain(t.Context(), &b, v, o); err != nil {
		t.Fatal(err)
	}
	return b.String()
}

func TestOnlyADeepPlanHasBreakpoints(t *testing.T) {
	t.Parallel()
	for histories, want := range map[int]int{2: 0, 20: 2} {
		tree := explainJoin(t, manyHistories(t, histories), table.View{Descriptions: true}, options(t))
		if strings.Count(tree, "a breakpoint") != want || strings.Count(tree, "as-of join") != histories {
			t.Errorf("%d histories:\n%s", histories, tree)
		}
	}
}

func TestTheSQLThatIsShownRuns(t *testing.T) {
	t.Parallel()
	a := manyHistories(t, 1)
	a.Events.From = saveTable(t, "events", `SELECT 1 AS id, TIMESTAMP '2026-01-02 07:30:00' AS "at"`)
	script := explainJoin(t, a, table.View{SQL: true}, options(t))
	var got int
	if err := sharedDuckDB().QueryRow(strings.ReplaceAll(script, "CREATE TABLE", "CREATE OR REPLACE TEMP TABLE")).Scan(&got); err != nil || got != 7 || !strings.Contains(script, "ASOF LEFT JOIN") {
		t.Errorf("got %d, %v from\n%s", got, err, script)
	}
}

func testNodesAreRedacted(t *testing.T, o table.Options) {
	spec := table.Table{Key: []string{"email", "birth_date"}, Where: "total > 0",
		Prod: saveTable(t, "prod", `SELECT 'mara@example.com' AS email, DATE '1984-02-03' AS birth_date, 'Marabel' AS first_name, {'city_name': 'x', 'surname': 'Quill'} AS profile, 'Marabel'::BLOB AS scan, 1.5 AS total`),
		Test: saveTable(t, "test", `{"email":"mara@example.com","birth_date":"1984-02-03","first_name":"Marabella","profile":{"surname":"Quill"},"scan":"\\x4d61726162656c","total":2.5}`)}
	var tree strings.Builder
	must(0, spec.Explain(t.Context(), &tree, table.View{}, o))
	nodes := strings.Count(tree.String(), "\n")
	for n := 1; n <= nodes; n++ {
		var shown strings.Builder
		must(0, spec.Explain(t.Context(), &shown, table.View{Subtree: n}, o))
		if !regexp.MustCompile(`(?s)\[email:.*[ "][12]\.5\b.*\n1 row\n`).MatchString(shown.String()) || regexp.MustCompile(`example|Marabel|Quill|1984-|4d6172|@444`).MatchString(shown.String()) {
			t.Errorf("node %d:\n%s", n, shown.String())
		}
	}
	if err := spec.Explain(t.Context(), &tree, table.View{Subtree: nodes + 1}, o); err == nil || nodes < 10 {
		t.Errorf("node %d was run of\n%s", nodes+1, tree.String())
	}
}

func TestNoNodeShowsWhatIsPersonal(t *testing.T) {
	t.Parallel()
	testNodesAreRedacted(t, options(t))
}
