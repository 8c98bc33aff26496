package parity_test

import (
	"encoding/base64"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/darkfork/darkfork/parity"
)

func pairIDs(e *parity.Explanation) (ids []string) {
	for _, p := range e.Pairs {
		ids = append(ids, p.ID)
	}
	return ids
}

func cashPair(id, client string, cash float64) pair {
	p := bodies(`{"cash":100.0}`, fmt.Sprintf(`{"cash":%.1f}`, cash))
	p.id, p.client = id, client
	return p
}

// incompressiblePairs returns failing pairs of as many clients, of about size bytes in all.
func incompressiblePairs(size int) (all []string) {
	random, text := rand.NewChaCha8([32]byte{}), make([]byte, 192<<10)
	for ; size > 0; size -= len(all[len(all)-1]) {
		_, _ = random.Read(text) // it cannot fail
		all = append(all, pair{client: newID(), test: differentLeg, more: `,"padding":"` + base64.StdEncoding.EncodeToString(text) + `"`}.line())
	}
	return all
}

func TestAPairHasItsOwnVerdictInItsOwnRun(t *testing.T) {
	old := cashPair("old", "a", 300)
	old.time = lastWeek
	lake := lines(old, cashPair("near", "a", 101), cashPair("far", "a", 110), pair{id: "shed", test: `"error":"shed"`}, pair{id: "health", client: "(unidentified)", route: "GET /health"})
	for id, want := range map[string]string{
		"old":    "2026-W51 fail, 1 causes, 1 clients",
		"far":    "2026-W52 fail, 1 causes, 1 clients",
		"near":   "2026-W52 pass, 0 causes, 1 clients", // although its client fails
		"shed":   "2026-W52 inconclusive, 0 causes, 1 clients",
		"health": "2026-W52 inconclusive, 0 causes, 0 clients",
	} {
		o := options(t, "rules: [{route: GET /health, ignore: true}]")
		o.Pair = id
		r := run(t, o, lake)
		checkEqual(t, want, fmt.Sprintf("%s %s, %d causes, %d clients", r.Run, r.Verdict, len(r.Causes), len(r.Results)))
		checkEqual(t, []string{id}, pairIDs(r.Pair))
	}
}

func TestAPairThatAReplayRepeatedIsShownByItsFailingAttempt(t *testing.T) {
	first, again := cashPair("p", "a", 100), cashPair("p", "a", 200)
	first.more, again.more = `,"source":"replay"`, `,"source":"replay"`
	for _, o := range []parity.Options{{Pair: "p"}, {Client: "a"}} {
		e := run(t, o, lines(first, again)).Explanation()
		checkEqual(t, []string{"p"}, pairIDs(e))
		checkEqual(t, "fail", e.Pairs[0].Outcome)
	}
}

func TestACauseIsExplainedByItsClientsAndExamples(t *testing.T) {
	lake := lines(
		cashPair("mild", "a", 110), cashPair("median", "b", 130), cashPair("less", "b", 120), cashPair("worst", "c", 150), cashPair("equal", "d", 100),
		pair{client: "e", test: differentLeg},
	)
	cause := run(t, parity.Options{}, lake).Causes[0].ID
	r := run(t, parity.Options{Cause: strings.ToUpper(cause)}, lake)
	checkEqual(t, "the cause "+cause+" fails 3 of 5 clients", r.Reason)
	checkEqual(t, []string{"worst", "median", "mild"}, pairIDs(r.Cause))
	checkEqual(t, []int{1, 3, 1}, []int{r.Cause.PairsCut, len(r.Results), len(r.Causes)})

	accepted := options(t, "rules: [{cause: '"+cause+"', accept: known, until: 2030-01-01}]")
	accepted.Cause = cause
	for want, o := range map[string]parity.Options{"accepts it": accepted, "check the id, and the threshold": {Cause: cause, Threshold: "90%"}} {
		if _, err := tryRun(o, lake); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestKeptPairsAreThoseThatAReportShows(t *testing.T) {
	lake := lines(cashPair("less", "a", 110), cashPair("worst", "a", 150), cashPair("other", "b", 120), cashPair("near", "c", 101))
	for range 2 {
		checkEqual(t, []string{"other", "worst"}, slices.Sorted(maps.Keys(run(t, parity.Options{KeepPairs: true}, lake).Kept)))
		slices.Reverse(lake)
	}
}

func TestKeptPairsComeBackFromATemporaryFileWithinTheirBound(t *testing.T) {
	r := run(t, parity.Options{KeepPairs: true}, incompressiblePairs(26<<20))
	if len(r.Kept) < 90 || len(r.Kept) >= r.Clients.Fail {
		t.Errorf("kept %d pairs of %d", len(r.Kept), r.Clients.Fail)
	}
}
