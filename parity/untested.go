package parity

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/internal/payload"
	"github.com/darkfork/darkfork/internal/phrase"
	"github.com/darkfork/darkfork/parity/internal/score"
)

const (
	maxListedUntested = 1000

	// A shed pair does not say what production answered. A route with this many is taken to be a
	// real one, and not a scanner's guess.
	minShedPairs = 3
)

// gaps are what a run did not test.
type gaps struct {
	untested []Untested // all of them, the busiest first
	problem  string     // why they keep the run from passing, if they do

	writeRoutes   int  // the named routes that had writes which were not forked
	unnamedWrites bool // so had others
	outsideShare  int  // requests
	unserved      int  // the routes of a replay's steps that were compared, and that production never served
}

func gapsOf(r run, rules []*rule) gaps {
	var g gaps
	found := map[string]*Untested{}
	problems, pairs := r.routeProblems()
	for name, route := range r.Routes.Rows {
		if len(r.steps()) > 0 && route.Compared > 0 && r.Served.Rows[name] == nil {
			g.unserved++
		}
		if route.Compared == 0 {
			found[string(name)] = &Untested{string(name), route.Pairs + route.Revalidated, StateUncompared, cmp.Or(mostCommon(route.Uncompared), "prod 304"), problems[string(name)] != ""}
		}
	}
	for name, n := range r.IgnoredRoutes.Rows {
		found[string(name)] = &Untested{Route: string(name), Requests: *n, State: StateIgnored, Reason: "rule"}
	}
	for name, reasons := range r.unforked() {
		g.outsideShare += reasons[string(capture.SkipShare)]
		switch writes := reasons[string(capture.SkipWrite)] > 0; {
		case writes && (name == capture.UndeclaredRoute || name == capture.OtherRoutes):
			g.unnamedWrites = true
		case writes:
			g.writeRoutes++
		}
		if route := r.Routes.Rows[score.RouteName(name)]; route != nil && route.Compared > 0 {
			continue
		}
		if found[name] == nil {
			found[name] = &Untested{Route: name, State: StateNotForked, Reason: mostCommon(reasons)}
		}
		for _, n := range reasons {
			found[name].Requests += n
		}
	}
	g.untested = make([]Untested, 0, len(found))
	for _, u := range found {
		g.untested = append(g.untested, *u)
	}

	idle := r.idleSteps()
	for _, step := range slices.Sorted(maps.Keys(idle)) {
		u := Untested{Route: idle[step], State: StateUncompared, Reason: fmt.Sprintf("step %d ran for nobody", step)}
		u.Blocks = r.scope() != scopeOnly && !slices.ContainsFunc(rules, func(by *rule) bool { return by.ignoresPair && by.covers(normalizeRoute(u.Route)) })
		if u.Blocks && g.problem == "" {
			g.problem = fmt.Sprintf("the replay's step %d (%q) ran for nobody: check what it extracts and repeats, or remove it", step, payload.Truncate(u.Route, maxName))
		}
		g.untested = append(g.untested, u)
	}
	slices.SortFunc(g.untested, func(a, b Untested) int {
		return cmp.Or(b.Requests-a.Requests, strings.Compare(a.Route, b.Route), strings.Compare(a.Reason, b.Reason))
	})
	if len(problems) > 0 && g.problem == "" {
		busiest := slices.MinFunc(slices.Collect(maps.Keys(problems)), func(a, b string) int {
			return cmp.Or(pairs[b]-pairs[a], strings.Compare(a, b))
		})
		g.problem = problems[busiest]
		if len(problems) > 1 {
			g.problem += fmt.Sprintf(" (the busiest of %s that block a pass)", phrase.Count(len(problems), "route"))
		}
	}
	return g
}

// routeProblems returns why routes keep their run from passing, by their names, and the pairs of each.
func (r run) routeProblems() (problems map[string]string, pairs map[string]int) {
	problems, pairs = map[string]string{}, map[string]int{}
	add := func(name score.RouteName, n int, problem string) {
		problems[string(name)], pairs[string(name)] = fmt.Sprintf("%q %s", payload.Truncate(string(name), maxName), problem), n
	}
	for name, route := range r.Routes.Rows {
		isStep := len(r.steps()) > 0 && route.Compared == 0 && route.Pairs > 0
		if r.Served.Rows[name] == nil && (isStep || route.Compared == 0 && route.Uncompared["prod "+string(capture.Shed)] >= minShedPairs) {
			add(name, route.Pairs, neverCompared(route.Uncompared))
		}
	}
	for name, route := range r.Served.Rows {
		switch {
		case route.BothServed > 0:
		case route.Failing > 0:
			add(name, route.Pairs(), "was served by production, and never by the test path: mend it, or ignore the route with a rule")
		default:
			add(name, route.Pairs(), neverCompared(route.Uncompared))
		}
	}
	return problems, pairs
}

func neverCompared(reasons map[string]int) string {
	reason, advice := mostCommon(reasons), "send it more requests"
	if own := adviceFor(reason); own != "" { // ignoring the route would not mend these
		return fmt.Sprintf("was never compared (%s): %s", reason, own)
	}
	if strings.HasSuffix(reason, string(capture.TooLarge)) {
		advice = "raise max_body"
	}
	return fmt.Sprintf("was never compared (%s): %s, or ignore the route with a rule", reason, advice)
}

// mostCommon returns the key with the highest count, or "" if there is none.
func mostCommon(counts map[string]int) (most string) {
	for key, n := range counts {
		if most == "" || cmp.Or(n-counts[most], strings.Compare(most, key)) > 0 {
			most = key
		}
	}
	return most
}

// unforked returns the requests that were not forked, by route and reason.
func (r run) unforked() map[string]map[string]int {
	routes := map[string]map[string]int{}
	add := func(t score.Unforked) {
		for key, n := range t.Rows {
			if routes[string(key.Route)] == nil {
				routes[string(key.Route)] = map[string]int{}
			}
			routes[string(key.Route)][string(key.Reason)] += *n
		}
	}
	if !r.hasManifests() {
		add(r.Unforked)
	}
	for _, p := range r.Plans {
		add(p.Unforked)
	}
	return routes
}

// steps returns the routes of a replay's steps, by their numbers.
func (r run) steps() map[int]string {
	for _, p := range r.Plans {
		if len(p.Steps) > 0 {
			return p.Steps
		}
	}
	return nil
}

// idleSteps returns the routes of the steps that made no pair, by their numbers.
func (r run) idleSteps() map[int]string {
	idle := map[int]string{}
	for _, p := range r.Plans {
		for step, route := range p.Steps {
			if !p.Ran[step] {
				idle[step] = max(idle[step], route)
			}
		}
	}
	return idle
}

// isExcusedBy reports whether a rule ignores a route that has no pairs, such as a step's that ran for nobody.
func (g gaps) isExcusedBy(by *rule) bool {
	return by.ignoresPair && slices.ContainsFunc(g.untested, func(u Untested) bool { return by.covers(normalizeRoute(u.Route)) })
}

func (g gaps) covers() string {
	if g.writeRoutes > 0 || g.unnamedWrites {
		return CoversReads
	}
	return ""
}

// listed returns the untested routes that a Result holds. It leaves out none that blocks while it can help it.
func (g gaps) listed() []Untested {
	room := maxListedUntested
	for _, u := range g.untested {
		if u.Blocks {
			room--
		}
	}
	listed := slices.DeleteFunc(slices.Clone(g.untested), func(u Untested) bool {
		if !u.Blocks {
			room--
		}
		return !u.Blocks && room < 0
	})
	return listed[:min(len(listed), maxListedUntested)]
}

// summary returns a clause for each kind of thing that was not tested.
func (g gaps) summary() (clauses []string) {
	add := func(n int, one, many string) {
		if n == 1 {
			clauses = append(clauses, "1 route "+one)
		} else if n > 1 {
			clauses = append(clauses, phrase.Number(n)+" routes "+many)
		}
	}
	add(g.writeRoutes, "with writes was not forked", "with writes were not forked")
	if g.unnamedWrites {
		clauses = append(clauses, "writes on unnamed routes were not forked")
	}
	var streams, unforked, uncompared, ignored int
	for _, u := range g.untested {
		switch {
		case u.State == StateIgnored:
			ignored++
		case u.State == StateUncompared:
			uncompared++
		case u.Reason == string(capture.SkipStream):
			streams++
		case u.Reason == string(capture.SkipRoute):
			unforked++
		}
	}
	add(streams, "with streams was not forked", "with streams were not forked")
	add(unforked, "has fork: false", "have fork: false")
	if g.outsideShare > 0 {
		clauses = append(clauses, "the share left out "+phrase.Count(g.outsideShare, "request"))
	}
	add(g.unserved, "was never served by production", "were never served by production")
	add(uncompared, "had nothing to compare", "had nothing to compare")
	add(ignored, "is ignored by a rule", "are ignored by rules")
	return clauses
}
