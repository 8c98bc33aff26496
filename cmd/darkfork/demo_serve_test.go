//go:build unix && slow

package main

import (
	"testing"

	"github.com/tidwall/gjson"
)

func TestTheDemoIsServedLive(t *testing.T) {
	t.Parallel()
	s := startServe(t, t.TempDir(), nil, "demo", "--serve")
	first := gjson.Parse(s.get("/api/v1/report"))
	s.awaitReport("pairs.total", atLeast(first.Get("pairs.total").Int()+1))
	runs, week := s.get("/api/v1/runs"), s.get("/api/v1/report?run=week-8")
	s.stop()
	if first.Get("source").Str != "live" || gjson.Get(runs, "#").Int() != 9 || gjson.Get(week, "trend.#").Int() != 8 {
		t.Errorf("it starts at %s, of the runs %s", first.Get("run"), runs)
	}
	for _, part := range []string{"causes.#.likely_cause|0", "noise.0", "within_threshold.0", "rules.0.hid.0", "causes.#.traits|@flatten|0", "causes.#.pattern|0"} {
		if !first.Get(part).Exists() {
			t.Errorf("the live run has no %s", part)
		}
	}
	if out := parityIn(t, s.dir, "darkfork-demo/lake", "--run", "live", "--format", "json"); gjson.Get(out, "[pairs.uncompared,pairs.missing,pairs.dropped]").Raw != "[0,0,0]" {
		t.Errorf("after the stop, the lake has %s", gjson.Get(out, "pairs"))
	}
}
