package delta

import (
	"math/big"
	"strconv"
	"time"

	"github.com/darkfork/darkfork/internal/payload"
)

// scalars returns the delta of two scalars, and any rule that it is less for.
func (w *Walker) scalars(s *scope, prod, test *Node) (fraction, Kind, *Rule) {
	if prod.Type == test.Type && prod.Text == test.Text {
		return agree, "", nil
	}
	p, pIsNumber := s.number(prod)
	t, tIsNumber := s.number(test)
	if pIsNumber && tIsNumber {
		d, by := w.numbers(s, p, t)
		if by == nil && s.numeric != nil && !w.threshold.exceededBy(d) && (prod.Type != Number || test.Type != Number || !w.quantity(&scope{key: s.key}, p)) {
			by = s.numeric
		}
		return d, Value, by
	}
	for _, r := range [...]*Rule{s.numeric, s.tolerance, s.within} {
		if r != nil && (payload.HasToken(prod.Text) || payload.HasToken(test.Text)) {
			w.note(r, MetToken)
		}
	}
	switch {
	case !sameType(prod, test):
		return differ, Retyped, nil
	case s.within != nil && sameInstant(prod.Text, test.Text, *s.within.Within):
		return agree, "", s.within
	}
	return differ, Value, nil
}

// number returns the number that n stands for in this scope, if any.
func (s *scope) number(n *Node) (string, bool) {
	if n.Type == String && s.numeric != nil {
		return Decimal(n.Text)
	}
	return n.Text, n.Type == Number
}

func (w *Walker) numbers(s *scope, prod, test string) (fraction, *Rule) {
	if !measurable(prod) || !measurable(test) {
		if payload.CanonicalNumber(prod) == payload.CanonicalNumber(test) {
			return agree, nil
		}
		return differ, nil
	}
	d, timed := relative(prod, test), s.timed(prod)
	switch {
	case d.value == 0:
		return agree, nil
	case s.tolerance != nil && distance(prod, test).Cmp(s.tolerance.Tolerance) <= 0:
		return agree, s.tolerance
	case timed && distance(prod, test).Cmp(big.NewRat(int64(*s.within.Within), int64(epochUnit(prod)))) <= 0:
		return agree, s.within
	case timed, !w.quantity(s, prod):
		return differ, nil
	}
	return d, nil
}

// earliestEpoch is in 1973 as seconds, and is more than any date written as 20261225.
const earliestEpoch = 1e8

// timed reports whether a within rule takes a number of production's for a time.
// A rule on a container also covers the amounts and counts in it, which must not
// be forgiven a difference of so many seconds.
func (s *scope) timed(number string) bool {
	if s.within == nil {
		return false
	}
	value, _ := strconv.ParseFloat(number, 64) // out of range is an infinity, which compares
	return s.withinHere || value >= earliestEpoch
}

// quantity reports whether a number of production's can be nearly right.
func (w *Walker) quantity(s *scope, number string) bool {
	if s.exact || s.numeric != nil {
		return !s.exact
	}
	// Only the last word of a key counts, so a huge key need not be read whole.
	return !longInteger(number) && !w.facts(s.key[max(0, len(s.key)-maxPath):]).namesSomething
}

// epochUnit tells by its size whether a time since 1970 counts seconds,
// milliseconds, microseconds or nanoseconds.
func epochUnit(number string) time.Duration {
	size, unit := rational(number), time.Second
	size.Abs(size)
	for bound := int64(1e11); unit > time.Nanosecond && size.Cmp(big.NewRat(bound, 1)) >= 0; bound *= 1000 {
		unit /= 1000
	}
	return unit
}

func sameInstant(prod, test string, within time.Duration) bool {
	p, pZoned, pOK := instant(prod)
	t, tZoned, tOK := instant(test)
	return pOK && tOK && pZoned == tZoned && p.Sub(t).Abs() <= within
}

// Zone names other than GMT are left out: they are ambiguous, and Go would read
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
	{time.RFC1123Z, true},
	{"2006-01-02T15:04:05", false},
	{time.DateTime, false},
	{time.DateOnly, false},
}

func instant(text string) (at time.Time, zoned, ok bool) {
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
