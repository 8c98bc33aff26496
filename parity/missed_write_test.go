package parity_test

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/darkfork/darkfork/parity"
	"github.com/darkfork/darkfork/parity/report"
)

func second(n int) string { return fmt.Sprintf("2026-12-25T10:00:%02dZ", n) }

// A visit is what one client does, a second apart.
type visit []pair

var (
	doneWrite  = pair{route: "POST /orders", more: `,"write":true`}
	shedWrite  = pair{route: "POST /orders", test: `"error":"shed"`, more: `,"write":true`}
	shedBeacon = pair{route: "POST /track", test: `"error":"shed"`, more: `,"write":true`}
	goodRead   = pair{route: "GET /orders"}
	badRead    = pair{route: "GET /orders", test: differentLeg}
)

// by returns the lines of n clients' visits, the latest first.
func (v visit) by(name string, n int) (all []string) {
	for client := range n {
		for i, p := range v {
			p.client, p.time, p.id = fmt.Sprint(name, client), second(i), fmt.Sprintf("%s%d-%d", name, client, i)
			all = append(all, p.line())
		}
	}
	slices.Reverse(all)
	return all
}

func TestWhatCountsAsAMissedWrite(t *testing.T) {
	const write = `,"write":true`
	for name, c := range map[string]struct {
		pair   pair
		config string
		want   int
	}{
		"shed":                      {pair: shedWrite, want: 1},
		"timed out":                 {pair: pair{test: `"error":"timeout"`, more: write}, want: 1},
		"of an unknown session":     {pair: pair{test: `"error":"unknown_session"`, more: write}, want: 1},
		"refused after a redirect":  {pair: pair{prod: `"status":302`, test: `"status":403`, more: write}, want: 1},
		"an error inside a 200":     {pair: pair{route: "POST /graphql pay", prod: `"status":200,"json":{"data":{"a":1}}`, test: `"status":200,"json":{"errors":[{"message":"no"}]}`, more: write}, want: 1},
		"nobody knows":              {pair: pair{prod: `"error":"canceled"`, test: `"error":"canceled"`, more: write}, want: 1},
		"on an ignored route":       {pair: shedWrite, config: "rules: [{route: POST /orders, ignore: true}]", want: 1},
		"an old record's DELETE":    {pair: pair{route: "DELETE /x", test: `"status":500`}, want: 1},
		"an old record's 201":       {pair: pair{route: "POST /x", prod: `"status":201`, test: `"status":500`}, want: 1},
		"a POST that may only read": {pair: pair{route: "POST /search", test: `"status":500`}},
		"a read":                    {pair: pair{test: `"error":"shed"`}},
		"done, with another answer": {pair: pair{test: differentLeg, more: write}},
		"its client hung up":        {pair: pair{prod: `"error":"canceled"`, more: write}, want: 1},
		"refused by production too": {pair: pair{prod: `"status":422`, test: `"error":"shed"`, more: write}},
		"never sent to production":  {pair: pair{prod: `"error":"unreachable"`, test: `"error":"shed"`, more: write}},
		"an intended status":        {pair: pair{test: `"status":409`, more: write}, config: "rules: [{status: {200: 409}}]"},
	} {
		if got := run(t, options(t, c.config), lines(c.pair)).Pairs.MissedWrites; got != c.want {
			t.Errorf("%s: %d missed writes, want %d", name, got, c.want)
		}
	}
}

func TestAMissedWriteIsBlamedOnlyForWhatItMayExplain(t *testing.T) {
	healthy := visit{doneWrite, goodRead}.by("fine", 20)
	for name, c := range map[string]struct {
		lines   [][]string
		cause   string // the route of the write that the read's cause names
		clients int    // that name a write
	}{
		"a later difference":   {[][]string{visit{shedWrite, badRead}.by("c", 3), healthy}, "POST /orders", 3},
		"the only client":      {[][]string{visit{shedWrite, badRead}.by("c", 1)}, "POST /orders", 1},
		"few of them notice":   {[][]string{visit{shedWrite, badRead}.by("c", 3), visit{shedWrite, goodRead}.by("d", 12), healthy}, "POST /orders", 3},
		"an earlier one":       {[][]string{visit{badRead, shedWrite}.by("c", 3), healthy}, "", 0},
		"before it, and after": {[][]string{visit{badRead, shedWrite, badRead}.by("c", 3), healthy}, "", 0},
		"everybody's bug":      {[][]string{visit{shedWrite, badRead}.by("c", 8), visit{doneWrite, badRead}.by("d", 2)}, "", 0},
		"a bug of one in two": {[][]string{
			visit{shedWrite, badRead}.by("c", 30), visit{shedWrite, goodRead}.by("d", 30), visit{doneWrite, badRead}.by("e", 20), healthy}, "", 0},
		"a write that everybody misses": {[][]string{visit{shedBeacon, badRead}.by("c", 3), visit{shedBeacon, goodRead}.by("d", 30)}, "", 0},
		"and another that few do": {[][]string{
			visit{shedWrite, shedBeacon, badRead}.by("c", 3), visit{shedBeacon, goodRead}.by("d", 30)}, "POST /orders", 3},
		"a few of a cause's clients": {[][]string{
			visit{shedWrite, badRead}.by("c", 3), visit{badRead}.by("d", 5), visit{goodRead}.by("e", 100)}, "", 3},
		"its own difference": {[][]string{
			visit{{route: "POST /orders", test: `"status":500`, more: `,"write":true`}, {route: "POST /orders", test: `"status":500`, more: `,"write":true`}}.by("c", 3), healthy}, "", 0},
	} {
		r := run(t, parity.Options{}, c.lines...)
		var cause string
		if l := r.Causes[0].LikelyCause; l != nil {
			cause = l.MissedWrite.Route
		}
		clients := len(slices.DeleteFunc(r.Results, func(c parity.ClientResult) bool { return c.MissedWrite == nil }))
		if cause != c.cause || clients != c.clients {
			t.Errorf("%s: the cause names %q, and %d clients name a write; want %q and %d", name, cause, clients, c.cause, c.clients)
		}
	}
}

func TestIDsOrderAWriteAndAReadOfOneMillisecond(t *testing.T) {
	for readID, want := range map[string]bool{"1": false, "3": true} {
		write, read := shedWrite, badRead
		write.id, read.id = "2", readID
		checkEqual(t, want, run(t, parity.Options{}, lines(write, read)).Results[0].MissedWrite != nil)
	}
}

func TestEveryReportNamesTheMissedWrite(t *testing.T) {
	all := slices.Concat(visit{goodRead, shedWrite, badRead}.by("c", 2), visit{doneWrite, goodRead}.by("fine", 5))
	r := run(t, parity.Options{}, all)
	write := &parity.MissedWrite{Route: "POST /orders", Time: time.Date(2026, 12, 25, 10, 0, 1, 0, time.UTC), ID: "c0-1", Reason: "shed"}
	checkEqual(t, &parity.LikelyCause{
		CallDifference: parity.CallDifference{Route: "POST /orders", Part: "write", Kind: "missing"},
		Failing:        2, FailingSeen: 2, PassingSeen: 5, MissedWrite: write,
	}, r.Causes[0].LikelyCause)
	checkEqual(t, write, r.Results[0].MissedWrite)

	for _, result := range []*parity.Result{r, run(t, parity.Options{Client: "c0"}, all)} {
		for _, format := range []string{"text", "markdown", "html", "junit", "csv"} {
			text := rendered(t, format, result)
			if !strings.Contains(text, "the test path missed the write POST /orders (shed) at 2026-12-25 10:00:01 UTC, pair c0-1") {
				t.Errorf("%s does not name the write:\n%s", format, text)
			}
			if result == r && format != "csv" && !strings.Contains(text, "test path missed 2 writes") {
				t.Errorf("%s does not count the writes", format)
			}
		}
	}
}

// rendered returns a report on one line, without Markdown's code spans and YAML's comment signs.
func rendered(t *testing.T, format string, r *parity.Result) string {
	t.Helper()
	var out bytes.Buffer
	if err := report.Write(&out, format, r); err != nil {
		t.Fatal(err)
	}
	return strings.Join(strings.Fields(strings.NewReplacer("`", "", "# ", "").Replace(out.String())), " ")
}
