//go:build spark && postgres

package table_test

import (
	"html"
	"strings"
	"testing"

	"github.com/darkfork/darkfork/parity/table"
)

// This test also runs with -short, as the smoke set's test of PostgreSQL.
func TestSparksPageDoesNotShowThePassword(t *testing.T) {
	o := onSparkEvenIfShort(t, options(t))
	db := createDatabase(t, &o, "CREATE TABLE a AS SELECT 1 AS id")
	expect(t, outcome(diffSaved(t, table.Table{Prod: db + "/a", Test: db + "/a"}, o)), "pass matching=1")
	page := html.UnescapeString(string(getSparkUI(t, "/connect/?sqlstat.pageSize=10000")))
	if !strings.Contains(page, "org.postgresql.Driver") || strings.Contains(page, `value: "`+o.ProdPassword+`"`) {
		t.Error("the page shows the password, or none of the requests")
	}
}

func TestSparkReadsPostgres(t *testing.T) {
	for name, test := range map[string]func(*testing.T, table.Options){"schemas": testTwoSchemasInPostgres, "files": testPostgresAgainstFiles, "refusals": testPostgresErrors} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, onSpark(t, options(t)))
		})
	}
}
