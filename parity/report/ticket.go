package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/darkfork/darkfork/internal/phrase"
	"github.com/darkfork/darkfork/parity"
	"github.com/darkfork/darkfork/parity/internal/reason"
)

// A subject is what a ticket is about: one of a result's clients, causes or pairs. A Pair may come with its
// Client, which saves a search.
type subject struct {
	Client *parity.ClientResult
	Cause  *parity.Cause
	Pair   *parity.PairDetail
}

// ticket returns the Markdown ticket of one subject of a whole result, with the pairs that r.Kept has.
// For a result that has an Explanation, it returns the ticket of that.
func ticket(r *parity.Result, about subject) string {
	if r.Explanation() == nil {
		r = narrow(r, about)
	}
	var d document
	d.ticket(r)
	var text strings.Builder
	_ = d.writeTo(&text) // a Builder cannot fail
	return text.String()
}

// narrow returns r as --client, --cause or --pair would have it, but with only the pairs that were kept.
func narrow(r *parity.Result, about subject) *parity.Result {
	one, e := *r, new(parity.Explanation)
	one.Results, one.Causes = nil, nil
	keep := func(differences ...parity.Difference) {
		for _, d := range differences {
			if p := r.Kept[d.ID]; p != nil && !slices.ContainsFunc(e.Pairs, func(kept parity.PairDetail) bool { return kept.ID == p.ID }) {
				e.Pairs = append(e.Pairs, *p)
			}
		}
	}
	clients := func(match func(*parity.ClientResult) bool, limit int) (found []parity.ClientResult) {
		for i := 0; i < len(r.Results) && len(found) < limit; i++ {
			if match(&r.Results[i]) {
				found = append(found, r.Results[i])
			}
		}
		return found
	}
	causes := func(ids []string) (found []parity.Cause) {
		for i := range r.Causes {
			if slices.Contains(ids, r.Causes[i].ID) {
				found = append(found, r.Causes[i])
			}
		}
		return found
	}
	if about.Client != nil {
		one.Results = []parity.ClientResult{*about.Client}
	}

	switch p, cause, c := about.Pair, about.Cause, about.Client; {
	case p != nil:
		one.Pair, e.Pairs = e, []parity.PairDetail{*p}
		verdict, why := reason.Pair(p.Outcome, p.Reason, r.Threshold)
		one.Verdict, one.Reason = parity.Verdict(verdict), why
		one.Causes = causes(mapSlice(p.Differences, func(d parity.Difference) string { return d.Cause }))
		if c == nil {
			one.Results = clients(func(c *parity.ClientResult) bool { return c.Client == p.Client || c.Token == p.Client }, 1)
		}
	case cause != nil:
		one.Cause, one.Causes = e, []parity.Cause{*cause}
		for i := range r.Causes {
			if other := &r.Causes[i]; other.Bug == cause.Bug && other.Bug != "" && other.ID != cause.ID {
				one.Causes = append(one.Causes, *other)
			}
		}
		one.Verdict, one.Reason = parity.Fail, reason.Cause(cause.ID, cause.Clients, r.Clients.Total)
		one.Results = clients(func(c *parity.ClientResult) bool { return slices.Contains(c.Causes, cause.ID) }, min(cause.Clients, markdownRows))
		keep(cause.Examples...)
	case c != nil:
		one.Client, one.Causes = e, causes(c.Causes)
		one.Verdict, one.Reason = c.Verdict, c.Reason
		if c.Reason == "" || c.Verdict == parity.Fail {
			one.Reason = reason.Client(c.Failing, c.Compared, r.Threshold)
		}
		if c.Worst != nil {
			keep(*c.Worst)
		}
		keep(c.Differences...)
		e.PairsCut = c.Pairs - len(e.Pairs)
	default:
		one.Client = e
	}
	return &one
}

// explainedCause returns the cause of a result that explains one.
func explainedCause(r *parity.Result) parity.Cause {
	if len(r.Causes) == 0 {
		return parity.Cause{}
	}
	return r.Causes[0]
}

// explainedPair returns the pair of a result that explains one.
func explainedPair(r *parity.Result) parity.PairDetail {
	if len(r.Pair.Pairs) == 0 {
		return parity.PairDetail{}
	}
	return r.Pair.Pairs[0]
}

// againCommand returns the command that gives the same explanation as r.
func againCommand(r *parity.Result) string {
	switch {
	case r.Cause != nil:
		return command(r, "--cause", explainedCause(r).ID)
	case r.Pair != nil:
		return command(r, "--pair", explainedPair(r).ID)
	}
	c := explainedClient(r)
	return command(r, "--client", cmp.Or(c.Token, c.Client))
}

// subjectFacts say what an explanation is about.
func subjectFacts(r *parity.Result) []fact {
	c := explainedClient(r)
	client := fact{"Client", join(" ", inert(c.Client), inert(c.Token))}
	switch {
	case r.Cause != nil:
		cause := explainedCause(r)
		b, fixed := bugOf(r, cause), "it alone"
		if len(b.Causes) > 1 {
			fixed = "its bug"
		}
		return []fact{
			{"Cause", fmt.Sprintf("%s: %s on %s (%s)", inert(cause.ID), causeLabel(cause.Path, cause.Kind, cause.Statuses), inert(cause.Route), inert(cause.Kind))},
			{"Clients", fmt.Sprintf("%s of the run's %s have it; fixing %s %s", phrase.Number(cause.Clients), phrase.Number(r.Clients.Total), fixed, gain(b))},
			{"Delta", cmp.Or(deltaRange(r, cause), causeDelta(r, cause))},
			{"First seen", inert(cause.FirstRun)},
		}
	case r.Pair != nil:
		client.Text = cmp.Or(client.Text, inert(explainedPair(r).Client))
		return []fact{client, {"Route", inert(explainedPair(r).Route)}}
	}
	return []fact{client, {"Pairs", clientStatus(c)}}
}

// causeClientTable lists the clients of the cause that r explains. It is empty for any other result.
func causeClientTable(r *parity.Result, limit int) table {
	if r.Cause == nil {
		return table{}
	}
	cause := explainedCause(r)
	columns := []column{clientColumn, {"Pairs", proseStyle, 40}, {"Other causes", codeStyle, 30}}
	t := newTable("Clients", r.Results, limit, columns, func(c parity.ClientResult) []string {
		return []string{c.Client, clientStatus(c), strings.Join(filter(c.Causes, func(id string) bool { return id != cause.ID }), " ")}
	})
	t.Total = max(t.Total, cause.Clients)
	return t
}
