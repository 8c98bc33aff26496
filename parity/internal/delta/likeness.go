package delta

import (
	"math"
	"math/big"
	"regexp"
	"strconv"
	"strings"

	"github.com/darkfork/darkfork/internal/body"
	"github.com/darkfork/darkfork/internal/body/kind"
	"github.com/darkfork/darkfork/internal/body/leaf"
	"github.com/darkfork/darkfork/internal/payload"
)

// maxSpread is how many times control's distance from production a quantity may be off.
var maxSpread = big.NewRat(3, 1)

// differsAlike reports whether the test path's value differs from production's as control's does.
func (w *Walker) differsAlike(prod, control, test *Node) bool {
	if test.Type == control.Type && withoutKind(test.Text) == withoutKind(control.Text) {
		return true
	}
	if p, c, ok := w.quantities(prod, control); ok {
		_, t, ok := w.quantities(prod, test)
		reach := distance(p, c)
		return ok && distance(p, t).Cmp(reach.Mul(reach, maxSpread)) <= 0
	}
	// Production's instant is hidden if the test path has a date in its place.
	if w.isInstant(control) && (w.isInstant(prod) || payload.HasToken(prod.Text)) || areCloseTimes(prod, control) {
		return areCloseTimes(prod, test) || areCloseTimes(control, test)
	}
	if !haveOneShape(w.shapeOf(prod), w.shapeOf(control), w.shapeOf(test)) {
		return false
	}
	return w.format != (Cells{}) && w.format != (Page{}) || w.variesAlike(prod.Text, control.Text, test.Text)
}

// quantities returns the numbers of two leaves whose distance means something.
func (w *Walker) quantities(prod, other *Node) (p, o string, ok bool) {
	p, pIsNumber := Decimal(prod.Text)
	o, oIsNumber := Decimal(other.Text)
	if !pIsNumber || !oIsNumber || w.level().scope.numeric != nil {
		return p, o, pIsNumber && oIsNumber
	}
	a, b := w.classOf(prod), w.classOf(other)
	return p, o, leaf.AreQuantities(a, b) && (a == b || leaf.AreNear(sizeOf(p), sizeOf(o)))
}

func sizeOf(number string) float64 {
	f, _ := strconv.ParseFloat(number, 64) // out of range gives an infinity, which still compares correctly
	return math.Abs(f)
}

func (w *Walker) isInstant(n *Node) bool {
	_, _, parses := parseTime(n.Text)
	return parses && leaf.Of(0, []byte(n.Text), leaf.String) == leaf.Instant || !parses && n.Type == Number && w.classOf(n) == leaf.Instant
}

func areCloseTimes(a, b *Node) bool {
	pattern, _ := (&Finding{Kind: Value, Prod: *a, Test: *b}).Pattern()
	return pattern == Clock
}

var (
	uuidSyntax = regexp.MustCompile(`^[[:xdigit:]]{8}(-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}$`)
	urlSyntax  = regexp.MustCompile(`^(/[\w-]|[A-Za-z]*://)[^\s"<>\\]*$`)
)

// shapeOf returns the kind of a leaf's token, or the kind that a token of it would have. A quantity
// and a literal are never hidden, and have none.
func (w *Walker) shapeOf(n *Node) kind.Kind {
	if t, ok := payload.ParseToken(strings.TrimSpace(n.Text)); ok {
		if k := kind.Named(t.Kind); k != kind.Number {
			return k
		}
		return kind.Digits
	}
	_, isNumber := Decimal(n.Text)
	switch {
	case w.classOf(n) == leaf.Quantity, !isNumber && leaf.Of(0, []byte(n.Text), leaf.String) == leaf.Literal:
		return kind.None
	case isNumber:
		return kind.Digits
	case uuidSyntax.MatchString(n.Text):
		return kind.UUID
	case leaf.IsDate([]byte(n.Text)):
		return kind.Date
	case urlSyntax.MatchString(n.Text):
		return kind.URL
	case len(body.Words(n.Text, 2)) > 1 || strings.HasSuffix(n.Text, "="):
		return kind.Text
	}
	return kind.Word
}

func haveOneShape(prod, control, test kind.Kind) bool {
	switch {
	case min(prod, control, test) == kind.None:
		return false
	case prod == control:
		return test == prod || isByChance(test, prod)
	}
	return (isByChance(prod, control) || isByChance(control, prod)) && (test == prod || test == control)
}

// isByChance reports whether a random id of the usual shape sometimes has another: one in hex may be
// all digits, one in base64 may start like a path, and one in digits may pass for a card's number.
func isByChance(got, usual kind.Kind) bool {
	switch got {
	case kind.Digits:
		return usual == kind.Word
	case kind.URL:
		return usual == kind.Word || usual == kind.Text
	case kind.Card, kind.IBAN, kind.SSN, kind.Phone, kind.Secret:
		return usual == kind.Digits || usual == kind.Word || usual == kind.Text
	default:
		return false
	}
}
