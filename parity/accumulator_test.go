package parity_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/capture/lake"
	"github.com/darkfork/darkfork/internal/seeded"
	"github.com/darkfork/darkfork/parity"
	"github.com/darkfork/darkfork/parity/internal/accumulator"
)

func TestMergedAccumulatorsMatchALake(t *testing.T) {
	t.Parallel()
	o := parity.Options{Threshold: "2%", Rules: []parity.Rule{{Path: "$.n", Tolerance: "0.5"}, {Route: "GET /0", Ignore: true}}}
	seeded.Check(t, func(rt *rapid.T) {
		check := func(err error) {
			if err != nil {
				rt.Fatal(err)
			}
		}
		var all [3]*accumulator.Accumulator
		for i := range all {
			var err error
			all[i], err = accumulator.New(o)
			check(err)
		}
		total, proxies := all[0], all[1:]
		collect := func(from *accumulator.Accumulator) {
			part, err := from.Drain()
			check(err)
			check(total.Merge(part))
			_, err = total.Result(t.Context(), 7) // Result must not change the score
			check(err)
		}
		var whole lake.Batch
		for i := range rapid.SampledFrom([]int{0, 3, 40}).Draw(rt, "batches") {
			for _, r := range parity.DrawBatch(rt, i).Records {
				from := rapid.SampledFrom(proxies).Draw(rt, "proxy")
				from.Add(r)
				if rapid.IntRange(0, 9).Draw(rt, "drain") == 0 {
					collect(from)
				}
				if r.Kind == "tally" { // an accumulator takes only its routes
					r = capture.Record{Kind: r.Kind, Run: accumulator.Run, Source: capture.Live, Final: true, Unforked: r.Unforked}
					whole.Records = append(whole.Records, r)
				}
				if r.Kind == "pair" {
					r.Run, r.Source = accumulator.Run, capture.Live
					whole.Records = append(whole.Records, r)
				}
			}
		}
		collect(proxies[0])
		collect(proxies[1])
		got, err := total.Result(t.Context(), 0)
		check(err)
		want, err := parity.ResultOf(t.Context(), o, whole)
		check(err)
		want.Coverage = nil
		if diff := cmp.Diff(want, got); diff != "" {
			rt.Fatal(diff)
		}
	})
}
