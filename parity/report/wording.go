package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/darkfork/darkfork/capture/lake"
	"github.com/darkfork/darkfork/internal/payload"
	"github.com/darkfork/darkfork/internal/phrase"
	"github.com/darkfork/darkfork/parity"
)

// inert escapes the characters that a terminal would act on.
func inert(text string) string { return phrase.Inert(text) }

// maxTextSize is the most bytes of any one text from a payload, in a report whose size is bounded.
const maxTextSize = 400

// safeText escapes the control characters of text from a payload, and bounds its length.
func safeText(text string) string { return payload.Truncate(inert(text), maxTextSize) }

// value shows one side of a difference.
func value(side []byte) string {
	if len(side) == 0 {
		return "(missing)"
	}
	if _, ok := tokenIn(side); ok { // it may stand for a number
		return string(side[1 : len(side)-1])
	}
	return inert(string(side))
}

// sides gives a difference's two values. A part of a long array that was reordered would say less than words do.
func sides(d parity.Difference) (prod, test string) {
	if d.Kind == "order" && d.Clipped {
		return "(elements)", "(elements in another order)"
	}
	return value(d.Prod), value(d.Test)
}

// fieldLabel names the place of a difference.
func fieldLabel(path, kind string) string {
	switch {
	case kind == "status" || kind == "no answer":
		return "(status)"
	case path == "$":
		return "(whole body)"
	}
	return inert(path)
}

// differenceLabel is fieldLabel for a difference that may stand for those of other elements.
func differenceLabel(d parity.Difference) string {
	if d.Others == 0 {
		return fieldLabel(d.Path, d.Kind)
	}
	return fieldLabel(d.Path, d.Kind) + " (1 of " + phrase.Number(1+d.Others) + " in the pair)"
}

// causeLabel is fieldLabel for a cause, which has its statuses if it is of that kind.
func causeLabel(path, kind, statuses string) string {
	return cmp.Or(inert(statuses), fieldLabel(path, kind))
}

func damageLocation(d lake.Damage) string {
	if d.Line == 0 {
		return inert(d.File)
	}
	return fmt.Sprintf("%s:%d", inert(d.File), d.Line)
}

// timeSpan says when a run's pairs were recorded.
func timeSpan(r *parity.Result) string {
	if r.First.IsZero() {
		return ""
	}
	const layout = "2006-01-02 15:04"
	first, last := r.First.Format(layout), r.Last.Format(layout)
	if first == last {
		return first + " UTC"
	}
	return first + " to " + last + " UTC"
}

// runOrigin says where a run came from, and when.
func runOrigin(r *parity.Result) string { return inert(join(", ", r.Source, r.Scope, timeSpan(r))) }

// join leaves out the parts that are empty.
func join(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), separator)
}

// withPart follows the start of a list with "(1 of 10 pairs)", unless that is all of it.
func withPart(text string, shown, total int, noun string) string {
	if shown >= total || text == "" {
		return text
	}
	return text + " (" + phrase.Part(shown, total, noun) + ")"
}

// endWithPart is withPart for items that each have a line.
func endWithPart(items []string, total int, noun string) []string {
	items = slices.Clone(items)
	if n := len(items); n > 0 {
		items[n-1] = withPart(items[n-1], n, total, noun)
	}
	return items
}

func clientCounts(c parity.ClientCounts) string {
	passing := phrase.Number(c.Pass-c.Accepted) + " pass"
	if c.Accepted > 0 {
		passing += ", " + phrase.Number(c.Accepted) + " accepted"
	}
	return fmt.Sprintf("%s: %s, %s fail, %s inconclusive", phrase.Number(c.Total), passing, phrase.Number(c.Fail), phrase.Number(c.Inconclusive))
}

func pairCounts(p parity.PairCounts) string {
	text := fmt.Sprintf("%s: %s compared, %s uncompared", phrase.Number(p.Total), phrase.Number(p.Compared), phrase.Number(p.Uncompared))
	if p.Duplicate > 0 {
		text += "; " + phrase.Count(p.Duplicate, "duplicate") + " passed over"
	}
	return join("; ", text, missedWrites(p))
}

// missedWrites counts the writes that the test path missed, if there are any.
func missedWrites(p parity.PairCounts) string {
	if p.MissedWrites == 0 {
		return ""
	}
	return "the test path missed " + phrase.Count(p.MissedWrites, "write")
}

// criterion says what it takes for a client to fail.
func criterion(r *parity.Result) string {
	text := "a field differs by over " + phrase.Limit(r.Threshold)
	if r.Score == "mean" {
		text = "a pair's mean delta is over " + phrase.Limit(r.Threshold)
	}
	if r.MaxFailingPairs > 0 {
		text += " in more than " + phrase.Limit(r.MaxFailingPairs) + " of its compared pairs"
	}
	return text
}

// coverage summarizes the run's tallies or manifests, if it has any.
func coverage(r *parity.Result) string {
	if p := r.Replay; p != nil {
		text := fmt.Sprintf("%s of the replay's %s arrived", phrase.Number(p.Arrived), phrase.Count(p.Clients, "client"))
		if p.Shards > 1 {
			text += fmt.Sprintf("; %s of %s finished", phrase.Number(p.Shards-len(p.Unfinished)), phrase.Count(p.Shards, "shard"))
		}
		return text
	}
	c := r.Coverage
	if c == nil {
		return ""
	}
	seen := phrase.Count(c.Seen, "request")
	if known := c.NotForked + c.Dropped + c.Found; known > c.Seen { // the tallies lag
		seen = "at least " + phrase.Count(known, "request")
	}
	return fmt.Sprintf("%s seen by %s: %s not forked, %s dropped, %s found in the lake", seen,
		phrase.Count(c.Sidecars, "sidecar"), phrase.Number(c.NotForked), phrase.Number(c.Dropped), phrase.Number(c.Found))
}

// A reasonCount is a number of records or clients that prove nothing, and why.
type reasonCount struct {
	Count  int
	Reason string
}

// notComparedReasons lists all that was not compared.
func notComparedReasons(r *parity.Result) []reasonCount {
	all := []reasonCount{{r.Pairs.Dropped, "dropped"}, {r.Pairs.Missing, "missing from the lake"},
		{r.Pairs.Lost, "likely lost by silent sidecars"}, {r.Pairs.Unreadable, "unreadable"}}
	for _, u := range r.Uncompared {
		all = append(all, reasonCount{u.Pairs, inert(ruleInWords(r, u.Reason))})
	}
	all = append(all, reasonCount{r.Pairs.Ignored, "on ignored routes"}, reasonCount{r.Pairs.Revalidated, "that production answered with 304"})
	return slices.DeleteFunc(all, func(g reasonCount) bool { return g.Count == 0 })
}

func notCompared(r *parity.Result) string {
	return strings.Join(mapSlice(notComparedReasons(r), func(g reasonCount) string { return phrase.Number(g.Count) + " " + g.Reason }), ", ")
}

// withVerdict returns the clients with the given verdict, which are adjacent in r.Results.
func withVerdict(r *parity.Result, verdict parity.Verdict) []parity.ClientResult {
	from := slices.IndexFunc(r.Results, func(c parity.ClientResult) bool { return c.Verdict == verdict })
	if from < 0 {
		return nil
	}
	to := from
	for to < len(r.Results) && r.Results[to].Verdict == verdict {
		to++
	}
	return r.Results[from:to]
}

// inconclusiveReasons counts the inconclusive clients by reason, commonest first.
func inconclusiveReasons(r *parity.Result) []reasonCount {
	counts := map[string]int{}
	for _, c := range withVerdict(r, parity.Inconclusive) {
		counts[c.Reason]++
	}
	if r.Replay != nil && r.Replay.Unnamed > 0 {
		counts["no record of the replay names it"] += r.Replay.Unnamed
	}
	var all []reasonCount
	for reason, n := range counts {
		all = append(all, reasonCount{n, inert(ruleInWords(r, reason))})
	}
	slices.SortFunc(all, func(a, b reasonCount) int { return cmp.Or(b.Count-a.Count, strings.Compare(a.Reason, b.Reason)) })
	return all
}
