// These take minutes under the race detector, and smaller tests run the same goroutines.
//go:build !race

package parity_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/darkfork/darkfork/capture/lake"
	"github.com/darkfork/darkfork/internal/seeded"
	"github.com/darkfork/darkfork/parity"
)

func TestStepsGiveTheSameResultAsRun(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	seeded.Check(t, func(t *rapid.T) {
		all := drawLines(t)
		var zipped bytes.Buffer
		w := gzip.NewWriter(&zipped)
		fmt.Fprintln(w, strings.Join(all[30:], "\n"))
		w.Close()
		writeLake(t, folder, map[string][]byte{
			"a": []byte(strings.Join(all[:15], "\r\n") + "\n"), "b\tc": []byte(strings.Join(all[15:30], "\n") + "\n"), "_skipped": []byte("x"),
			"d": zipped.Bytes()[:zipped.Len()-rapid.SampledFrom([]int{0, 20}).Draw(t, "cut")],
		})
		o := options(t, rapid.SampledFrom([]string{"", "score: mean", "rules: [{path: $.at, within: 0s}]"}).Draw(t, "settings"))
		o.Client = rapid.SampledFrom([]string{"", "a"}).Draw(t, "client")
		if o.Client == "" {
			o.Suggest = rapid.Bool().Draw(t, "suggest")
		}
		l, _ := lake.Open(folder)
		want, wantErr := parity.Run(context.Background(), l, o)
		got, gotErr := engine{machineOf: lastByte}.run(folder, o)
		if diff := cmp.Diff(want, got); diff != "" || fmt.Sprint(wantErr) != fmt.Sprint(gotErr) {
			t.Fatal(wantErr, gotErr, diff)
		}
	})
}

func TestAwkwardPairs(t *testing.T) {
	t.Parallel()
	for _, c := range awkwardPairs(5000) {
		if r := run(t, options(t, c.options), lines(c.pair)); r.Verdict != c.verdict {
			t.Errorf("%s: got %s, want %s", c.name, r.Verdict, c.verdict)
		}
	}
}
