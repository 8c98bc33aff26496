package parity

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/darkfork/darkfork/capture"
)

// An Operation is what the run shows of one operation of an API.
type Operation struct {
	Route    string `json:"route"`
	State    string `json:"state"` // compared, uncompared, not forked or never called
	Requests int    `json:"requests"`
	// Reason says why nothing was compared, or what leaves the State in doubt.
	Reason string `json:"reason,omitempty"`
}

// The states of an Operation, beside StateNotForked and StateUncompared.
const (
	StateCompared    = "compared"
	StateNeverCalled = "never called"
)

// stateRank is higher for a state that rests on more evidence.
func stateRank(state string) int {
	return slices.Index([]string{StateNeverCalled, StateNotForked, StateUncompared, StateCompared}, state)
}

// add counts the traffic of one route for o.
func (o *Operation) add(traffic Operation) {
	o.Requests += traffic.Requests
	if more := stateRank(traffic.State) - stateRank(o.State); more > 0 || more == 0 && o.Reason == "" {
		o.Route, o.State, o.Reason = traffic.Route, traffic.State, traffic.Reason
	}
}

// operationsOf returns nil if no operations are declared. Each is a method and one or more paths.
func operationsOf(r run, untested []Untested, declared []string) (all []Operation) {
	if len(declared) == 0 {
		return nil
	}
	api := newOperationIndex(declared)
	for _, text := range declared {
		words := strings.Fields(text)
		all = append(all, Operation{Route: strings.Join(words[:min(len(words), 2)], " "), State: StateNeverCalled})
	}
	doubts := slices.Clone(all) // what is said of an operation that no route surely belongs to
	unnamed := r.Routes.Ceiling != nil
	for _, traffic := range trafficOf(r, untested) {
		if traffic.Route == capture.UndeclaredRoute || traffic.Route == capture.OtherRoutes {
			unnamed = true
			continue
		}
		found, possible := api.find(traffic.Route)
		doubt := Operation{State: StateNeverCalled, Reason: "its requests, if any, are among those stored as " + traffic.Route}
		switch {
		case found != nil:
			traffic.Route = found.route
			all[found.operation].add(traffic)
		case traffic.State == StateNotForked:
			doubt.State = StateNotForked
		default:
			doubt.State = StateUncompared
		}
		for _, other := range possible {
			doubt.Route = other.route
			doubts[other.operation].add(doubt)
		}
	}
	for i := range all {
		if all[i].State == StateNeverCalled {
			all[i] = doubts[i]
		}
		if all[i].State == StateNeverCalled && unnamed {
			all[i].Reason = cmp.Or(all[i].Reason, "its requests, if any, are among those whose route has no name")
		}
	}
	return all
}

// trafficOf returns what became of the requests on each of the run's routes, the busiest first.
func trafficOf(r run, untested []Untested) (all []Operation) {
	for name, route := range r.Routes.Rows {
		if route.Compared > 0 {
			all = append(all, Operation{Route: string(name), State: StateCompared, Requests: route.Pairs + route.Revalidated})
		}
	}
	for _, u := range untested {
		traffic := Operation{Route: u.Route, State: u.State, Requests: u.Requests, Reason: u.Reason}
		if u.State == StateIgnored {
			traffic.State, traffic.Reason = StateUncompared, "a rule ignores it"
		}
		if u.Requests > 0 {
			all = append(all, traffic)
		}
	}
	slices.SortFunc(all, func(a, b Operation) int { return cmp.Or(b.Requests-a.Requests, strings.Compare(a.Route, b.Route)) })
	return all
}

// operationWarnings warns of a document that seems to be for other paths than the run has.
func operationWarnings(result *Result) []string {
	if len(result.Operations) == 0 || len(result.Routes) == 0 || slices.ContainsFunc(result.Operations, func(o Operation) bool { return o.State != StateNeverCalled }) {
		return nil
	}
	return []string{fmt.Sprintf("no route of the run, such as %s, is an operation of the OpenAPI document, such as %s: check that its servers or basePath have the prefix that the proxy sees",
		result.Routes[0].Route, result.Operations[0].Route)}
}
