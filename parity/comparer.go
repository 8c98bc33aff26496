package parity

import (
	"bytes"
	"math/big"
	"slices"
	"strings"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/internal/payload"
	"github.com/darkfork/darkfork/parity/internal/delta"
	"github.com/darkfork/darkfork/parity/internal/score"
	"github.com/darkfork/darkfork/redact"
)

// maxCacheEntries limits each of a comparer's caches. A full cache is cleared.
const maxCacheEntries = 4096

// A comparison says how to compare the answers of a pair. It never changes, so
// goroutines share it.
type comparison struct {
	threshold *big.Rat
	score     string         // "worst" or "mean"
	headers   []string       // lower case, sorted
	rules     []*rule        // indexed by ID
	accepted  map[string]int // the IDs of the accept rules that have not ended, by their causes
	suggest   bool           // also collect the evidence for suggested rules

	originals *redact.Originals // see reveal.go; usually nil
	legs      Legs
}

// A comparer turns pair records into score.Pairs. It is not safe for concurrent use.
type comparer struct {
	comparison *comparison
	walker     *delta.Walker
	moveFinder *delta.MoveFinder
	routes     map[string]*routeRules
	places     map[string]*score.Place
	entries    map[entryKey]string
	matched    map[score.RunID][]bool // by rule ID: the rule has matched, so its path need not be searched again
	key        []byte
	parts      []delta.Part
	linesMade  int // see maxLinesInAll

	record   *capture.Record
	pair     score.Pair
	outcome  *delta.Outcome
	examples []*score.Example // cached for the current pair: the worst leaf's, then one for each finding
	id       string           // a copy of the pair's id, made for its first example
}

// routeRules are the rules that apply on one route.
type routeRules struct {
	route      string
	ignoring   []int
	body       []*delta.Rule
	headers    []*rule
	conditions []*rule
	statuses   []*rule
	writes     []*rule
}

func newComparer(how *comparison) *comparer {
	c := &comparer{
		comparison: how, walker: delta.NewWalker(how.threshold, how.score == "mean"), moveFinder: delta.NewMoveFinder(how.threshold),
		routes: map[string]*routeRules{}, places: map[string]*score.Place{}, entries: map[entryKey]string{}, matched: map[score.RunID][]bool{},
	}
	c.walker.Suggest = how.suggest
	c.pair.Example = c.example
	return c
}

// compare scores a pair. The result is valid until the next call.
func (c *comparer) compare(r *capture.Record) *score.Pair {
	rules := c.rulesFor(r.Route)
	c.record = r
	p := &c.pair
	*p = score.Pair{
		Run: score.RunID{Name: r.Run, Source: r.Source}, ID: r.ID, Time: r.Time, Client: r.Client, Key: r.Key,
		Route: &rules.route, Ignored: len(rules.ignoring) > 0, Example: p.Example,
		Notes: p.Notes[:0], Findings: p.Findings[:0], Accepted: p.Accepted[:0], Hints: p.Hints[:0], Matched: p.Matched[:0], Applied: append(p.Applied[:0], rules.ignoring...), Headers: p.Headers[:0],
	}
	p.SameAsProd = r.Test.Error == capture.SameAsProd
	p.Missed = c.missedWrite(r, rules)
	if p.Ignored {
		return p
	}
	// Timeouts count as latencies, or a test path that hangs would look fast.
	if r.Prod.Error == "" && (r.Test.Error == "" || r.Test.Error == capture.Timeout) {
		p.ProdMS, p.TestMS = r.Prod.MS, r.Test.MS
	}
	a := answersTo(r, &r.Prod, &r.Test, r.Control)
	p.Succeeded = a.prod.outcome.class == succeeded
	p.Served = r.Prod.Error == capture.TooLarge || r.Prod.Status/100 == 3 || r.Prod.Error == "" && p.Succeeded
	p.TestServed = r.Test.Status/100 == 3 || r.Test.Error == "" && a.test.outcome.class == succeeded
	p.Revalidated = a.isRevalidation()
	if p.Revalidated {
		return p
	}
	a.intendedBy = c.statusRuleFor(&a, rules.statuses)
	p.Uncompared = a.uncomparedReason()
	if p.Uncompared != "" && !c.refusalsDiffer(&a, rules.headers) {
		return p
	}
	p.Uncompared = ""
	ruling := c.evalConditions(r, rules.conditions)
	if by := ruling.excludedBy; by != nil {
		return c.exclude(by, by.label())
	}

	if p.Succeeded {
		p.Answer = answerHash(r)
	}
	c.walker.Words, c.walker.Differ = r.Words, r.Differ
	o := c.compareAnswers(&a, rules)
	p.Notes = append(p.Notes, o.Notes...)
	if ruling.failed && !o.Over { // an expression that fails counts as a difference
		o = c.walker.Compare(delta.Part{Kind: delta.Value, Prod: bodyNode(&r.Prod), Test: bodyNode(&r.Test), IsBody: true})
	}
	c.accept(o)
	if by := ruling.unknown; by != nil && !o.Over { // the worse of true and false
		return c.exclude(by, by.label()+" needs a hidden value")
	}
	c.setOutcome(o, a.control != noLeg)
	if c.comparison.suggest && !ruling.failed {
		c.addHints(&a)
	}
	return p
}

// compareAnswers compares the two legs of a pair that production answered.
func (c *comparer) compareAnswers(a *answers, on *routeRules) *delta.Outcome {
	rules := on.body
	c.markHeaderRules(a, on.headers)
	part, differs := a.outcomePart()
	if differs && a.intendedBy == nil {
		if len(rules) > 0 {
			c.markMatchedRules(rules, bodyPart(a.prod.RecordLeg, a.prod.RecordLeg, noLeg), false)
		}
		return c.walker.Compare(part)
	}
	headers := c.headerParts(a, on.headers)
	if !differs && len(headers) == 0 && a.prod.Text != "" && sameBody(a.prod.RecordLeg, a.test.RecordLeg) && !c.readsEqualBodies(rules) {
		return c.walker.Compare() // and spare the time to decode them
	}
	if a.bothRefuse() {
		c.parts = append(c.parts[:0], headers...)
		return c.walker.Compare(c.parts...)
	}
	c.parts = a.appendContent(c.parts[:0])
	for i := 0; i < len(c.parts) && len(rules) > 0; i++ {
		c.parts[i].Rules = rules
		c.markMatchedRules(rules, c.parts[i], true)
	}
	c.parts = append(c.parts, headers...)
	if differs {
		part.HiddenBy = &a.intendedBy.Rule
		c.parts = append(c.parts, part)
	}
	return c.walker.Compare(c.parts...)
}

// readsEqualBodies reports whether there is anything to learn from a pair whose bodies are equal.
func (c *comparer) readsEqualBodies(rules []*delta.Rule) bool {
	matched := c.matched[c.pair.Run]
	return slices.ContainsFunc(rules, func(r *delta.Rule) bool { return r.Equal != nil || r.Move != nil || matched == nil || !matched[r.ID] })
}

// markMatchedRules adds to the pair each rule whose path exists in the part, unless this
// comparer has already seen the rule match in this run. If the part is compared, a test_path
// rule matches only by moving something.
func (c *comparer) markMatchedRules(rules []*delta.Rule, part delta.Part, compared bool) {
	matched := c.matchedInRun()
	for _, r := range rules {
		if !matched[r.ID] && (r.Move == nil || !compared) && (r.Matches(part.Format, &part.Prod) || r.Matches(part.Format, &part.Test)) {
			matched[r.ID] = true
			c.pair.Matched = append(c.pair.Matched, r.ID)
		}
	}
}

func (c *comparer) matchedInRun() []bool {
	matched := c.matched[c.pair.Run]
	if matched == nil {
		matched = make([]bool, len(c.comparison.rules))
		c.matched[score.RunID{Name: strings.Clone(c.pair.Run.Name), Source: strings.Clone(c.pair.Run.Source)}] = matched
	}
	return matched
}

// setOutcome copies an outcome into the current pair.
func (c *comparer) setOutcome(o *delta.Outcome, hasControl bool) {
	p := &c.pair
	p.Delta, p.Over, p.MoreCauses = o.Delta, o.Over, o.Over && o.More[delta.Over]
	p.Size = o.Worst.Size
	c.outcome, c.id = o, ""
	c.examples = append(c.examples[:0], make([]*score.Example, 1+len(o.Findings))...)
	for i := range o.Findings {
		f := &o.Findings[i]
		kept := score.Finding{Class: f.Class, Rule: f.Rule, Place: c.internPlace(f.Folded, f), Delta: f.Delta, Size: f.Size}
		if f.Class == delta.Over && !o.Over { // the leaf is over the threshold, but the pair's mean is not
			kept.Class = delta.Within
		}
		if kept.Class == delta.Within && f.Kind == delta.Value {
			kept.Lean = f.Lean()
		}
		if f.Class == delta.Hidden && !slices.Contains(p.Applied, f.Rule) {
			p.Applied = append(p.Applied, f.Rule)
		}
		if c.comparison.suggest && f.Class != delta.Hidden {
			kept.Pattern, kept.Gap, kept.Keys = f.Look.Pattern, f.Look.Gap, f.Look.Keys
			kept.Steady = hasControl && f.Class != delta.Noise
		}
		p.Findings = append(p.Findings, kept)
	}
}

// example returns a finding of the current pair as an Example. It copies the values, so that
// the Example does not keep the bodies in memory.
func (c *comparer) example(finding int) *score.Example {
	f := &c.outcome.Worst
	if finding == score.Worst { // usually one of the findings too, and then they share an Example
		finding = slices.IndexFunc(c.outcome.Findings, func(g delta.Finding) bool {
			return g.Class == f.Class && g.Kind == f.Kind && g.Prod == f.Prod && g.Test == f.Test && bytes.Equal(g.Path, f.Path)
		})
	}
	if finding != score.Worst {
		f = &c.outcome.Findings[finding]
	}
	if c.id == "" {
		c.id = strings.Clone(c.pair.ID)
	}
	if c.examples[1+finding] == nil {
		e := &score.Example{ID: c.id, Delta: f.Delta, Place: c.internPlace(f.Path, f), Values: score.ValuesOf(&f.Prod, &f.Test), Exact: f.Exact, Size: f.Size, Emptied: f.Emptied}
		e.TestPath = f.TestPath
		if f.Control.Type != delta.Absent {
			e.Control = score.ValuesOf(&f.Prod, &f.Control).Test
		}
		e.How = redact.How(strings.Clone(payload.Truncate(string(c.record.HowDiffer(f.Prod.Text, f.Test.Text)), maxName)))
		if finding != score.Worst {
			e.Readable = c.readableEntry(finding)
		}
		if !c.outcome.More[f.Class] {
			e.Others = int32(max(f.Count-1, 0))
		}
		c.examples[1+finding] = e
	}
	return c.examples[1+finding]
}

func (c *comparer) rulesFor(route string) *routeRules {
	if known := c.routes[route]; known != nil {
		return known
	}
	on := &routeRules{route: strings.Clone(route)}
	normalized := normalizeRoute(route)
	for _, r := range c.comparison.rules {
		switch {
		case !r.covers(normalized), r.source.Cause != "":
		case r.ignoresPair:
			on.ignoring = append(on.ignoring, r.ID)
		case r.write != nil:
			on.writes = append(on.writes, r)
		case r.header != "":
			on.headers = append(on.headers, r)
		case r.uncomparedIf != nil:
			on.conditions = append(on.conditions, r)
		default:
			if r.statuses != nil {
				on.statuses = append(on.statuses, r)
			}
			if !r.statusOnly {
				on.body = append(on.body, &r.Rule)
			}
		}
	}
	if len(c.routes) == maxCacheEntries {
		clear(c.routes)
	}
	c.routes[on.route] = on
	return on
}

// internPlace returns the Place for a path of a finding on the current pair's route. It is
// cached, so that all clients share one copy.
func (c *comparer) internPlace(path []byte, f *delta.Finding) *score.Place {
	route, statuses := *c.pair.Route, statusesOf(f)
	c.key = c.key[:0]
	for _, text := range [...]string{string(f.Kind), statuses, route} {
		c.key = append(append(c.key, text...), 0)
	}
	c.key = append(c.key, path...)
	known := c.places[string(c.key)]
	if known == nil {
		if len(c.places) == maxCacheEntries {
			clear(c.places)
		}
		known = &score.Place{Route: route, Path: string(path), Kind: string(f.Kind), Statuses: statuses}
		c.places[string(c.key)] = known
	}
	return known
}
