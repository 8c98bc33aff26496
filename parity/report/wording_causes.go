package report

import (
	"fmt"
	"strconv"

	"github.com/darkfork/darkfork/internal/phrase"
	"github.com/darkfork/darkfork/parity"
)

// defaultAdvice says why a cause's numbers must be equal. The lines of defaultConfig follow it.
func defaultAdvice(d *parity.Default) string {
	advice := "If it is an amount, add:"
	if d.Hidden && d.Readable == "" {
		advice = "If it is an amount and not personal, list it in redact.readable and add:"
	}
	return "must be equal, since " + safeText(d.Reason) + ". " + advice
}

func defaultConfig(d *parity.Default) []string {
	lines := []string{"parity: {rules: [" + inertYAML(d.Rule) + "]}"}
	if d.Readable != "" {
		lines = append(lines, "redact: {readable: ["+inertYAML(strconv.Quote(d.Readable))+"]}")
	}
	return lines
}

func withDefault(causes []parity.Cause) []parity.Cause {
	return filter(causes, func(c parity.Cause) bool { return c.Default != nil })
}

func bothValues(v parity.Values) string {
	return value(v.Prod) + " → " + value(v.Test) + hiddenRemark(v)
}

// difference says on one line where two answers differ, and how.
func difference(d parity.Difference) string {
	return join("; at ", fmt.Sprintf("%s on %s: %s", differenceLabel(d), inert(d.Route), bothValues(d.Values)), rematch(d))
}

// callChange says how the calls of the two paths differ, without the values.
func callChange(d parity.CallDifference) string {
	callee := fmt.Sprintf("%s (%s)", inert(d.Service), inert(d.Route))
	switch {
	case d.Part == "call" && d.Kind == "missing":
		return "only production called " + callee
	case d.Part == "call":
		return "only the test path called " + callee
	case d.Part == "request":
		return "the request to " + callee + " differs at " + fieldLabel(d.Path, d.Kind)
	case d.Kind == "status" || d.Kind == "no answer":
		return "the status from " + callee + " differs"
	}
	return "the answer from " + callee + " differs at " + fieldLabel(d.Path, d.Kind)
}

func callDifference(d parity.CallDifference) string {
	if d.Part == "call" || len(d.Prod)+len(d.Test) == 0 { // a history keeps no values
		return callChange(d)
	}
	prod, test := briefValues(d.Values)
	return fmt.Sprintf("%s: %s → %s%s", callChange(d), cut(prod, 40), cut(test, 40), hiddenRemark(d.Values))
}

// briefValues shows both sides of a difference where room is short.
func briefValues(v parity.Values) (prod, test string) {
	prod, test = safeText(briefValue(v.Prod)), safeText(briefValue(v.Test))
	if hiddenWords(v) != "" {
		return prod, test
	}
	return trimCommonPrefix(prod, test)
}

// likelyCause gives a cause's likely cause with its evidence, if it has one.
func likelyCause(l *parity.LikelyCause) string {
	if l == nil {
		return ""
	}
	if w := l.MissedWrite; w != nil {
		text := fmt.Sprintf("%s of its %s had missed a write before", phrase.Number(l.Failing), phrase.Count(l.FailingSeen, "client"))
		if l.PassingSeen > 0 {
			text += fmt.Sprintf(", against %s of the route's %s", phrase.Number(l.Passing), phrase.Count(l.PassingSeen, "other"))
		}
		return missedWrite(w) + "; " + text
	}
	text := fmt.Sprintf("%s; seen in %s of %s", callDifference(l.CallDifference), phrase.Number(l.Failing), phrase.Count(l.FailingSeen, "failing pair"))
	if l.PassingSeen == 0 {
		return text + ", with no passing pair to compare"
	}
	return fmt.Sprintf("%s and %s of %s passing", text, phrase.Number(l.Passing), phrase.Number(l.PassingSeen))
}

// likelyCalls returns the first difference between a client's calls that is not a usual one, if any.
func likelyCalls(calls []parity.CallDifference) []parity.CallDifference {
	return first(filter(calls, func(d parity.CallDifference) bool { return !d.Usual }), 1)
}

// clientCause gives the likely cause of one client's differences, if it has one.
func clientCause(c parity.ClientResult) string {
	calls := endWithPart(mapSlice(likelyCalls(c.Calls), callDifference), len(c.Calls)+c.CallsCut, "call difference")
	return join("; ", append([]string{missedWrite(c.MissedWrite)}, calls...)...)
}

func missedWrite(w *parity.MissedWrite) string {
	if w == nil {
		return ""
	}
	if w.Reason == parity.HungUp {
		return fmt.Sprintf("the client hung up on the write %s at %s, pair %s, so what production made of it is unknown", cutMiddle(inert(w.Route), itemWidth), formatTime(w.Time), inert(w.ID))
	}
	verb := "missed"
	if w.Unsure {
		verb = "may have missed"
	}
	return fmt.Sprintf("the test path %s the write %s (%s) at %s, pair %s", verb, cutMiddle(inert(w.Route), itemWidth), inert(w.Reason), formatTime(w.Time), inert(w.ID))
}

// clientStatus says how many of a client's pairs fail, and why else it has its verdict.
func clientStatus(c parity.ClientResult) string {
	text := fmt.Sprintf("%s failing of %s", phrase.Number(c.Failing), phrase.Count(c.Compared, "compared pair"))
	if c.Uncompared > 0 {
		text += ", " + phrase.Number(c.Uncompared) + " uncompared"
	}
	return join("; ", text, inert(c.Change), inert(c.Reason))
}

// trimCommonPrefix drops most of a long common prefix, so that a narrow column
// shows where the two values differ.
func trimCommonPrefix(a, b string) (string, string) {
	const fits, lead = 14, 4
	x, y := []rune(a), []rune(b)
	shared := 0
	for shared < min(len(x), len(y)) && x[shared] == y[shared] {
		shared++
	}
	if max(len(x), len(y)) <= fits || shared <= 2*lead {
		return a, b
	}
	return "…" + string(x[shared-lead:]), "…" + string(y[shared-lead:])
}
