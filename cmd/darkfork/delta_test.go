package main

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

// This runs parity's delta cases through the command, so that their rules are read from a config
// file.
func TestDeltaCases(t *testing.T) {
	t.Parallel()
	for line := range strings.Lines(string(must(os.ReadFile("../../parity/testdata/delta.ndjson")))) {
		c := gjson.Parse(line)
		t.Run(c.Get("why").Str, func(t *testing.T) {
			config := filepath.Join(t.TempDir(), "darkfork.yaml")
			writeFile(t, config, "parity: "+c.Get("{rules,score}").Raw)
			cmd := command(t, "parity", "-", "--format", "json", "--config", config)
			cmd.Stdin = strings.NewReader(fmt.Sprintf(`{"v":1,"kind":"pair","id":"1","time":"2026-12-25T10:00:00Z","client":"a","route":"GET /a",`+
				`"prod":{"status":200,"json":%s},"test":{"status":200,"json":%s}}`+"\n", c.Get("prod").Str, c.Get("test").Str))
			out, err := cmd.Output()

			got, want := gjson.GetBytes(out, "results.0"), c.Get("verdict").Str
			if got.Get("verdict").Str != want || math.Abs(got.Get("delta").Num-c.Get("delta").Num) > 1e-9 || (err == nil) != (want == "pass") {
				t.Errorf("got %s (%v), want %s", got, err, c.Get("{delta,verdict}"))
			}
		})
	}
}
