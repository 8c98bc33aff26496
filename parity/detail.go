package parity

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/internal/payload"
	"github.com/darkfork/darkfork/internal/phrase"
	"github.com/darkfork/darkfork/parity/internal/delta"
	"github.com/darkfork/darkfork/parity/internal/score"
	"github.com/darkfork/darkfork/redact"
)

// detail compares a pair again, and lists each difference separately.
func (c *comparer) detail(r *capture.Record) PairDetail {
	p := c.compareListingAll(r)
	d := PairDetail{
		ID: r.ID, Time: r.Time.UTC(), Client: r.Client, Route: r.Route, Request: requestOf(r), Sent: legRequestsOf(r, c.comparison.legs), Prod: answerOf(&r.Prod, r), Test: answerOf(&r.Test, r),
		Outcome: string(Pass), Reason: p.Uncompared, Delta: p.Delta, Differences: []Difference{},
	}
	c.addAnswers(&d, r)
	switch {
	case p.Ignored:
		d.Outcome = "ignored"
	case p.Revalidated:
		d.Outcome = "revalidated"
	case p.Uncompared != "":
		d.Outcome = "uncompared"
	default:
		if p.Over {
			d.Outcome = string(Fail)
		}
		d.Lines = c.lines(r, c.outcome, c.addDifferences(&d))
		return d
	}
	d.Lines = c.lines(r, nil, nil)
	return d
}

// compareListingAll is compare with a finding for each difference.
func (c *comparer) compareListingAll(r *capture.Record) *score.Pair {
	c.walker.ListAll = true
	p := c.compare(r)
	if !p.MoreCauses || len(p.Accepted) == 0 {
		return p
	}
	// The differences past the list may all be accepted too, which shows only once they are grouped by cause.
	c.walker.ListAll = false
	grouped := *c.compare(r)
	c.walker.ListAll = true
	p = c.compare(r)
	p.Over, p.Delta = grouped.Over, grouped.Delta
	return p
}

// addDifferences lists the current pair's differences, and returns the index that each finding got.
func (c *comparer) addDifferences(d *PairDetail) (listed map[int]int) {
	listed = map[int]int{}
	for class := range delta.NumClasses {
		for i, f := range c.pair.Findings {
			if f.Class != class || len(listed) == delta.MaxListAll {
				continue
			}
			difference := annotatedDifference(c.revealedExample(i), f, c.comparison.rules)
			if class == delta.Within {
				difference.ExcuseText = c.comparison.withinText(&c.outcome.Findings[i])
			}
			listed[i] = len(d.Differences)
			d.Differences = append(d.Differences, difference)
		}
	}
	d.DifferencesCut = len(c.pair.Findings) - len(listed) + c.outcome.Unlisted
	d.MoreDifferences = d.DifferencesCut > 0
	return listed
}

// addAnswers adds each leg's headers, and the bodies that were not compared because the outcomes differ.
func (c *comparer) addAnswers(d *PairDetail, r *capture.Record) {
	o := c.comparison.originals
	d.Prod.Headers, d.Test.Headers = responseHeaders(&r.Prod, o), responseHeaders(&r.Test, o)
	if r.Control != nil {
		d.Control = new(answerOf(r.Control, r))
		d.Control.Headers = responseHeaders(r.Control, o)
	}
	a := answersTo(r, &r.Prod, &r.Test, nil)
	if _, differs := a.outcomePart(); differs {
		d.Prod.Body, d.Test.Body = bodyStart(&r.Prod, o), bodyStart(&r.Test, o)
	}
}

// The bounds of an Answer.
const (
	maxShownHeaders = 100
	maxShownAnswer  = 2000 // bytes of its body, and of each header
)

// responseHeaders returns a leg's headers by name, and then its trailers. o may be nil.
func responseHeaders(l *capture.RecordLeg, o *redact.Originals) (all []Header) {
	for _, object := range [...]string{l.Headers, l.Trailers} {
		from := len(all)
		for name, values := range gjson.Parse(object).ForEach {
			for _, value := range values.Array() {
				text := value.String()
				if o != nil {
					text = o.Reveal(text)
				}
				all = append(all, Header{Name: strings.Clone(strings.ToLower(payload.Truncate(name.Str, maxName))), Value: strings.Clone(payload.Truncate(text, maxShownAnswer))})
			}
		}
		slices.SortStableFunc(all[from:], func(a, b Header) int { return strings.Compare(a.Name, b.Name) })
	}
	if len(all) > maxShownHeaders {
		return append(all[:maxShownHeaders:maxShownHeaders], Header{Name: "…", Value: phrase.Part(maxShownHeaders, len(all), "header")})
	}
	return all
}

func bodyStart(l *capture.RecordLeg, o *redact.Originals) string {
	text := storedBody(l)
	if o != nil && l.JSON != "" {
		text = o.RevealJSON(text)
	} else if o != nil {
		text = o.Reveal(text)
	}
	return payload.Truncate(text, maxShownAnswer)
}

// addWrites adds what the pair's played-back calls changed.
func (d *PairDetail) addWrites(kept *score.Detail, rules []*rule) {
	if kept.Uncompared == "" && len(kept.Writes) == 0 {
		return
	}
	own := len(d.Differences)
	if kept.Uncompared != "" {
		d.Outcome, d.Reason, d.Delta, d.Differences, d.DifferencesCut, own = "uncompared", kept.Uncompared, 0, []Difference{}, 0, 0
	}
	counting := slices.IndexFunc(d.Differences, func(d Difference) bool { return d.Excuse != "" })
	if counting < 0 {
		counting = own
	}
	inserted := 0 // the writes that count come before all that is excused
	for _, w := range kept.Writes {
		at := len(d.Differences)
		if w.Class == delta.Over {
			d.Outcome, d.Delta, at = string(Fail), w.Delta, counting+inserted
			inserted++
		}
		d.Differences = slices.Insert(d.Differences, at, annotatedDifference(w.Example, w.Finding, rules))
	}
	listed, cut := shorten(d.Differences, delta.MaxListAll)
	d.Differences, d.DifferencesCut, d.MoreDifferences = listed, d.DifferencesCut+cut, d.DifferencesCut+cut > 0

	for i := range d.Lines {
		l := &d.Lines[i]
		indexes := slices.DeleteFunc(l.Differences(), func(index int) bool { return index >= own })
		for k, index := range indexes {
			if index >= counting {
				indexes[k] += inserted
			}
		}
		l.setDifferences(slices.DeleteFunc(indexes, func(index int) bool { return index >= delta.MaxListAll }))
		if kept.Uncompared != "" && l.Mark != "" {
			l.Mark = LineDiffers
		}
	}
}

func callsOf(callRecords []capture.Record) []Call {
	listed := []Call{}
	for _, leg := range []string{"prod", "test", "control"} {
		for i := range callRecords {
			if call := callRecords[i].Call; call.Leg == leg {
				listed = append(listed, Call{leg, payload.Truncate(call.Service, maxName), requestOf(&callRecords[i]), answerOf(&call.Response, &callRecords[i])})
			}
		}
	}
	return listed
}

func answerOf(l *capture.RecordLeg, r *capture.Record) Answer {
	a := Answer{Status: l.Status, Error: payload.Truncate(string(l.Error), maxName), MS: l.MS}
	if o := outcomeOf(l, r); o.protocol != "" {
		a.Outcome = payload.Truncate(o.String(), maxName)
	}
	return a
}
