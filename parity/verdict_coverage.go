package parity

import (
	"cmp"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strings"
	"time"

	"github.com/darkfork/darkfork/internal/payload"
	"github.com/darkfork/darkfork/internal/phrase"
	"github.com/darkfork/darkfork/parity/internal/score"
)

// coverageProblem returns why the run covers too little to pass, or "" if it covers enough.
func (l limits) coverageProblem(r run, result *Result) string {
	return cmp.Or(r.unchosen, r.emptyFileProblem(), l.missingProblem(r, result.Pairs), l.recordingProblem(r), l.writesProblem(r), r.gaps.problem)
}

// missingProblem holds against maxMissing the requests that are not in the lake, and those that are and
// never reached the test path.
func (l limits) missingProblem(r run, pairs PairCounts) string {
	absent := pairs.Dropped + pairs.Missing + pairs.Unreadable
	found := pairs.Total + pairs.Ignored + pairs.Revalidated
	unreached := r.unreached()
	// Nothing says which routes the absent ones were on. But ignored routes, such as a busy health check,
	// must not thin out the unreached.
	stored := big.NewRat(int64(found), int64(max(found+absent+pairs.Lost, 1)))
	if absent+pairs.Lost+unreached == 0 {
		return ""
	}
	judged := max(found-pairs.Ignored, 1)
	reached := new(big.Rat).Mul(stored, big.NewRat(int64(judged-unreached), int64(judged)))
	share := new(big.Rat).Sub(big.NewRat(1, 1), reached)
	if share.Cmp(l.maxMissing) <= 0 {
		return ""
	}
	var parts []string
	if absent > 0 {
		parts = append(parts, phrase.Count(absent, "record")+" dropped, missing or unreadable")
	}
	if pairs.Lost > 0 {
		parts = append(parts, "about "+phrase.Count(pairs.Lost, "pair")+" lost with a sidecar that went silent")
	}
	if unreached > 0 {
		parts = append(parts, phrase.Count(unreached, "pair")+" that never reached the test path")
	}
	allowed := toFloat(l.maxMissing)
	return fmt.Sprintf("%s, or %s of the run's requests; --max-missing allows %s", strings.Join(parts, " and "), phrase.Percent(toFloat(share), allowed), phrase.Limit(allowed))
}

func (l limits) recordingProblem(r run) string {
	for _, name := range slices.Sorted(maps.Keys(r.Plans)) {
		if p := r.Plans[name]; p.Scope != scopeOnly && compareShare(p.Unread, max(p.Entries, 1), l.maxMissing) > 0 {
			return fmt.Sprintf("the replay could not read %s of its recording's %s entries; --max-missing allows %s",
				phrase.Number(p.Unread), phrase.Number(p.Entries), phrase.Limit(toFloat(l.maxMissing)))
		}
	}
	return ""
}

func (r run) emptyFileProblem() string {
	if len(r.emptyFiles) == 0 {
		return ""
	}
	return fmt.Sprintf("a sidecar could store nothing, as on a full disk, so what it dropped is unknown: leave its hour out with --since or --until, or delete the empty file %q",
		r.emptyFiles[0])
}

// isScanner reports whether a live client only asked for what neither path has, or may not give it.
func isScanner(c *score.Client) bool {
	return c.Compared+c.Uncompared > 0 && !c.Succeeded && !c.MayBeServed && !c.Over && !c.Done
}

// withUntested returns the reason for a pass, after what was not tested.
func withUntested(r run, reason string) string {
	const manyUncompared = 10 // one pair in this many
	clauses := r.gaps.summary()
	if uncompared := r.pairsFound() - r.Compared - r.Ignored - r.Revalidated; manyUncompared*uncompared > r.Compared+uncompared {
		clauses = append(clauses, fmt.Sprintf("%s of %s could not be compared", phrase.Number(uncompared), phrase.Count(r.Compared+uncompared, "pair")))
	}
	if r.Served.Ceiling != nil {
		clauses = append(clauses, "only "+phrase.Count(score.MaxRows, "route")+" were checked one by one")
	}
	return strings.Join(append(clauses, reason), "; ")
}

func whyNoClients(r run, pairs PairCounts, w window) string {
	switch {
	case len(r.emptyFiles) > 0:
		return r.emptyFileProblem()
	case pairs.Total > 0:
		return "no pair names a client, and production answered none with a 2xx that holds no error: check the paths, and " + clientFromAdvice
	case pairs.Revalidated > 0:
		return "production answered only 304, which has nothing to compare"
	case pairs.Ignored > 0:
		return "every pair of the run is on an ignored route"
	case pairs.Dropped > 0:
		return "the run has no pairs, and " + phrase.Count(pairs.Dropped, "dropped record")
	case pairs.Missing > 0:
		return "the run has no pairs, and " + phrase.Count(pairs.Missing, "missing record")
	case pairs.Lost > 0:
		return "the run has no pairs, and about " + phrase.Count(pairs.Lost, "pair") + " lost with a sidecar that went silent"
	case !w.since.IsZero() || !w.until.IsZero():
		return "the lake holds no pairs within --since and --until"
	case pairs.Unreadable > 0:
		return "the lake holds no pair that can be read"
	}
	return "the lake holds no pairs"
}

func coverageWarnings(r run, result *Result, how *comparison) (warnings []string) {
	warn := func(format string, args ...any) { warnings = append(warnings, fmt.Sprintf(format, args...)) }
	if problem := r.unfinishedReplay(result.Replay); problem != "" && problem != result.Reason {
		warn("%s", problem)
	}
	for _, problem := range []string{r.unchosen, r.emptyFileProblem()} {
		if problem != "" && problem != result.Reason && result.Scope == "" {
			warn("%s", problem)
		}
	}
	if r.Source == replay && !r.hasManifests() {
		warn("the replay has no manifests, so what it never reached is not counted")
	}
	if r.hasManifests() && 2*r.Duplicate > result.Pairs.Total {
		warn("most of the replay's pairs came more than once, and a client fails if any of them does: give each replay a --run of its own")
	}
	if result.Pairs.Missing > 0 && !r.hasManifests() {
		warn("%s that the tallies tell of did not reach the lake: a spool may still hold them (see --wait and darkfork flush); leave out hours that were deleted with --since",
			phrase.Count(result.Pairs.Missing, "pair"))
	}
	if c := result.Coverage; c != nil && c.Unclosed > 0 && result.Pairs.Lost > 0 {
		first := c.UnclosedSidecars[0]
		warn("no final tally from %s; %q has been silent since %s: to judge only what came later, give a --since after that",
			phrase.Count(c.Unclosed, "sidecar"), payload.Truncate(first.Process, maxName), first.Last.UTC().Format(time.RFC3339))
	} else if c != nil && c.Unclosed > 0 {
		warn("no final tally from %s: still running, or crashed and the last requests are not counted", phrase.Count(c.Unclosed, "sidecar"))
	}
	switch result.Scope {
	case "":
	case scopeOnly:
		if how.originals == nil {
			warn("the run is a replay of one client, and says nothing of the others")
		}
	default:
		warn("the run is a replay of a sample, and says nothing of the other clients")
	}
	return warnings
}
