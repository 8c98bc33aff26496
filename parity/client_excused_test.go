package parity_test

import (
	"slices"
	"testing"
)

func TestAClientNamesItsExcusedDifferences(t *testing.T) {
	noisy := bodies(`{"asOf":"2026-12-25T10:00:01Z"}`, `{"asOf":"2026-12-25T10:00:02Z"}`)
	noisy.more = `,"control":{"status":200,"json":{"asOf":"2026-12-25T10:00:03Z"}}`
	all := lines(
		bodies(`{"balance":100.0,"meta":"a"}`, `{"balance":100.1,"meta":"b"}`), bodies(`{"fee":100.0}`, `{"fee":100.1}`),
		noisy, pair{client: "b"},
	)
	for range 2 { // in either order
		slices.Reverse(all)
		got := map[string][]string{}
		for _, c := range run(t, options(t, `rules: [{path: $.other, ignore: true}, {path: $.meta, ignore: true}]`), all).Results {
			for _, d := range c.Excused {
				got[c.Client] = append(got[c.Client], d.Path+" "+d.Excuse[:min(len(d.Excuse), 6)])
			}
		}
		checkEqual(t, map[string][]string{"a": {"$.fee within", "$.asOf noise", "$.meta rule 2"}}, got)
	}
}
