//go:build spark && postgres

package table_test

import (
	"testing"

	"github.com/darkfork/darkfork/parity/table"
)

func TestSparkReadsPostgres(t *testing.T) {
	for name, test := range map[string]func(*testing.T, table.Options){"schemas": twoSchemasInPostgres, "files": postgresAgainstFiles, "refusals": whatPostgresRefuses} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, onSpark(t, options(t)))
		})
	}
}
