package parity

import (
	"cmp"
	"math/big"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/internal/alike"
	"github.com/darkfork/darkfork/internal/body"
	"github.com/darkfork/darkfork/internal/payload"
	"github.com/darkfork/darkfork/parity/internal/calls"
	"github.com/darkfork/darkfork/parity/internal/delta"
	"github.com/darkfork/darkfork/parity/internal/score"
)

// Why a pair's writes could not be judged. Each is the reason of an uncompared pair.
const (
	tapLostAnswer  = "the tap lost production's answer"
	tapDidNotMatch = "the tap refused a write that production made too"
	tapDropped     = "the tap dropped calls"
	tapIsLate      = "the tap's calls have not arrived"
	tooManyWrites  = "too many writes to compare"
	writeNotKept   = "a write's body was not stored"
	writeIsHidden  = "a write's number is hidden on one side"
)

// A writeComparer compares the played-back writes of one pair at a time, and its reads that have other ids. It is
// not safe for concurrent use.
type writeComparer struct {
	*comparer // for its caches, and its pair, which gets only the findings in writes
	exact     *delta.Walker
	current   twoWrites

	unsure string // why the pair cannot pass, although no write is known to differ
	budget int    // see maxMatchingCost
}

func newWriteComparer(how *comparison, minted *mintedIDs) *writeComparer {
	c := &writeComparer{comparer: newComparer(how), exact: delta.NewWalker(new(big.Rat), false), current: twoWrites{minted: minted}}
	c.exact.Suggest, c.exact.MadeUp = how.suggest, c.current.madeUp
	return c
}

// compareWrites returns the differences between a pair's writes, which are valid until the next call. If the
// tap is to blame for what the test path did, it returns a reason instead. doubt is why the lake may lack
// some of the pair's calls, if it may.
func (c *writeComparer) compareWrites(stub *score.Stub, records []capture.Record, doubt string) (p *score.Pair, uncompared string) {
	p = &c.pair
	*p = score.Pair{
		Run: stub.Run, ID: stub.ID, Time: stub.Time, Client: stub.Client, Route: &c.rulesFor(stub.Route).route,
		Example: func(finding int) *score.Example { return c.examples[c.indexOf(finding)] },
	}
	c.examples, c.unsure, c.budget = c.examples[:0], "", maxMatchingCost
	c.current.client = stub.Client
	legs := map[string][]*calls.Call{}
	for i := range records {
		r := &records[i]
		if r.Call.Leg == "test" && r.Call.Playback == capture.Lost {
			return p, tapLostAnswer
		}
		legs[r.Call.Leg] = append(legs[r.Call.Leg], calls.Parse(r))
	}
	for _, test := range legs["test"] {
		c.compareRead(test)
	}
	for leg, all := range legs {
		legs[leg] = slices.DeleteFunc(all, func(call *calls.Call) bool { return !call.Write })
	}
	prods, tests := c.withoutRetries(legs["prod"]), c.withoutRetries(legs["test"])
	partners, extra := c.match(prods, tests)
	controls, _ := calls.Match(prods, legs["control"])
	if c.budget < 0 {
		c.unsure = tooManyWrites
		return p, ""
	}
	for i, prod := range prods {
		switch test := partners[i]; {
		case test == nil && doubt != "" && c.ruleOn(prod, "") == nil:
			c.unsure = doubt
		case test == nil:
			c.add(prod, "", &delta.Finding{Kind: delta.Missing, Prod: requestNode(prod)}, c.ruleOn(prod, ""))
		case test.Call.Playback == capture.Unmatched && c.distance(prod, test) == 0 && c.ruleOn(prod, "") == nil:
			return p, tapDidNotMatch
		default:
			c.markWriteRules(prod, test)
			if !c.compareOne(prod, test, cmp.Or(controls[i], prod), func(field string, f *delta.Finding, by *rule) { c.addField(prod, field, f, by) }) {
				c.unsure = writeNotKept
			}
		}
	}
	for _, test := range extra {
		// What was played back is a call that production made, so only its record can be missing.
		unrecorded := doubt != "" || !slices.ContainsFunc(prods, func(prod *calls.Call) bool { return sameCallee(prod, test) })
		if by := c.ruleOn(test, ""); by == nil && test.Call.Playback == capture.Played && unrecorded {
			c.unsure = cmp.Or(doubt, tapIsLate)
		} else {
			c.add(test, "", &delta.Finding{Kind: delta.Added, Test: requestNode(test)}, by)
		}
	}
	return p, ""
}

// compareRead adds the ids in which a read differs from the one whose answer it got, unless they are minted.
// The dependency would have answered for another thing. The tap has seen to it that nothing else matters.
func (c *writeComparer) compareRead(test *calls.Call) {
	prod := test.PlayedFor()
	if prod == nil {
		return
	}
	c.markWriteRules(prod, test)
	whole := c.compareOne(prod, test, prod, func(field string, f *delta.Finding, by *rule) {
		if f.Kind != delta.Missing && f.Kind != delta.Added {
			c.add(prod, field, f, by)
		}
	})
	if !whole {
		c.unsure = writeNotKept
	}
}

// compareOne shows visit each difference between two writes, with the rule that ignores it, if it is in no
// Outcome. It returns false if their bodies could not be compared.
func (c *writeComparer) compareOne(prod, test, control *calls.Call, visit func(field string, f *delta.Finding, by *rule)) (whole bool) {
	c.current.prod, c.current.test = prod, test
	var paths, queries [3]string
	for i, call := range [...]*calls.Call{prod, test, control} {
		paths[i], queries[i], _ = strings.Cut(call.URL, "?")
	}
	if !c.current.sameURL() {
		visit(urlField, &delta.Finding{Kind: delta.Value, Prod: textNode(paths[0]), Test: textNode(paths[1])}, c.ruleOn(prod, urlField))
	}
	testHeaders := whoseHeaders(test)
	for _, h := range whoseHeaders(prod) {
		i := slices.IndexFunc(testHeaders, func(t headerField) bool { return t.field == h.field })
		if i >= 0 && h.value != testHeaders[i].value && !c.current.same(h.value, testHeaders[i].value) {
			visit(h.field, &delta.Finding{Kind: delta.Value, Prod: textNode(h.value), Test: textNode(testHeaders[i].value)}, c.ruleOn(prod, h.field))
		}
	}
	walk := func(name string, part delta.Part) {
		for _, r := range c.rulesOn(prod, name) {
			part.Rules = append(part.Rules, &r.Rule)
		}
		o := c.exact.Compare(part)
		for i := range o.Findings {
			f := &o.Findings[i]
			if name == queryLabel && string(f.Folded) == "$" {
				visit(urlField, f, c.ruleOn(prod, urlField))
			} else {
				visit(string(f.Folded), f, nil)
			}
		}
		if o.More[delta.Over] { // so that accepting all that are listed passes nobody
			visit("$", &delta.Finding{Kind: delta.Value, Path: []byte("$"), Prod: part.Prod, Test: part.Test}, nil)
		}
	}
	if queries[0] != queries[1] {
		walk(queryLabel, queryPart(queries[0], queries[1], queries[2]))
	}
	if lacksBody(prod) || lacksBody(test) {
		return c.ruleOn(prod, "$") != nil
	}
	sent := test.Sent
	sent.JSON = c.current.withProdKeys()
	walk("$", bodyPart(&prod.Sent, &sent, &control.Sent))
	return true
}

type headerField struct{ field, value string }

// whoseHeaders returns the headers that say whom a call is for, each with its first value.
func whoseHeaders(c *calls.Call) (found []headerField) {
	for name, values := range gjson.Parse(c.Sent.Headers).ForEach {
		if alike.SaysWhose(name.Str) {
			found = append(found, headerField{headerLabel + strings.ToLower(name.Str), values.Get("0").Str})
		}
	}
	return found
}

// lacksBody reports whether a write's record may lack a body that it had.
func lacksBody(c *calls.Call) bool {
	failure := c.Call.Response.Error
	return c.Sent.Unread || c.Write && (failure == capture.Shed || failure == capture.TooLarge) && bodyNode(&c.Sent).Type == delta.Absent
}

// requestNode stands for a write that only one path made.
func requestNode(c *calls.Call) delta.Node {
	r := requestOf(c.Record)
	return textNode(strings.TrimSpace(r.Method + " " + r.URL + " " + r.Body))
}

// rulesOn returns the rules for one part of a write, which include those for all of it.
func (c *writeComparer) rulesOn(call *calls.Call, part string) (rules []*rule) {
	for _, r := range c.rulesFor(*c.pair.Route).writes {
		if (r.write.part == "" || r.write.part == part) && r.write.covers(call) {
			rules = append(rules, r)
		}
	}
	return rules
}

// ruleOn returns a rule that ignores a whole part of a write, or nil.
func (c *writeComparer) ruleOn(call *calls.Call, part string) *rule {
	for _, r := range c.rulesOn(call, part) {
		if r.Ignore && r.Path.At(payload.Root) {
			return r
		}
	}
	return nil
}

// markWriteRules adds to the pair each rule whose field two writes have.
func (c *writeComparer) markWriteRules(prod, test *calls.Call) {
	parts := []string{"$", queryLabel, urlField}
	for _, h := range whoseHeaders(prod) {
		parts = append(parts, h.field)
	}
	for _, name := range parts {
		var rules []*delta.Rule
		for _, r := range c.rulesOn(prod, name) {
			if r.Path.At(payload.Root) {
				c.pair.Matched = append(c.pair.Matched, r.ID)
			} else if !c.matchedInRun()[r.ID] {
				rules = append(rules, &r.Rule)
			}
		}
		_, prodQuery, _ := strings.Cut(prod.URL, "?")
		_, testQuery, _ := strings.Cut(test.URL, "?")
		switch {
		case len(rules) == 0:
		case name == queryLabel:
			c.markMatchedRules(rules, queryPart(prodQuery, testQuery, ""), true)
		default:
			c.markMatchedRules(rules, bodyPart(&prod.Sent, &test.Sent, noLeg), true)
		}
	}
}

// addField adds a difference between two writes.
func (c *writeComparer) addField(prod *calls.Call, field string, f *delta.Finding, by *rule) {
	if f.Class == delta.Over && by == nil && c.current.test.Call.Alike == "" && (mayBeRespelled(&f.Prod, &f.Test) || mayBeRespelled(&f.Test, &f.Prod)) {
		c.unsure = writeIsHidden
		return
	}
	c.add(prod, field, f, by)
}

// add adds a finding to the pair, unless it has one at that place. The field of a whole write is empty.
func (c *writeComparer) add(call *calls.Call, field string, f *delta.Finding, by *rule) {
	p := &c.pair
	prefix := labelOf(call) + payload.Truncate(call.Call.Service, maxName) + " " + payload.Truncate(call.Route, maxName) + " "
	// Any difference is a whole one, since the threshold does not apply.
	found := score.Finding{Class: f.Class, Rule: f.Rule, Place: c.internPlace([]byte(strings.TrimSpace(prefix+field)), f), Delta: 1, Size: f.Size}
	if by != nil {
		found.Class, found.Rule = delta.Hidden, by.ID
	} else if rule, accepted := c.comparison.accepted[causeID(*found.Place)]; accepted && found.Class == delta.Over {
		found.Class, found.Rule = delta.Hidden, rule
		p.Accepted = append(p.Accepted, rule)
	}
	inClass := 0
	for _, g := range p.Findings {
		if g.Class == found.Class && g.Rule == found.Rule && *g.Place == *found.Place {
			return
		}
		if g.Class == found.Class {
			inClass++
		}
	}
	if inClass == delta.MaxFindings {
		p.MoreCauses = p.MoreCauses || found.Class == delta.Over
		return
	}
	switch found.Class {
	case delta.Over:
		p.Over, p.Delta, p.Size = true, 1, max(p.Size, f.Size)
	case delta.Hidden:
		if !slices.Contains(p.Applied, found.Rule) {
			p.Applied = append(p.Applied, found.Rule)
		}
	}
	if found.Class != delta.Hidden {
		found.Pattern, found.Gap, found.Keys = f.Look.Pattern, f.Look.Gap, f.Look.Keys
	}
	e := &score.Example{ID: strings.Clone(p.ID), Delta: 1, Place: found.Place, Values: score.ValuesOf(&f.Prod, &f.Test), Size: f.Size}
	if strings.HasPrefix(field, "$") {
		e.Place = c.internPlace(append([]byte(prefix), f.Path...), f)
		if call.Sent.JSON != "" && mayBeOpened(f) {
			e.Readable = entryFor(field, body.JSON)
		}
	}
	p.Findings, c.examples = append(p.Findings, found), append(c.examples, e)
}

// indexOf returns the index of a finding of the current pair. Its worst is the first of the largest that count.
func (c *writeComparer) indexOf(finding int) int {
	if finding == score.Worst {
		return slices.IndexFunc(c.pair.Findings, func(f score.Finding) bool {
			return f.Class == delta.Over && delta.CompareSizes(f.Size, c.pair.Size) == 0
		})
	}
	return finding
}
