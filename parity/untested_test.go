package parity_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/capture/lake"
	"github.com/darkfork/darkfork/parity"
	"github.com/darkfork/darkfork/parity/internal/accumulator"
)

func expectVerdict(t *testing.T, r *parity.Result, verdict parity.Verdict, reason string) {
	t.Helper()
	if r.Verdict != verdict || !strings.Contains(r.Reason, reason) {
		t.Errorf("%s is %s (%s), want %s (%s)", r.Run, r.Verdict, r.Reason, verdict, reason)
	}
}

// judgeFiles judges a lake on one machine and in Spark's steps, which must agree.
func judgeFiles(t *testing.T, o parity.Options, files map[string][]string) *parity.Result {
	t.Helper()
	root := t.TempDir()
	for name, lines := range files {
		name = filepath.Join(root, name)
		if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
			t.Fatal(err)
		}
		writeLake(t, "", map[string][]byte{name: []byte(strings.Join(lines, "\n"))})
		if err := os.Chtimes(name, day(1), day(1)); err != nil {
			t.Fatal(err)
		}
	}
	l, err := lake.Open(root)
	if err != nil {
		t.Fatal(err)
	}
	whole, err := parity.Run(t.Context(), l, o)
	if err != nil {
		t.Fatal(err)
	}
	spread, err := engine{machineOf: lastByte}.run(root, o)
	if err != nil {
		t.Fatal(err)
	}
	checkEqual(t, whole, spread)
	return whole
}

func judgeAsCanary(t *testing.T, o parity.Options, lines []string) *parity.Result {
	t.Helper()
	a, err := accumulator.New(o)
	if err != nil {
		t.Fatal(err)
	}
	for _, line := range lines {
		record, err := capture.ParseRecord(line)
		if err != nil {
			t.Fatal(err)
		}
		a.Add(record)
	}
	r, err := a.Result(t.Context(), 0)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func unforked(counts ...string) []string {
	for i, c := range counts {
		reason, route, _ := strings.Cut(c, " ")
		counts[i] = fmt.Sprintf(`{"route":%q,"reason":%q,"requests":2}`, route, reason)
	}
	return []string{tally(friday, `"process":"p","final":true,"routes":[`+strings.Join(counts, ",")+`]`)}
}

func TestWhatWasNotTestedIsNamedOrBlocks(t *testing.T) {
	t.Parallel()
	failure := func(name string) string { return fmt.Sprintf(`"error":%q`, name) }
	status := func(code int) string { return fmt.Sprintf(`"status":%d`, code) }
	rare := func(prod, test string, n int) []string {
		return pair{client: "rare", route: "GET /rare", prod: prod, test: test}.repeat(n)
	}
	// The client's other pairs are compared, so it passes.
	busy := func(prod, test string, n int) []string {
		return append(pair{prod: prod, test: test}.repeat(n), good.repeat(n+1)...)
	}
	untested := func(requests int, state, reason string, blocks bool) []parity.Untested {
		return []parity.Untested{{Route: "GET /rare", Requests: requests, State: state, Reason: reason, Blocks: blocks}}
	}
	const ignoreRare = "rules: [{route: GET /rare, ignore: true}]"
	healthy := good.clients(400)
	cause500 := strconv.Quote(run(t, parity.Options{}, rare("", status(500), 1)).Causes[0].ID)
	for _, c := range []struct {
		why, options string
		more         []string
		verdict      parity.Verdict
		reason       string
		untested     []parity.Untested
	}{
		{"a dead test path", "", busy("", failure("unreachable"), 100), inconclusive, "100 pairs that never reached the test path, or 16.64%", nil},
		{"an open breaker", "", busy("", failure("breaker_open"), 5), inconclusive, "5 pairs that never reached", nil},
		{"shed legs", "", busy("", failure("shed"), 5), inconclusive, "5 pairs that never reached", nil},
		{"shed pairs", "", busy(failure("shed"), failure("shed"), 5), inconclusive, "5 pairs that never reached", nil},
		{"a few are allowed", "", busy("", failure("shed"), 4), pass, "", nil},
		{"max_missing allows more", "max_missing: 17%", busy("", failure("shed"), 100), pass, "", nil},
		{"clients that hang up are no fault of the test path", "", busy(failure("canceled"), failure("canceled"), 100), pass, "", nil},
		{"an ignored health check does not thin them out", ignoreRare, append(rare("", "", 300), busy("", failure("shed"), 5)...), inconclusive, "never reached", untested(300, parity.StateIgnored, "rule", false)},

		{"always too large", "", rare(failure("too_large"), failure("too_large"), 1), inconclusive, `"GET /rare" was never compared (prod too_large): raise max_body`,
			untested(1, parity.StateUncompared, "prod too_large", true)},
		{"too large but for its 404s", "", append(rare(failure("too_large"), failure("too_large"), 1), rare(status(404), status(404), 2)...), inconclusive, "was never compared", nil},
		{"always shed", "", rare(failure("shed"), failure("shed"), 3), inconclusive, "was never compared (prod shed)", untested(3, parity.StateUncompared, "prod shed", true)},
		{"always 500 on the test path", "", rare("", status(500), 2), inconclusive, `"GET /rare" was served by production, and never by the test path`, nil},
		{"missing on the test path", "", rare("", status(404), 2), inconclusive, "never by the test path", nil},
		{"always hanging", "", rare("", failure("timeout"), 2), inconclusive, "never by the test path", nil},
		{"one 500 is a matter for the pass rate", "", append(rare("", status(500), 1), rare("", "", 1)...), pass, "", nil},
		{"removed on purpose", "rules: [{route: GET /rare, status: {200: 410}}]", rare(status(200), status(410), 2), pass, "", nil},
		{"a known cause", "rules: [{cause: " + cause500 + ", accept: being moved, until: 2099-01-01}]", rare("", status(500), 2), pass, "accepted", nil},

		{"ignored", ignoreRare, rare(failure("too_large"), failure("too_large"), 2), pass, "1 route is ignored by a rule; ", untested(2, parity.StateIgnored, "rule", false)},
		{"only revalidated", "", rare(status(304), "", 2), pass, "1 route had nothing to compare; ", untested(2, parity.StateUncompared, "prod 304", false)},
		{"never served", "", rare(status(403), status(403), 2), pass, "1 route had nothing to compare; ", untested(2, parity.StateUncompared, "both 403", false)},
		{"a scanner's guess while the test path was away", "", rare(status(404), failure("unreachable"), 1), pass, "", untested(1, parity.StateUncompared, "test unreachable", false)},
		{"an event stream", "", unforked("stream GET /rare"), pass, "1 route with streams was not forked; 100%", untested(2, parity.StateNotForked, "stream", false)},
		{"a route that was compared for other clients", "", unforked("share GET /x"), pass, "100%", nil},
	} {
		t.Run(c.why, func(t *testing.T) {
			o, all := options(t, c.options), slices.Concat(healthy, c.more)
			for _, r := range []*parity.Result{run(t, o, all), judgeAsCanary(t, o, all)} {
				expectVerdict(t, r, c.verdict, c.reason)
				checkEqual(t, append([]parity.Untested{}, c.untested...), r.Untested)
				checkEqual(t, "", r.Covers)
			}
		})
	}
}

func TestAScannerDoesNotBlockASmallRun(t *testing.T) {
	scan := lines(
		pair{client: capture.Unidentified, route: "GET /wp-admin", prod: `"status":404`, test: `"status":404`},
		pair{client: capture.Unidentified, route: "GET /admin", prod: `"status":403`, test: `"status":403`})
	expectVerdict(t, run(t, parity.Options{}, good.clients(5), scan), pass, "1 route had nothing to compare")
	expectVerdict(t, run(t, parity.Options{}, scan), inconclusive, "no pair names a client")
	leak := lines(pair{client: capture.Unidentified, route: "GET /env", prod: `"status":404`})
	expectVerdict(t, run(t, parity.Options{}, good.clients(5), scan, leak), fail, "")
}

func TestAPassSaysThatItIsForReads(t *testing.T) {
	r := judgeFiles(t, parity.Options{}, map[string][]string{
		"a": slices.Concat(good.clients(3), unforked("write POST /orders", "write PUT /me"), lines(pair{time: lastWeek})),
		"b": slices.Concat(unforked("write POST /orders", "write DELETE /me"), []string{tally(lastWeek, `"routes":[{"route":"POST /old","reason":"write","requests":9}]`)}),
	})
	expectVerdict(t, r, pass, "3 routes with writes were not forked; 100% of clients pass")
	checkEqual(t, parity.CoversReads, r.Covers)
	checkEqual(t, parity.Untested{Route: "POST /orders", Requests: 4, State: parity.StateNotForked, Reason: "write"}, r.Untested[0])
}

func TestALongListKeepsTheRoutesThatBlock(t *testing.T) {
	var routes []string
	for i := range 1200 {
		routes = append(routes, fmt.Sprint("write POST /", i))
	}
	r := run(t, parity.Options{Operations: []string{"POST /999"}}, good.clients(200), unforked(routes...), lines(pair{client: "b", route: "GET /big", test: `"error":"too_large"`}))
	checkEqual(t, []any{1000, "GET /big"}, []any{len(r.Untested), r.Untested[999].Route})
	checkEqual(t, parity.StateNotForked, r.Operations[0].State)
}

func TestASidecarWithNoFinalTally(t *testing.T) {
	t.Parallel()
	at := func(d time.Duration) time.Time { return day(25).Add(d) }
	tallyAt := func(d time.Duration, seen, recorded int, more string) string {
		return tally(at(d).Format(time.RFC3339), fmt.Sprintf(`"process":"p","started":%q,"seen":%d,"recorded":%d%s`, at(-time.Hour).Format(time.RFC3339), seen, recorded, more))
	}
	const busy, final = `,"busy":true`, `,"final":true`
	steady := []string{tallyAt(-20*time.Second, 804, 804, busy), tallyAt(-10*time.Second, 904, 904, busy), tallyAt(0, 1004, 1004, busy)}
	stored := pair{time: at(-time.Minute).Format(time.RFC3339)}.repeat(1004)
	for _, c := range []struct {
		why           string
		tallies       []string
		after, until  time.Duration
		missing, lost int
	}{
		{"killed a moment ago, with a backlog", []string{tallyAt(0, 4030, 1004, "")}, time.Second, 0, 3026, 0},
		{"killed long ago, with a backlog", []string{tallyAt(0, 4030, 1004, "")}, time.Hour, 0, 0, 3026 + 4030/60},
		{"running, with pairs in flight", []string{tallyAt(0, 1104, 1004, busy)}, time.Second, 0, 0, 0},
		{"they never landed", []string{tallyAt(0, 1104, 1004, busy)}, 2 * time.Minute, 0, 100, 0},
		{"they landed", []string{tallyAt(0, 1004, 500, busy)}, 2 * time.Minute, 0, 0, 0},
		{"running, behind Firehose's buffer", steady, 3 * time.Minute, 0, 0, 0},
		{"killed at ten requests a second", steady, 6 * time.Minute, 0, 0, 600},
		{"stopped cleanly", append(slices.Clip(steady), tallyAt(time.Second, 1004, 1004, final)), time.Hour, 0, 0, 0},
		{"killed while idle", append(slices.Clip(steady), tallyAt(10*time.Second, 1004, 1004, "")), time.Hour, 0, 0, 0},
		{"an older sidecar may be idle for half an hour", []string{tallyAt(0, 1004, 1004, "")}, 30 * time.Minute, 0, 0, 0},
		{"but no longer", []string{tallyAt(0, 1004, 1004, "")}, 40 * time.Minute, 0, 0, 16},
		{"it ran on after --until", append(slices.Clip(steady), tallyAt(10*time.Second, 1104, 1104, busy)), time.Hour, 5 * time.Second, 0, 0},
		{"it died just before --until", steady, time.Hour, 5 * time.Second, 0, 50},
	} {
		t.Run(c.why, func(t *testing.T) {
			o := parity.Options{Now: at(c.after)}
			if c.until > 0 {
				o.Until = at(c.until)
			}
			r := run(t, o, stored, c.tallies)
			checkEqual(t, []any{c.missing, c.lost, c.missing+c.lost == 0}, []any{r.Pairs.Missing, r.Pairs.Lost, r.Verdict == pass})
		})
	}
	r := judgeFiles(t, parity.Options{Now: at(time.Hour)}, map[string][]string{"a": stored, "b": steady[:2], "c": steady[2:]})
	expectVerdict(t, r, inconclusive, "about 600 pairs lost with a sidecar that went silent")
}

func TestASidecarsEmptyFileKeepsItsRunFromPassing(t *testing.T) {
	t.Parallel()
	const unknown = "what it dropped is unknown"
	week, named := good.clients(3), pair{more: `,"run":"trial"`}.clients(3)
	for _, c := range []struct {
		why, file string
		options   parity.Options
		pairs     []string
		reason    string // empty for a pass
	}{
		{"in the run's week", "2026/12/25/11/a.ndjson", parity.Options{}, week, unknown},
		{"before the week's first pair", "2026/12/21/00/a.ndjson", parity.Options{}, week, unknown},
		{"all that there is of the next week", "2026/12/28/00/a.ndjson", parity.Options{}, week, unknown},
		{"which leaves this one alone", "2026/12/28/00/a.ndjson", parity.Options{Run: "2026-W52"}, week, ""},
		{"in an earlier week", "2026/12/20/23/a.ndjson", parity.Options{}, week, ""},
		{"after a named run began", "2026/12/29/11/a.ndjson", parity.Options{}, named, unknown},
		{"before --since", "2026/12/25/08/a.ndjson", parity.Options{Since: day(25).Truncate(24 * time.Hour).Add(9 * time.Hour)}, week, ""},
		{"after --until", "2026/12/27/08/a.ndjson", parity.Options{Until: day(26)}, week, ""},
		{"no sidecar's file", "notes.ndjson", parity.Options{}, week, ""},
		{"a replay has its manifests", "2026/12/25/10/a.ndjson", parity.Options{}, append(replayed("a"), manifest(1, 1, 1, `"done":[{"client":"a","pairs":1}],"final":true`)...), ""},
	} {
		t.Run(c.why, func(t *testing.T) {
			verdict := pass
			if c.reason != "" {
				verdict = inconclusive
			}
			expectVerdict(t, judgeFiles(t, c.options, map[string][]string{"pairs": c.pairs, c.file: nil}), verdict, c.reason)
		})
	}
}

func TestAReplayMustTakeEveryStepAndReadItsRecording(t *testing.T) {
	const steps = `"steps":[{"step":1,"route":"GET /x"},{"step":3,"route":"GET /accounts/{id}"}]`
	shards := func(first, second string) []string {
		return slices.Concat(replayed("a", "b"),
			manifest(1, 2, 2, `"final":true,"done":[{"client":"a","pairs":1}],`+first), manifest(2, 2, 2, `"final":true,"done":[{"client":"b","pairs":1}],`+second))
	}
	refused := lines(pair{client: "b", route: "GET /accounts/{id}", prod: `"status":403`, test: `"status":403`, more: `,"run":"r","source":"replay"`})
	const only, write = `"scope":"only",`, `"routes":[{"route":"(not declared)","reason":"write","requests":7}]`
	for _, c := range []struct {
		why, options string
		lines        []string
		verdict      parity.Verdict
		reason       string
	}{
		{"a step ran for nobody", "", shards(steps+`,"ran":[1]`, `"ran":[1]`), inconclusive, `the replay's step 3 ("GET /accounts/{id}") ran for nobody`},
		{"it ran in another shard", "", shards(steps+`,"ran":[1]`, `"ran":[1,3]`), pass, ""},
		{"its route is ignored", "rules: [{route: 'GET /accounts/{account}', ignore: true}]", shards(steps, `"ran":[1]`), pass, "1 route had nothing to compare"},
		{"one client may have no accounts", "", shards(only+steps, only+`"ran":[1]`), pass, "1 route had nothing to compare"},
		{"it ran, and was always refused", "min_pass_rate: 50%", append(shards(steps, `"ran":[1,3]`), refused...), inconclusive, "was never compared (both 403)"},
		{"much of a recording is unreadable", "", shards(`"entries":100,"unread":2`, `"entries":100,"unread":2`), inconclusive, "could not read 2 of its recording's 100 entries"},
		{"a little is", "", shards(`"entries":100,"unread":1`, `"entries":100,"unread":1`), pass, ""},
		{"its writes were left out", "", shards(write, write), pass, "writes on unnamed routes were not forked"},
	} {
		t.Run(c.why, func(t *testing.T) {
			o := options(t, c.options)
			o.Run = "r"
			expectVerdict(t, run(t, o, c.lines), c.verdict, c.reason)
		})
	}
	r := run(t, parity.Options{}, shards(write, write))
	checkEqual(t, []any{parity.CoversReads, 7}, []any{r.Covers, r.Untested[0].Requests})
}

func TestASliverOfARunPassesOnlyByName(t *testing.T) {
	sunday := pair{time: "2026-12-20T23:00:00Z", test: differentLeg}.clients(1000)
	monday := func(n int) []string { return pair{time: "2026-12-21T00:00:05Z"}.clients(n) }
	const advice = "only 1 client, and the one before had 1,000: judge that one with --run 2026-W51, or this one with --run 2026-W52"
	expectVerdict(t, judgeFiles(t, parity.Options{}, map[string][]string{"a": sunday, "b": monday(1)}), inconclusive, advice)
	expectVerdict(t, run(t, parity.Options{Run: "live"}, sunday, monday(99)), inconclusive, "only 99 clients")
	expectVerdict(t, run(t, parity.Options{}, sunday, monday(100)), pass, "")
	expectVerdict(t, run(t, parity.Options{Run: "2026-W52"}, sunday, monday(1)), pass, "")

	history := parity.Options{History: t.TempDir()}
	expectVerdict(t, run(t, history, sunday), fail, "")
	expectVerdict(t, run(t, history, monday(1)), inconclusive, advice)
	history.Since = day(20).Add(12 * time.Hour)
	expectVerdict(t, run(t, history, monday(1)), pass, "")
}

func TestAReplayOfSomeClientsIsJudgedOnlyByName(t *testing.T) {
	whole := lines(pair{time: lastWeek, test: differentLeg, more: `,"run":"whole","source":"replay"`})
	for _, scope := range []string{"only", "sample"} {
		some := append(replayed("a"), manifest(1, 1, 1, `"scope":"`+scope+`","done":[{"client":"a","pairs":1}],"final":true`)...)
		for _, want := range []string{"", "replay"} {
			r := run(t, parity.Options{Run: want}, whole, some)
			if r.Run != "whole" || r.Verdict != fail || !slices.ContainsFunc(r.Warnings, func(w string) bool { return strings.HasSuffix(w, "only by name: --run r") }) {
				t.Errorf("after a run of the scope %s, %s is %s: %q", scope, r.Run, r.Verdict, r.Warnings)
			}
		}
		expectVerdict(t, run(t, parity.Options{}, some), inconclusive, "judged only by name: add --run r")
		expectVerdict(t, run(t, parity.Options{Run: "r"}, whole, some), pass, "")
	}
}
