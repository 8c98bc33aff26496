package parity_test

import (
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/darkfork/darkfork/capture/lake"
	"github.com/darkfork/darkfork/parity"
	"github.com/darkfork/darkfork/redact"
)

func manifest(shard, shards, clients int, members string) []string {
	return []string{fmt.Sprintf(`{"v":1,"kind":"manifest","id":%q,"time":%q,"run":"r","source":"replay","plan":"p","shard":%d,"shards":%d,"clients":%d,%s}`,
		newID(), friday, shard, shards, clients, members)}
}

func replayed(clients ...string) (all []string) {
	for _, client := range clients {
		all = append(all, pair{client: client, more: `,"run":"r","source":"replay"`}.line())
	}
	return all
}

func TestManifestsSayWhatAClientLacks(t *testing.T) {
	r := run(t, parity.Options{},
		manifest(1, 1, 8, `"due":["whole","unreached","unfinished","short","stuck","none","hurt"]`),
		manifest(1, 1, 8, `"done":[{"client":"whole","pairs":2},{"client":"short","pairs":2},{"client":"stuck","pairs":1,"problem":"step 1 found no account"},`+
			`{"client":"none","pairs":0},{"client":"hurt","pairs":2},{"client":"(unidentified)","pairs":1}]`),
		manifest(1, 1, 8, `"done":[{"client":"whole","pairs":2},{"client":"stuck","pairs":1}],"final":true`), // as a resumed run repeats them
		replayed("whole", "whole", "unfinished", "short", "stuck"),
		lines(pair{client: "hurt", test: differentLeg, more: `,"run":"r","source":"replay"`}))
	got := map[string]string{}
	for _, c := range r.Results {
		got[c.Client] = strings.TrimSpace(string(c.Verdict) + " " + c.Reason)
	}
	want := map[string]string{
		"whole":          "pass",
		"hurt":           "fail", // a failure outranks a missing pair
		"unreached":      "inconclusive the replay did not reach it",
		"unfinished":     "inconclusive the replay did not finish with it",
		"short":          "inconclusive pairs that the replay made for it are missing",
		"(unidentified)": "inconclusive pairs that the replay made for it are missing",
		"stuck":          "inconclusive step 1 found no account",
		"none":           "inconclusive the replay made no pair for it",
	}
	if diff := cmp.Diff(want, got); diff != "" || r.Pairs.Missing != 3 || r.Replay.Arrived != 3 {
		t.Errorf("%d missing, %+v\n%s", r.Pairs.Missing, r.Replay, diff)
	}
}

func TestAReplayPassesOnlyIfItEnded(t *testing.T) {
	first := func(shards, clients int, final bool) []string {
		return append(replayed("a"), manifest(1, shards, clients, fmt.Sprintf(`"done":[{"client":"a","pairs":1}],"final":%t`, final))...)
	}
	second := append(replayed("b"), manifest(2, 2, 2, `"done":[{"client":"b","pairs":1}],"final":true`)...)
	crashed := []string{tally(friday, `"run":"r","source":"replay","process":"p","seen":9,"recorded":5,"dropped":4`)}
	for _, c := range []struct {
		why   string
		lines []string
		want  string
	}{
		{"it ended", first(1, 1, true), "pass 1/1"},
		{"a resumed run made up for a crash", slices.Concat(first(1, 1, true), crashed), "pass 1/1"},
		{"it died, though enough clients pass", first(1, 2, false), "inconclusive 1/2 the replay did not finish, and 1 of 2 clients arrived"},
		{"it died before its first pair", manifest(1, 1, 1, `"due":["a"]`), "inconclusive 0/1 the replay did not finish, and 0 of 1 client arrived"},
		{"a shard never started", first(2, 2, true), "inconclusive 1/2 1 of the replay's 2 shards (2) did not finish"},
		{"the shards had different lists", slices.Concat(first(2, 2, true), second[:1], []string{strings.Replace(second[1], `"plan":"p"`, `"plan":"q"`, 1)}),
			"inconclusive 2/2 the replay's shards were started with different lists"},
		{"both shards ended", slices.Concat(first(2, 2, true), second), "pass 2/2"},
	} {
		t.Run(c.why, func(t *testing.T) {
			older := lines(pair{time: lastWeek, more: `,"run":"older","source":"replay"`})
			r := run(t, parity.Options{MinPassRate: "40%"}, older, c.lines)
			got := fmt.Sprintf("%s %d/%d %s", r.Verdict, r.Clients.Pass, r.Clients.Total, r.Reason)
			if !strings.HasPrefix(got, c.want) || r.Run != "r" || len(r.Warnings) > 0 {
				t.Errorf("run %s: got %s, with warnings %q", r.Run, got, r.Warnings)
			}
		})
	}
}

func TestAPairThatIsReplayedAgainCountsOnceAndFailsIfEitherDid(t *testing.T) {
	good, bad := pair{id: "1", client: "a", more: `,"run":"r","source":"replay"`}, pair{id: "1", client: "a", test: differentLeg, more: `,"run":"r","source":"replay"`}
	for _, order := range [][]string{lines(good, bad), lines(bad, good)} {
		r := run(t, parity.Options{}, order, manifest(1, 1, 1, `"done":[{"client":"a","pairs":1}],"final":true`))
		got := fmt.Sprintln(r.Verdict, r.Pairs.Total, r.Pairs.Duplicate, r.Results[0].Pairs, len(r.Causes), r.Warnings)
		if !strings.HasPrefix(got, "fail 1 1 1 1 [most of the replay's pairs came more than once") {
			t.Error(got)
		}
	}
}

func TestWaitsForLateRecords(t *testing.T) {
	start := manifest(1, 1, 2, `"due":["a","b"]`)
	end := manifest(1, 1, 2, `"done":[{"client":"a","pairs":1},{"client":"b","pairs":1}],"final":true`)
	for _, c := range []struct {
		why        string
		run        string
		now, later []string // later comes after five minutes
		want       parity.Verdict
		waited     time.Duration // to within the longest pause
	}{
		{"nothing is missing", "r", slices.Concat(start, end, replayed("a", "b")), nil, pass, 0},
		{"a pair is late", "r", slices.Concat(start, end, replayed("a")), replayed("b"), pass, 5 * time.Minute},
		{"the manifests are late", "r", replayed("a"), slices.Concat(end, replayed("b")), pass, 5 * time.Minute},
		{"the whole run is late", "r", lines(good), slices.Concat(end, replayed("a", "b")), pass, 5 * time.Minute},
		{"the lake is empty yet", "", nil, lines(good), pass, 5 * time.Minute},
		{"a sidecar's pair is late", "", append(lines(good), tally(friday, `"process":"p","recorded":2`)), lines(good), pass, 5 * time.Minute},
		{"a pair never comes", "r", slices.Concat(start, end, replayed("a")), nil, inconclusive, 20 * time.Minute},
	} {
		t.Run(c.why, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				dir := t.TempDir()
				deliver := func(name string, lines []string) {
					if err := os.WriteFile(filepath.Join(dir, name), []byte(strings.Join(lines, "\n")+"\n"), 0o600); err != nil {
						t.Error(err)
					}
				}
				deliver("now", c.now)
				defer time.AfterFunc(5*time.Minute, func() { deliver("later", c.later) }).Stop()
				l, err := lake.Open(dir)
				if err != nil {
					t.Fatal(err)
				}
				began := time.Now()
				r, err := parity.Run(t.Context(), l, parity.Options{Run: c.run, Wait: 20 * time.Minute, Logger: slog.New(slog.DiscardHandler)})
				if err != nil {
					t.Fatal(err)
				}
				if over := time.Since(began) - c.waited; r.Verdict != c.want || over < 0 || over > time.Minute || c.waited == 0 && over > 0 {
					t.Errorf("got %s after %s", r.Verdict, time.Since(began))
				}
			})
		})
	}
}

func TestRevealsListedClients(t *testing.T) {
	redactor, err := redact.New(redact.Options{Key: []byte("0123456789abcdef")})
	if err != nil {
		t.Fatal(err)
	}
	under := func(key string) []string {
		more := `,"key":"` + key + `"`
		return lines(pair{client: redactor.Client("007"), test: differentLeg, more: more}, pair{client: redactor.Client("7"), more: more})
	}
	o := parity.Options{Clients: listOf("007", "absent"), Redactor: redactor}
	if r := run(t, o, under(redactor.Fingerprint())); r.Results[0].Client != redactor.Client("007") || len(r.Warnings) != 1 {
		t.Errorf("without Reveal: %+v, %q", r.Results[0], r.Warnings)
	}

	o.Reveal = true
	r := run(t, o, under(redactor.Fingerprint()))
	got := []string{r.Results[0].Client, r.Results[0].Token, r.Results[1].Client, r.Results[1].Token}
	want := []string{"007", redactor.Client("007"), redactor.Client("7"), "",
		"the run has no verdict on 1 of the list's 2 clients", "the list does not reveal 1 of the run's 2 clients"}
	if diff := cmp.Diff(want, append(got, r.Warnings...)); diff != "" || r.Clients.Total != 2 {
		t.Errorf("%+v\n%s", r.Clients, diff)
	}
	if _, err := tryRun(o, under("0badc0de")); err == nil || !strings.Contains(err.Error(), "recorded under the redaction key 0badc0de") {
		t.Errorf("under another key: %v", err)
	}
}
