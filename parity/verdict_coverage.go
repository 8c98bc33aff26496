package parity

import (
	"fmt"

	"github.com/darkfork/darkfork/internal/phrase"
)

// coverageProblem returns why the run covers too little to pass, or "" if it covers enough.
func (l limits) coverageProblem(r run, result *Result) string {
	pairs := result.Pairs
	missing := pairs.Dropped + pairs.Missing + pairs.Unreadable
	found := pairs.Total + pairs.Ignored + pairs.Revalidated
	if compareShare(missing, max(found, 1), l.maxMissing) > 0 {
		allowed := toFloat(l.maxMissing)
		return fmt.Sprintf("%s dropped, missing or unreadable, or %s of the run's pairs; --max-missing allows %s",
			phrase.Count(missing, "record"), phrase.Percent(float64(missing)/float64(max(found, 1)), allowed), phrase.Limit(allowed))
	}
	return ""
}

// withUntested returns the reason for a pass, after what was not tested.
func withUntested(result *Result, reason string) string { return reason }

func whyNoClients(pairs PairCounts, w window) string {
	switch {
	case pairs.Ignored > 0:
		return "every pair of the run is on an ignored route"
	case pairs.Dropped > 0:
		return "the run has no pairs, and " + phrase.Count(pairs.Dropped, "dropped record")
	case pairs.Missing > 0:
		return "the run has no pairs, and " + phrase.Count(pairs.Missing, "missing record")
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
	if c := result.Coverage; c != nil && c.Unclosed > 0 {
		warn("no final tally from %s: still running, or crashed and the last requests are not counted", phrase.Count(c.Unclosed, "sidecar"))
	}
	switch result.Scope {
	case "":
	case scopeOnly:
		if how.originals == nil {
			warn("the run is a replay of one client: name another with --run")
		}
	default:
		warn("the run is a replay of a sample, and says nothing of the other clients")
	}
	return warnings
}
