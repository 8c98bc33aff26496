package parity_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/darkfork/darkfork/capture/lake"
	"github.com/darkfork/darkfork/parity"
)

func TestTheWorstOfCappedDeltasIsTheLargest(t *testing.T) {
	const prod = `{"cash":1.5,"prices":[1.5,1.5],"note":"a"}`
	var lines []string
	for i, pair := range [][2]string{
		{"a leaf", `{"cash":18,"prices":[1.5,150]}`},
		{"b element", `{"cash":1.5,"prices":[18,1500],"note":"a"}`},
		{"c pair", `{"cash":18,"prices":[1.5,1.5],"note":"a"}`},
		{"c pair", `{"cash":15000,"prices":[1.5,1.5],"note":"a"}`},
		{"c pair", `{"cash":1.5,"prices":[1.5,1.5]}`},
	} {
		lines = append(lines, fmt.Sprintf(`{"v":1,"kind":"pair","id":"p%d","time":"2026-12-25T10:00:00Z","client":%q,"route":"GET /p",`+
			`"prod":{"status":200,"json":%s},"test":{"status":200,"json":%s}}`, i, pair[0], prod, pair[1]))
	}
	for range 2 {
		slices.Reverse(lines)
		run := func(o parity.Options) *parity.Result {
			r, err := parity.Run(t.Context(), lake.FromReader("stdin", strings.NewReader(strings.Join(lines, "\n"))), o)
			if err != nil {
				t.Fatal(err)
			}
			return r
		}
		var got []string
		for _, c := range run(parity.Options{}).Results {
			got = append(got, fmt.Sprintf("%s: %s in %s", c.Client, c.Worst.Test, c.Worst.ID))
			if !slices.ContainsFunc(c.Differences, func(d parity.Difference) bool { return d.Size == c.Worst.Size }) {
				t.Errorf("%s: no cause has its worst difference as the example: %+v", c.Client, c.Differences)
			}
		}
		if want := []string{"a leaf: 150 in p0", "b element: 1500 in p1", "c pair: 15000 in p3"}; !slices.Equal(got, want) {
			t.Errorf("the worst are %q, want %q", got, want)
		}
		if first := run(parity.Options{Client: "c pair"}).Client.Pairs[0].ID; first != "p3" {
			t.Errorf("the client's first pair is %s, want p3", first)
		}
	}
}
