package parity

import (
	"bytes"
	"slices"
	"strings"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/parity/internal/delta"
	"github.com/darkfork/darkfork/parity/internal/score"
)

// maxShared bounds each of a comparer's tables of routes and places.
const maxShared = 4096

// A comparer turns pairs into what a score keeps of them, for one goroutine at a time.
type comparer struct {
	settings *settings
	walker   *delta.Walker
	routes   map[string]*routeRules
	places   map[string]*score.Place
	matched  map[score.RunID][]bool // by rule: there is no need to look for its place again
	key      []byte

	pair     score.Pair
	outcome  *delta.Outcome
	examples []*score.Example // made so far: of the worst leaf, then of each finding
	id       string           // the pair's, once an example has needed a copy
}

// routeRules are the rules that apply on one route.
type routeRules struct {
	route      string
	ignoring   []int
	body       []*delta.Rule
	conditions []*rule
}

func newComparer(s *settings) *comparer {
	c := &comparer{
		settings: s, walker: delta.NewWalker(s.threshold, s.Score == "mean"),
		routes: map[string]*routeRules{}, places: map[string]*score.Place{}, matched: map[score.RunID][]bool{},
	}
	c.walker.Hints, c.pair.Example = s.Suggest, c.example
	return c
}

// compare scores a pair. The result is valid until the next call.
func (c *comparer) compare(r *capture.Record) *score.Pair {
	rules := c.rulesOn(r.Route)
	p := &c.pair
	*p = score.Pair{
		Run: score.RunID{Name: r.Run, Source: r.Source}, ID: r.ID, Time: r.Time, Client: r.Client, Key: r.Key,
		Route: &rules.route, Ignored: len(rules.ignoring) > 0, Succeeded: r.Prod.Status/100 == 2, Example: p.Example,
		Notes: p.Notes[:0], Findings: p.Findings[:0], Matched: p.Matched[:0], Helped: append(p.Helped[:0], rules.ignoring...), Headers: p.Headers[:0],
	}
	if p.Ignored {
		return p
	}
	// Leaving timeouts out would flatter the test path.
	if r.Prod.Error == "" && (r.Test.Error == "" || r.Test.Error == capture.Timeout) {
		p.ProdMS, p.TestMS = r.Prod.MS, r.Test.MS
	}
	if p.Uncompared = uncompared(&r.Prod, &r.Test); p.Uncompared != "" {
		return p
	}
	var undecided bool
	if p.Uncompared, undecided = c.askConditions(r, rules.conditions); p.Uncompared != "" {
		return p
	}

	o := c.answers(r, rules.body)
	p.Notes = append(p.Notes, o.Notes...)
	if undecided && !o.Over {
		o = c.walker.Compare(delta.Part{Kind: delta.Value, Prod: body(&r.Prod), Test: body(&r.Test)})
	}
	c.keep(o, witness(&r.Prod, r.Control) == r.Control)
	return p
}

// answers compares two legs, of which production's has an answer.
func (c *comparer) answers(r *capture.Record, rules []*delta.Rule) *delta.Outcome {
	part, endedAlike := answerPart(&r.Prod, &r.Test, r.Control)
	if !endedAlike {
		if len(rules) > 0 {
			c.findPlaces(rules, bodyPart(&r.Prod, &r.Prod, &r.Prod))
		}
		return c.walker.Compare(part)
	}
	if part.Rules = rules; len(rules) > 0 {
		c.findPlaces(rules, part)
	}
	if len(c.settings.Headers) == 0 {
		return c.walker.Compare(part)
	}
	var headers delta.Part
	headers, c.pair.Headers = headerPart(c.settings.Headers, &r.Prod, &r.Test, witness(&r.Prod, r.Control), c.pair.Headers)
	return c.walker.Compare(part, headers)
}

// findPlaces notes the rules that meet their place for the first time in this run.
func (c *comparer) findPlaces(rules []*delta.Rule, part delta.Part) {
	matched := c.matched[c.pair.Run]
	if matched == nil {
		matched = make([]bool, len(c.settings.rules))
		c.matched[score.RunID{Name: strings.Clone(c.pair.Run.Name), Source: strings.Clone(c.pair.Run.Source)}] = matched
	}
	for _, r := range rules {
		if !matched[r.ID] && (r.Names(part.Format, &part.Prod) || r.Names(part.Format, &part.Test)) {
			matched[r.ID], c.pair.Matched = true, append(c.pair.Matched, r.ID)
		}
	}
}

// keep copies an outcome into the pair.
func (c *comparer) keep(o *delta.Outcome, controlled bool) {
	p := &c.pair
	p.Delta, p.Over, p.MoreCauses = o.Delta, o.Over, o.Over && o.More[delta.Over]
	c.outcome, c.id = o, ""
	c.examples = append(c.examples[:0], make([]*score.Example, 1+len(o.Findings))...)
	for i := range o.Findings {
		f := &o.Findings[i]
		kept := score.Finding{Class: f.Class, Rule: f.Rule, Place: c.place(f.Folded, f.Kind), Delta: f.Delta}
		if f.Class == delta.Over && !o.Over { // the mean is not
			kept.Class = delta.Within
		}
		if f.Class == delta.Hidden && !slices.Contains(p.Helped, f.Rule) {
			p.Helped = append(p.Helped, f.Rule)
		}
		if c.settings.Suggest && f.Class != delta.Hidden {
			kept.Look, kept.Gap = f.Look()
			kept.Keys, kept.Steady = f.Keys, controlled && f.Class != delta.Noise
		}
		p.Findings = append(p.Findings, kept)
	}
}

// example copies a difference out of the bodies, which it must not keep alive.
func (c *comparer) example(finding int) *score.Example {
	f := &c.outcome.Worst
	if finding == score.Worst { // which is one of the findings too, as a rule
		finding = slices.IndexFunc(c.outcome.Findings, func(g delta.Finding) bool {
			return g.Class == f.Class && g.Kind == f.Kind && g.Prod == f.Prod && g.Test == f.Test && bytes.Equal(g.Path, f.Path)
		})
	} else {
		f = &c.outcome.Findings[finding]
	}
	if c.id == "" {
		c.id = strings.Clone(c.pair.ID)
	}
	if c.examples[1+finding] == nil {
		c.examples[1+finding] = &score.Example{ID: c.id, Delta: f.Delta, Place: c.place(f.Path, f.Kind), Values: score.ValuesOf(&f.Prod, &f.Test)}
	}
	return c.examples[1+finding]
}

func (c *comparer) rulesOn(route string) *routeRules {
	if known := c.routes[route]; known != nil {
		return known
	}
	on := &routeRules{route: strings.Clone(route)}
	bare := bareRoute(route)
	for _, r := range c.settings.rules {
		switch {
		case !r.covers(bare):
		case r.ignoresPair:
			on.ignoring = append(on.ignoring, r.ID)
		case r.uncomparedIf != nil:
			on.conditions = append(on.conditions, r)
		default:
			on.body = append(on.body, &r.Rule)
		}
	}
	if len(c.routes) == maxShared {
		clear(c.routes)
	}
	c.routes[on.route] = on
	return on
}

// place returns one copy of a place on the pair's route for all who have it.
func (c *comparer) place(path []byte, kind delta.Kind) *score.Place {
	route := *c.pair.Route
	c.key = append(append(append(append(append(c.key[:0], kind...), 0), path...), 0), route...)
	known := c.places[string(c.key)]
	if known == nil {
		if len(c.places) == maxShared {
			clear(c.places)
		}
		known = &score.Place{Route: route, Path: string(path), Kind: string(kind)}
		c.places[string(c.key)] = known
	}
	return known
}
