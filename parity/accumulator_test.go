package parity

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/capture/lake"
	"github.com/darkfork/darkfork/internal/seeded"
)

func TestAccumulatorsMergeToWhatALakeScores(t *testing.T) {
	o := Options{Threshold: "2%", Rules: []Rule{{Path: "$.n", Tolerance: "0.5"}, {Route: "GET /0", Ignore: true}}}
	seeded.Check(t, func(rt *rapid.T) {
		check := func(err error) {
			if err != nil {
				rt.Fatal(err)
			}
		}
		var all [3]*Accumulator
		for i := range all {
			var err error
			all[i], err = NewAccumulator(o)
			check(err)
		}
		total, proxies := all[0], all[1:]
		collect := func(from *Accumulator) {
			part, err := from.Cut()
			check(err)
			check(total.Merge(part))
			_, err = total.Result(t.Context(), 7) // looking must change nothing
			check(err)
		}
		whole := &board{settings: total.settings}
		for i := range rapid.SampledFrom([]int{0, 3, 40}).Draw(rt, "batches") {
			for _, r := range anyBatch(rt, i).Records {
				from := rapid.SampledFrom(proxies).Draw(rt, "proxy")
				if from.Add(r); rapid.IntRange(0, 9).Draw(rt, "cut") == 0 {
					collect(from)
				}
				if r.Run, r.Source = accumulated, live; r.Kind == "pair" {
					whole.add(lake.Batch{Records: []capture.Record{r}})
				}
			}
		}
		collect(proxies[0])
		collect(proxies[1])
		got, err := total.Result(t.Context(), 0)
		check(err)
		want, err := total.settings.result(t.Context(), merged(whole.end()), new(history))
		check(err)
		if diff := cmp.Diff(want, got); diff != "" {
			rt.Fatal(diff)
		}
	})
}
