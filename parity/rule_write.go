package parity

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/darkfork/darkfork/internal/payload"
)

// A path into a played-back write is writeLabel, the service, the call's route, and then url, a
// field of the query or a path into the body: write:payments POST /charges $.amount.
const (
	writeLabel = "write:"
	queryLabel = "query:"
	urlField   = "url"
)

// A writeTarget is what a rule on writes covers.
type writeTarget struct {
	callee string // a service, a route or both, without the names of placeholders; empty for all
	part   string // "$", queryLabel or urlField; empty for the whole write
}

// splitWritePath returns the parts of a path that starts with writeLabel.
func splitWritePath(path string) (callee, field string) {
	text := " " + strings.TrimSpace(strings.TrimPrefix(path, writeLabel))
	at := len(text)
	if strings.HasSuffix(text, " "+urlField) {
		at -= len(" " + urlField)
	}
	for _, start := range []string{" $", " " + queryLabel} {
		if i := strings.Index(text, start); i >= 0 {
			at = min(at, i)
		}
	}
	return strings.TrimSpace(text[:at]), strings.TrimSpace(text[at:])
}

func normalizeCallee(callee string) string {
	return strings.Join(strings.Fields(placeholder.ReplaceAllString(callee, "{}")), " ")
}

// compileWrite completes a rule on writes. Its Path finds the field in the body, or in the query as a form.
func (r *rule) compileWrite() (err error) {
	callee, field := splitWritePath(r.source.Path)
	r.write = &writeTarget{callee: normalizeCallee(callee)}
	path := "$"
	switch name, inQuery := strings.CutPrefix(field, queryLabel); {
	case callee+field == "" || inQuery && name == "" || strings.Contains(callee, "$"):
		return fmt.Errorf("path %q names no write: give a service, its route and a field, or some of these, as in 'write:payments POST /charges $.note'", r.source.Path)
	case len(r.source.Status) > 0:
		return errors.New("status does not apply to a write, whose answer is played back: take it out")
	case field == urlField && !r.Ignore:
		return fmt.Errorf("a write's url is equal or not: use ignore: true, or name a field as in 'write:%s query:NAME'", callee)
	case field == urlField:
		r.write.part = urlField
	case inQuery:
		r.write.part, path = queryLabel, string(payload.AppendKey([]byte("$"), name))
		r.Numeric = r.Numeric || r.source.Tolerance != "" // a query is text
	case field != "":
		r.write.part, path = "$", field
	}
	r.Path, err = payload.ParsePath(path)
	return err
}

// covers reports whether the rule is for calls of a service on a route.
func (t *writeTarget) covers(service, route string) bool {
	route = normalizeCallee(route)
	return t.callee == "" || slices.ContainsFunc([]string{normalizeCallee(service) + " " + route, route}, func(callee string) bool {
		return callee == t.callee || strings.HasPrefix(callee, t.callee+" ")
	})
}

// writeAdvice says how to excuse the first cause that is a field of a write, if there is one.
func writeAdvice(causes []Cause) []string {
	i := slices.IndexFunc(causes, func(c Cause) bool {
		_, field := splitWritePath(c.Path)
		return strings.HasPrefix(c.Path, writeLabel) && field != "" && isRulePath(c.Route, c.Path)
	})
	if i < 0 {
		return nil
	}
	return []string{fmt.Sprintf("a write whose answer was played back must equal production's, whatever the threshold. If a difference is harmless, "+
		"give its path a rule, as in {path: %q, ignore: true}", causes[i].Path)}
}
