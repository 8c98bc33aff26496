package parity_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/darkfork/darkfork/parity"
)

// week returns the lines of the nth weekly run, of 200 clients. Each fault makes a range of
// them fail.
func week(n int, more string, faults ...fault) []string {
	var all []string
	for i := range 200 {
		p := bodies(`{"n":1}`, `{"n":1}`)
		for _, f := range faults {
			if f.from <= i && i < f.to {
				p = bodies(fmt.Sprintf(`{%q:100}`, f.field), fmt.Sprintf(`{%q:110}`, f.field))
			}
		}
		p.id, p.client, p.more = fmt.Sprint(n, "-", i, len(more)), fmt.Sprint("c", i), more
		p.time = time.Date(2026, 1, 7*n-6, 12, 0, 0, 0, time.UTC).Format(time.RFC3339)
		all = append(all, p.line())
	}
	return all
}

type fault struct {
	field    string
	from, to int // the range of clients
}

// trendIn lists each run's week and pass rate, and what it is marked with.
func trendIn(r *parity.Result) string {
	var all []string
	for _, p := range r.Trend {
		marks := slices.Clone(p.Changed)
		if p.Anomaly {
			marks = append(marks, "anomaly")
		}
		for _, c := range p.NewCauses {
			marks = append(marks, c.Path)
		}
		all = append(all, strings.TrimSpace(fmt.Sprint(strings.TrimPrefix(p.Run, "2026-"), " ", p.PassRate, " ", strings.Join(marks, " "))))
	}
	return strings.Join(all, ", ")
}

func TestASignificantDropIsAnAnomaly(t *testing.T) {
	r := run(t, parity.Options{}, week(1, "", fault{"old", 0, 40}), week(2, "", fault{"old", 0, 20}), week(3, "", fault{"old", 0, 24}),
		week(4, "", fault{"old", 0, 24}, fault{"price", 100, 160}), week(5, "", fault{"old", 0, 24}, fault{"price", 100, 160}, fault{"cash", 190, 192}))
	checkEqual(t, "W01 0.8, W02 0.9, W03 0.88, W04 0.58 anomaly $.price, W05 0.57", trendIn(r))
	var got []string
	for _, c := range r.Causes {
		got = append(got, fmt.Sprint(c.Path, " ", c.FirstRun, " ", c.New))
	}
	checkEqual(t, []string{"$.price 2026-W04 false", "$.old 2026-W01 false", "$.cash 2026-W05 true"}, got)
}

func TestChangedVerdictsAreMarked(t *testing.T) {
	r := run(t, parity.Options{}, week(1, "", fault{"a", 0, 3}), week(2, "", fault{"a", 1, 4}), week(3, "", fault{"a", 0, 2}, fault{"a", 4, 5}))
	changes := map[string]string{}
	for _, c := range r.Results {
		if c.Change != "" {
			changes[c.Client] = c.Change
		}
	}
	checkEqual(t, map[string]string{"c0": "flaky", "c2": "newly fixed", "c3": "flaky", "c4": "newly failing"}, changes)
	checkEqual(t, &parity.Changes{Since: "2026-W02", NewlyFailing: 1, NewlyFixed: 1, Flaky: 2}, r.Changes)

	// An outage that ends makes nobody flaky.
	r = run(t, parity.Options{}, week(1, ""), week(2, "", fault{"a", 0, 50}), week(3, ""))
	checkEqual(t, &parity.Changes{Since: "2026-W02", NewlyFixed: 50}, r.Changes)
}

func runWithHistory(t *testing.T, history, settings string, lines ...[]string) *parity.Result {
	t.Helper()
	o := options(t, settings)
	o.History = history
	return run(t, o, lines...)
}

func TestAHistoryReplacesExpiredPairs(t *testing.T) {
	weeks := [][]string{week(1, "", fault{"a", 0, 3}), week(2, "", fault{"a", 1, 4}), week(3, "", fault{"a", 1, 4}, fault{"b", 50, 99}), week(4, "", fault{"a", 0, 2})}
	history := filepath.Join(t.TempDir(), "new")
	var r *parity.Result
	for _, w := range weeks {
		r = runWithHistory(t, history, "", w)
	}
	checkEqual(t, run(t, parity.Options{Command: r.Command}, weeks...), r)

	// The result is the same if a run is scored again, or if half of an old run has expired
	// from the lake.
	checkEqual(t, r, runWithHistory(t, history, "", weeks[2][100:], weeks[3]))
	checkEqual(t, []string{"the history keeps its summary of this run, which had 200 pairs"}, runWithHistory(t, history, "", weeks[2][100:]).Warnings)
	checkEqual(t, r, runWithHistory(t, history, "", weeks[3]))
}

func TestAChangeOfSettingsIsMarked(t *testing.T) {
	history, broken := t.TempDir(), fault{"a", 0, 100}
	runWithHistory(t, history, "", week(1, `,"key":"k1"`, broken))
	r := runWithHistory(t, history, "rules: [{path: $.a, ignore: true}]", week(1, `,"key":"k1"`, broken), week(2, `,"key":"k1"`, broken))
	checkEqual(t, &parity.Changes{Since: "2026-W01", NewlyFixed: 100, Changed: []string{"rules"}}, r.Changes)

	runWithHistory(t, history, "", week(3, `,"key":"k1"`, broken)) // stricter settings explain a drop
	runWithHistory(t, history, "threshold: 6%", week(4, `,"key":"k1"`, broken))
	// Looser ones do not.
	r = runWithHistory(t, history, "{threshold: 6%, rules: [{path: $.b, ignore: true}]}", week(5, `,"key":"k2"`, broken, fault{"c", 100, 200}))
	checkEqual(t, "W01 0.5, W02 1 rules, W03 0.5 rules, W04 0.5 threshold, W05 0 rules key anomaly $.c", trendIn(r))
}

func TestEditingARuleOnANewShapeIsAChangeOfRules(t *testing.T) {
	var r *parity.Result
	history := t.TempDir()
	for i, rule := range []string{"{path: $.x, test_path: $.y}", "{path: $.x, test_path: $.z}", "{status: {200: 201}}", "{status: {200: 202}}", "{status: {200: 202}}"} {
		r = runWithHistory(t, history, "rules: ["+rule+"]", week(i+1, "")[:2])
	}
	checkEqual(t, "W01 1, W02 1 rules, W03 1 rules, W04 1 rules, W05 1", trendIn(r))
}

func TestARuleThatHidNothingExplainsNoDrop(t *testing.T) {
	history := t.TempDir()
	runWithHistory(t, history, "rules: [{path: $.tpyo, ignore: true}]", week(1, ""))
	checkEqual(t, "W01 1, W02 0.5 rules anomaly $.a", trendIn(runWithHistory(t, history, "", week(2, "", fault{"a", 0, 100}))))
}

func TestInvestigatingARunLeavesTheHistoryUnchanged(t *testing.T) {
	const lenient = "rules: [{path: $.a, ignore: true}]"
	history, lake := t.TempDir(), append(week(1, "", fault{"a", 0, 100}), week(2, "", fault{"a", 0, 100})...)
	runWithHistory(t, history, "", lake)
	for _, o := range []parity.Options{{Run: "2026-W01"}, {Client: "c1"}, {Suggest: true}} {
		o.History, o.Rules = history, options(t, lenient).Rules
		run(t, o, lake)
	}
	checkEqual(t, "W01 0.5, W02 0.5, W03 1", trendIn(run(t, parity.Options{History: history, Client: "c1"}, week(3, ""))))

	runWithHistory(t, history, lenient, lake) // the newest run's summary is replaced
	checkEqual(t, "W01 0.5, W02 1 rules, W03 1", trendIn(runWithHistory(t, history, lenient, week(3, ""))))
}

func TestAnOutageHidesNoBreak(t *testing.T) {
	var outage []string
	for _, line := range week(2, "") {
		outage = append(outage, strings.Replace(line, `"test":{`, `"test":{"error":"unreachable",`, 1))
	}
	r := run(t, parity.Options{}, week(1, "", fault{"old", 0, 10}), outage, week(3, "", fault{"old", 0, 10}, fault{"new", 100, 200}))
	checkEqual(t, "W01 0.95, W02 0 anomaly, W03 0.45 anomaly $.new", trendIn(r))
	checkEqual(t, []any{&parity.Changes{Since: "2026-W01", NewlyFailing: 100}, true, false}, []any{r.Changes, r.Causes[0].New, r.Causes[1].New})
}

func TestARunThatSinceCutsIsNotInTheTrend(t *testing.T) {
	thursday := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	checkEqual(t, "W02 1", trendIn(run(t, parity.Options{Since: thursday}, week(1, ""), week(2, ""))))
	checkEqual(t, "W01 1, W02 1", trendIn(run(t, parity.Options{Since: thursday.AddDate(0, 0, -3)}, week(1, ""), week(2, ""))))
	history := t.TempDir()
	checkEqual(t, 1, len(run(t, parity.Options{Since: thursday, History: history}, week(1, "")).Warnings))
	checkEqual(t, "W02 1", trendIn(runWithHistory(t, history, "", week(2, ""))))
	named := append(week(0, `,"run":"r"`), week(1, `,"run":"r"`)...)
	checkEqual(t, "W02 1", trendIn(run(t, parity.Options{Since: thursday}, named, week(2, ""))))
}

func TestEachSourceAndScopeHasItsOwnTrend(t *testing.T) {
	history := t.TempDir()
	replayed := func(n int, scope string) []string {
		name := fmt.Sprint("r", n)
		manifest := fmt.Sprintf(`{"v":1,"kind":"manifest","id":%q,"time":"2026-01-01T00:00:00Z","run":%q,"source":"replay","plan":"p","scope":%q,"shard":1,"shards":1,"clients":200,"final":true}`, newID(), name, scope)
		return append(week(n, fmt.Sprintf(`,"source":"replay","run":%q`, name)), manifest)
	}
	runsIn := func(lines []string) (names []string) {
		for _, p := range runWithHistory(t, history, "", lines).Trend {
			names = append(names, p.Run)
		}
		return names
	}
	checkEqual(t, [][]string{{"2026-W01"}, {"r2"}, {"r3"}, {"r4"}, {"r5"}, {"r2", "r6"}, {"r3", "r7"}, {"2026-W01", "2026-W08"}}, [][]string{
		runsIn(week(1, "")), runsIn(replayed(2, "")), runsIn(replayed(3, "sample")), runsIn(replayed(4, "only")), runsIn(replayed(5, "only")),
		runsIn(replayed(6, "")), runsIn(replayed(7, "sample")), runsIn(week(8, "")),
	})
}

// Users have stored such files, so the golden one is never rewritten.
func TestHistoryVersion1(t *testing.T) {
	const (
		golden   = "testdata/history-v1"
		settings = "{headers: [ETag], max_failing_pairs: 1%, rules: [{path: $.x, within: 5s}, {route: 'GET /{id}', path: $.y, exact: true}]}"
	)
	written := t.TempDir()
	runWithHistory(t, written, settings, append(week(1, `,"key":"k1"`, fault{"a", 0, 3})[:8], call{leg: "prod"}.line("1-0 11"), call{leg: "prod"}.line("1-1 11")))
	const name = "/live/2026-w01.74b927d2.json"
	released, _ := os.ReadFile(golden + name)
	want := strings.Replace(string(released), `"scoring":{`, `"scoring":{"version":2,`, 1)
	if got, err := os.ReadFile(written + name); err != nil || string(got) != want {
		t.Errorf("wrote %s (%v), want %s", got, err, want)
	}

	read := t.TempDir()
	if err := os.CopyFS(read, os.DirFS(golden)); err != nil {
		t.Fatal(err)
	}
	r := runWithHistory(t, read, settings, week(2, `,"key":"k1"`, fault{"a", 2, 5}))
	checkEqual(t, []any{"W01 0.625, W02 0.985 scoring", "2026-W01"}, []any{trendIn(r), r.Causes[0].FirstRun})
	r = runWithHistory(t, written, settings, week(2, `,"key":"k1"`, fault{"a", 2, 5}))
	checkEqual(t, &parity.Changes{Since: "2026-W01", NewlyFailing: 2, NewlyFixed: 2}, r.Changes)
}

func TestAChangeOfScoringLooksLikeNoRegression(t *testing.T) {
	history := t.TempDir()
	runWithHistory(t, history, "", week(1, ""))
	files, _ := filepath.Glob(history + "/live/*.json")
	summary, _ := os.ReadFile(files[0])
	if err := os.WriteFile(files[0], []byte(strings.Replace(string(summary), `"version":2,`, "", 1)), 0o600); err != nil {
		t.Fatal(err)
	}
	r := runWithHistory(t, history, "", week(2, "", fault{"a", 0, 100}))
	checkEqual(t, []any{"W01 1, W02 0.5 scoring", false, false, "", &parity.Changes{Since: "2026-W01", Changed: []string{"scoring"}}},
		[]any{trendIn(r), r.Trend[1].Anomaly, r.Causes[0].New, r.Results[0].Change, r.Changes})

	r = runWithHistory(t, history, "", week(3, "", fault{"b", 0, 200}))
	checkEqual(t, []any{true, true, 100}, []any{r.Trend[2].Anomaly, r.Causes[0].New, r.Changes.NewlyFailing})
}

func TestAHistoryThatCannotBeReadIsAnError(t *testing.T) {
	for text, want := range map[string]string{
		`{"v":2,"run":7}`:    "is version 2",
		`{"v":1,"run":"r","`: "is damaged",
		``:                   "is damaged",
		`{"name":"other"}`:   "is not a run's summary",
	} {
		history := t.TempDir()
		runWithHistory(t, history, "", week(1, ""))
		if err := os.WriteFile(filepath.Join(history, "live", "r.0123abcd.json"), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		_, err := tryRun(parity.Options{History: history}, week(2, ""))
		if err == nil || !strings.Contains(err.Error(), "r.0123abcd.json "+want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

func TestRunNamesCannotEscapeTheHistoryFolder(t *testing.T) {
	history := t.TempDir()
	names := []string{"../../up", "Week 1", "week/1", ".", strings.Repeat("長", 200)}
	var r *parity.Result
	for i, name := range names {
		r = runWithHistory(t, history, "", week(i+1, fmt.Sprintf(`,"run":%q`, name))[:1])
	}
	stored, err := filepath.Glob(filepath.Join(history, "live", "*"))
	checkEqual(t, []any{len(names), len(names), nil}, []any{len(r.Trend), len(stored), err})
}
