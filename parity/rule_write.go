package parity

import (
	"fmt"
	"slices"
	"strings"

	"github.com/darkfork/darkfork/internal/payload"
	"github.com/darkfork/darkfork/parity/internal/calls"
)

// A path into a played-back write is writeLabel, the service, the call's route, and then url, a header, a
// field of the query or a path into the body: write:payments POST /charges $.amount. One into a read
// starts with readLabel.
const (
	writeLabel = "write:"
	readLabel  = "read:"
	queryLabel = "query:"
	urlField   = "url"
)

// A writeTarget is what a rule on writes covers.
type writeTarget struct {
	label  string // writeLabel or readLabel
	callee string // a service, a route or both, without the names of placeholders; empty for all
	part   string // "$", queryLabel, urlField or a header; empty for the whole write
}

// callLabel returns writeLabel or readLabel if a path starts with it, or else "".
func callLabel(path string) string {
	for _, label := range [...]string{writeLabel, readLabel} {
		if strings.HasPrefix(path, label) {
			return label
		}
	}
	return ""
}

func labelOf(call *calls.Call) string {
	if call.Write {
		return writeLabel
	}
	return readLabel
}

// splitWritePath returns the parts of a path that has a callLabel.
func splitWritePath(path string) (callee, field string) {
	text := " " + strings.TrimSpace(strings.TrimPrefix(path, callLabel(path)))
	at := len(text)
	if strings.HasSuffix(text, " "+urlField) {
		at -= len(" " + urlField)
	}
	for _, start := range []string{" $", " " + queryLabel, " " + headerLabel} {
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
	r.write = &writeTarget{label: callLabel(r.source.Path), callee: normalizeCallee(callee)}
	noun := strings.TrimSuffix(r.write.label, ":")
	path := "$"
	switch name, inQuery := strings.CutPrefix(field, queryLabel); {
	case callee+field == "" || inQuery && name == "" || strings.Contains(callee, "$"):
		return fmt.Errorf("path %q names no %s: give a service, its route and a field, or some of these, as in '%[2]s:payments POST /charges $.note'", r.source.Path, noun)
	case len(r.source.Status) > 0:
		return fmt.Errorf("status does not apply to a %s, whose answer is played back: take it out", noun)
	case field == urlField && !r.Ignore:
		return fmt.Errorf("a %s's url is equal or not: use ignore: true, or name a field as in '%[1]s:%s query:NAME'", noun, callee)
	case strings.HasPrefix(field, headerLabel) && !r.Ignore:
		return fmt.Errorf("a %s's header is equal or not: use ignore: true", noun)
	case field == urlField, strings.HasPrefix(field, headerLabel):
		r.write.part = strings.ToLower(field)
	case inQuery:
		r.write.part, path = queryLabel, string(payload.AppendKey([]byte("$"), name))
		r.Numeric = r.Numeric || r.source.Tolerance != "" // a query is text
	case field != "":
		r.write.part, path = "$", field
	}
	r.Path, err = payload.ParsePath(path)
	return err
}

// covers reports whether the rule is for a call.
func (t *writeTarget) covers(call *calls.Call) bool {
	if t.label != labelOf(call) {
		return false
	}
	service, route := call.Call.Service, normalizeCallee(call.Route)
	return t.callee == "" || slices.ContainsFunc([]string{normalizeCallee(service) + " " + route, route}, func(callee string) bool {
		return callee == t.callee || strings.HasPrefix(callee, t.callee+" ")
	})
}

// writeAdvice says how to excuse the first cause that is a field of a write, and the first in a read.
func writeAdvice(causes []Cause) (advice []string) {
	for _, a := range [...]struct{ label, why string }{
		{writeLabel, "a write whose answer was played back must equal production's, whatever the threshold"},
		{readLabel, "a read was played the answer to production's read of another id, and no pair minted the two: if each path makes its own, name it in a route's mints"},
	} {
		i := slices.IndexFunc(causes, func(c Cause) bool {
			_, field := splitWritePath(c.Path)
			return callLabel(c.Path) == a.label && field != "" && isRulePath(c.Route, c.Path)
		})
		if i >= 0 {
			advice = append(advice, fmt.Sprintf("%s. If a difference is harmless, give its path a rule, as in {path: %q, ignore: true}", a.why, causes[i].Path))
		}
	}
	return advice
}
