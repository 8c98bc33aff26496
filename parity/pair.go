package parity

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/internal/payload"
	"github.com/darkfork/darkfork/parity/internal/delta"
	"github.com/darkfork/darkfork/parity/internal/score"
)

// maxShared bounds each of a comparer's tables of routes and causes.
const maxShared = 4096

// A comparer turns pairs into what a score keeps of them, for one goroutine at a time.
type comparer struct {
	settings *settings
	walker   *delta.Walker
	routes   map[string]*routeRules
	causes   map[score.Cause]*score.Cause

	pair    score.Pair
	outcome *delta.Outcome
	example func() *score.Example
}

// routeRules are the rules that apply on one route.
type routeRules struct {
	route      string
	ignored    bool
	body       []*delta.Rule
	conditions []*rule
}

func newComparer(s *settings) *comparer {
	c := &comparer{
		settings: s,
		walker:   delta.NewWalker(s.threshold, s.Score == "mean"),
		routes:   map[string]*routeRules{},
		causes:   map[score.Cause]*score.Cause{},
	}
	c.example = func() *score.Example {
		place := score.Cause{Route: *c.pair.Route, Path: c.outcome.Path(), Kind: string(c.outcome.Kind)}
		return newExample(c.shared(place), c.outcome)
	}
	return c
}

// compare scores a pair. The result is valid until the next call.
func (c *comparer) compare(r *capture.Record) *score.Pair {
	rules := c.rulesOn(r.Route)
	p := &c.pair
	*p = score.Pair{
		Run: score.RunID{Name: r.Run, Source: r.Source}, Time: r.Time, Client: r.Client, Key: r.Key,
		Route: &rules.route, Ignored: rules.ignored, Notes: p.Notes[:0], Causes: p.Causes[:0], Example: c.example,
	}
	if p.Ignored {
		return p
	}
	if p.Uncompared = uncompared(&r.Prod, &r.Test); p.Uncompared != "" {
		return p
	}
	var undecided bool
	if p.Uncompared, undecided = c.askConditions(r, rules.conditions); p.Uncompared != "" {
		return p
	}

	o := c.answers(&r.Prod, &r.Test, rules.body)
	p.Notes = append(p.Notes, o.Notes...)
	if undecided && !o.Over {
		o = c.walker.Whole(delta.Value, body(&r.Prod), body(&r.Test))
	}
	c.outcome = o
	p.Succeeded = r.Prod.Status/100 == 2
	p.Distance = score.Distance{Delta: o.Delta, Over: o.Over, ID: r.ID}
	if o.Over {
		for _, cause := range o.Causes {
			p.Causes = append(p.Causes, c.shared(score.Cause{Route: rules.route, Path: cause.Path, Kind: string(cause.Kind)}))
		}
		p.MoreCauses = o.MoreCauses
	}
	return p
}

// uncompared returns why a pair proves nothing, or "" if it may.
func uncompared(prod, test *capture.RecordLeg) string {
	switch {
	case prod.Error != "":
		return "prod " + failureName(prod.Error)
	case prod.Status >= 500:
		return "prod 5xx"
	case prod.Status == http.StatusTooManyRequests:
		return "prod 429"
	case test.Error != "" && test.Error != capture.Timeout && test.Error != capture.Broken:
		return "test " + failureName(test.Error)
	case prod.Status == test.Status && (prod.Status == http.StatusUnauthorized || prod.Status == http.StatusForbidden):
		return "both " + strconv.Itoa(prod.Status)
	}
	return ""
}

// failureName keeps the reasons few, whatever a lake holds.
func failureName(f capture.Failure) string {
	switch f {
	case capture.Timeout, capture.Broken, capture.Unreachable, capture.BreakerOpen, capture.Shed, capture.TooLarge, capture.Canceled:
		return string(f)
	}
	return "unknown error"
}

// askConditions returns the name of the first rule that finds the pair
// uncompared, and whether any before it had no answer.
func (c *comparer) askConditions(r *capture.Record, conditions []*rule) (reason string, undecided bool) {
	if len(conditions) == 0 {
		return "", false
	}
	env := newPairEnv(r)
	for _, rule := range conditions {
		if rule.uncomparedIf.meetsToken(env) {
			c.note(rule.ID, delta.MetToken)
		}
		switch yes, answered := delta.Ask(rule.uncomparedIf.program, env); {
		case !answered:
			c.note(rule.ID, delta.Errored)
			undecided = true
		case yes:
			return rule.name(), undecided
		}
	}
	return "", undecided
}

func (c *comparer) note(rule int, trouble delta.Trouble) {
	c.pair.Notes = append(c.pair.Notes, delta.Note{Rule: rule, Trouble: trouble})
}

// answers compares two legs, of which production's has an answer.
func (c *comparer) answers(prod, test *capture.RecordLeg, rules []*delta.Rule) *delta.Outcome {
	switch {
	case test.Error != "":
		return c.walker.Whole(delta.NoAnswer, status(prod), delta.Node{Type: delta.String, Text: string(test.Error)})
	case prod.Status != test.Status:
		return c.walker.Whole(delta.Status, status(prod), status(test))
	case prod.JSON != "" && test.JSON != "":
		return c.walker.Compare(delta.JSON{}, body(prod), body(test), rules)
	}

	p, t := body(prod), body(test)
	var kind delta.Kind
	switch {
	case slices.ContainsFunc(rules, ignoresBody), p.Type == delta.Absent && t.Type == delta.Absent:
	case t.Type == delta.Absent:
		kind = delta.Missing
	case p.Type == delta.Absent:
		kind = delta.Added
	case (prod.Text == "") != (test.Text == "") || (prod.Digest == "") != (test.Digest == ""):
		kind = delta.Retyped
	case p.Text != t.Text, prod.Size != test.Size && prod.Size != 0 && test.Size != 0:
		kind = delta.Value
	}
	return c.walker.Whole(kind, p, t)
}

func ignoresBody(r *delta.Rule) bool { return r.Ignore && r.Path.At(payload.Root) }

func status(l *capture.RecordLeg) delta.Node {
	text := strconv.Itoa(l.Status)
	return delta.Node{Type: delta.Number, Raw: text, Text: text}
}

func body(l *capture.RecordLeg) delta.Node {
	return delta.JSON{}.Root(cmp.Or(l.JSON, l.Text, l.Digest))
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
			on.ignored = true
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

// shared returns one copy of a cause for all the clients that have it.
func (c *comparer) shared(cause score.Cause) *score.Cause {
	known := c.causes[cause]
	if known == nil {
		if len(c.causes) == maxShared {
			clear(c.causes)
		}
		known = new(cause)
		c.causes[cause] = known
	}
	return known
}
