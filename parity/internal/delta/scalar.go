package delta

import (
	"math/big"
	"strconv"
	"time"

	"github.com/darkfork/darkfork/internal/body/leaf"
	"github.com/darkfork/darkfork/internal/payload"
)

// compareScalars returns the delta and kind of the difference between two scalars, and the
// rule that lowered the delta, if any.
func (w *Walker) compareScalars(s *scope, prod, test *Node) (fraction, Kind, *Rule) {
	if prod.Type == test.Type && withoutKind(prod.Text) == withoutKind(test.Text) || w.isMadeUp(s, prod, test) {
		return zeroDelta, "", nil
	}
	p, pIsNumber := s.number(prod)
	t, tIsNumber := s.number(test)
	areQuantities := prod.Type == test.Type && leaf.AreQuantities(w.classOf(prod), w.classOf(test))
	if areQuantities && prod.Type == String && s.numeric == nil && (!s.exact || s.tolerance != nil) {
		p, t, pIsNumber, tIsNumber = prod.Text, test.Text, true, true
	}
	if pIsNumber && tIsNumber {
		d, by := w.compareNumbers(s, p, t, !s.exact && (areQuantities || s.numeric != nil))
		if by == nil && s.numeric != nil && !w.threshold.exceededBy(d) && !areQuantities {
			by = s.numeric
		}
		return d, Value, by
	}
	if s.numeric != nil && w.areHiddenTwins(prod, test) {
		return zeroDelta, "", s.numeric
	}
	for _, r := range [...]*Rule{s.numeric, s.tolerance, s.within} {
		if r != nil && (s.mayAgreeByRule(prod) || s.mayAgreeByRule(test)) {
			w.noteHidden(r, prod.Text+test.Text)
		}
	}
	switch {
	case w.pass == controlPass && !w.inDryRun && s.mayAgreeByRule(prod): // so control excuses nothing here
		return zeroDelta, "", nil
	case !sameType(prod, test):
		return fullDelta, Retyped, nil
	case s.within != nil && sameInstant(prod.Text, test.Text, *s.within.Within):
		return zeroDelta, "", s.within
	}
	return fullDelta, Value, nil
}

// withoutKind returns a redaction token from its colon on, and any other text as it is. A token's
// kind comes from its field's name, so a renamed field may hide the same value as another kind.
func withoutKind(text string) string {
	t, _ := payload.ParseToken(text)
	if t.Kind == "" {
		return text
	}
	return text[len("[")+len(t.Kind):]
}

// number returns the number that n stands for in this scope, if any.
func (s *scope) number(n *Node) (string, bool) {
	if n.Type == String && s.numeric != nil {
		return Decimal(n.Text)
	}
	return n.Text, n.Type == Number
}

func (w *Walker) compareNumbers(s *scope, prod, test string, areQuantities bool) (fraction, *Rule) {
	if !measurable(prod) || !measurable(test) {
		if payload.CanonicalNumber(prod) == payload.CanonicalNumber(test) {
			return zeroDelta, nil
		}
		return fullDelta, nil
	}
	d := relativeDelta(prod, test)
	timed := s.isTime(prod)
	switch {
	case d.value == 0:
		return zeroDelta, nil
	case s.tolerance != nil && distance(prod, test).Cmp(s.tolerance.Tolerance) <= 0:
		return zeroDelta, s.tolerance
	case timed && distance(prod, test).Cmp(big.NewRat(int64(*s.within.Within), int64(epochUnit(prod)))) <= 0:
		return zeroDelta, s.within
	case timed, !areQuantities:
		return fullDelta, nil
	case d == fullDelta && isDust(prod, test):
		return zeroDelta, nil
	}
	return d, nil
}

// earliestEpoch is a Unix time in 1973. It is larger than any date written like 20261225.
const earliestEpoch = 1e8

// isTime reports whether a within rule treats production's number as a time. A rule on a
// container also covers the amounts and counts in it, and those must not be allowed to
// differ as if they were seconds.
func (s *scope) isTime(number string) bool {
	if s.within == nil {
		return false
	}
	value, _ := strconv.ParseFloat(number, 64) // out of range gives an infinity, which still compares correctly
	return s.withinHere || value >= earliestEpoch
}

// epochUnit guesses from its magnitude whether a Unix time is in seconds, milliseconds,
// microseconds or nanoseconds.
func epochUnit(number string) time.Duration {
	size, unit := rational(number), time.Second
	size.Abs(size)
	for bound := int64(1e11); unit > time.Nanosecond && size.Cmp(big.NewRat(bound, 1)) >= 0; bound *= 1000 {
		unit /= 1000
	}
	return unit
}

func sameInstant(prod, test string, within time.Duration) bool {
	p, pZoned, pOK := parseTime(prod)
	t, tZoned, tOK := parseTime(test)
	return pOK && tOK && pZoned == tZoned && p.Sub(t).Abs() <= within
}

// Zone names other than GMT and UTC are left out: they are ambiguous, and Go would read
// one that it does not know as UTC.
var timeLayouts = []struct {
	layout string
	zoned  bool
}{
	{time.RFC3339, true},
	{"2006-01-02T15:04:05Z0700", true},
	{"2006-01-02 15:04:05Z07:00", true},
	{"2006-01-02 15:04:05Z07", true},
	{"2006-01-02 15:04:05 Z0700", true},
	{"Mon, 02 Jan 2006 15:04:05 GMT", true},
	{"2006-01-02 15:04:05 UTC", true},
	{"2006-01-02T15:04Z07:00", true},
	{time.RFC1123Z, true},
	{"2006-01-02T15:04:05", false},
	{time.DateTime, false},
	{"2006-01-02T15:04", false},
	{"2006-01-02 15:04", false},
	{time.DateOnly, false},
}

// TimeLayouts returns the spellings of a time that rules can read.
func TimeLayouts() (layouts []string) {
	for _, l := range timeLayouts {
		layouts = append(layouts, l.layout)
	}
	return layouts
}

func parseTime(text string) (at time.Time, zoned, ok bool) {
	const longest = 64
	if len(text) > longest {
		return time.Time{}, false, false
	}
	for _, l := range timeLayouts {
		if at, err := time.Parse(l.layout, text); err == nil {
			return at, l.zoned, true
		}
	}
	return time.Time{}, false, false
}
