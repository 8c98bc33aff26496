package report

import (
	"fmt"
	"slices"

	"github.com/darkfork/darkfork/internal/phrase"
	"github.com/darkfork/darkfork/parity"
)

// passScope returns the words that follow PASS, as in "for reads", if it does not cover everything.
func passScope(r *parity.Result) string {
	if r.Verdict != parity.Pass || r.Covers == "" || r.Explanation() != nil {
		return ""
	}
	return "for " + safeText(r.Covers)
}

func acceptedPlace(a parity.Accepted) (field, route string) {
	if f := a.Field; f != nil {
		return fieldLabel(f.Path, f.Kind), inert(f.Route)
	}
	return "", ""
}

// acceptedCauses gives each accepted cause on one line.
func acceptedCauses(r *parity.Result) []string {
	return mapSlice(r.Accepted, func(a parity.Accepted) string {
		field, route := acceptedPlace(a)
		place := cutMiddle(join(" on ", field, route), itemWidth)
		return fmt.Sprintf("%s until %s: %s", join(", ", inert(a.Cause), place, phrase.Count(a.Clients, "client")), inert(a.Until), safeText(a.Reason))
	})
}

func acceptedTable(r *parity.Result, limit int) table {
	columns := []column{causeColumn, numberColumn("Clients"), fieldColumn, routeColumn, {"Until", proseStyle, 10}, {"Reason", proseStyle, 40}}
	return newTable("Accepted causes", r.Accepted, limit, columns, func(a parity.Accepted) []string {
		field, route := acceptedPlace(a)
		return []string{a.Cause, phrase.Number(a.Clients), field, route, a.Until, a.Reason}
	}).withNote("These are known, and fail nobody until their date.")
}

func untestedTable(r *parity.Result, limit int) table {
	columns := []column{routeColumn, numberColumn("Requests"), {"State", proseStyle, 20}, {"Reason", proseStyle, 40}}
	return newTable("Routes that were not tested", r.Untested, limit, columns, func(u parity.Untested) []string {
		return []string{u.Route, phrase.Number(u.Requests), u.State, u.Reason}
	}).withCut(r.UntestedCut)
}

// operationsByState groups the API's operations, with the compared ones last.
func operationsByState(r *parity.Result) (groups [][]parity.Operation) {
	for rest := r.Operations; len(rest) > 0; {
		state := rest[max(slices.IndexFunc(rest, func(o parity.Operation) bool { return o.State != parity.StateCompared }), 0)].State
		groups = append(groups, filter(rest, func(o parity.Operation) bool { return o.State == state }))
		rest = filter(rest, func(o parity.Operation) bool { return o.State != state })
	}
	return groups
}

// operationTable holds more rows than other tables, since the user has asked for each.
func operationTable(r *parity.Result, limit int) table {
	columns := []column{{"Operation", pathStyle, 40}, {"State", proseStyle, 20}, numberColumn("Requests"), {"Reason", proseStyle, 40}}
	return newTable("Operations", slices.Concat(operationsByState(r)...), 20*limit, columns, func(o parity.Operation) []string {
		return []string{o.Route, o.State, phrase.Number(o.Requests), o.Reason}
	})
}
