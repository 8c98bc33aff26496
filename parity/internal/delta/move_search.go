package delta

import (
	"cmp"
	"math/big"
	"slices"
	"strings"

	"github.com/darkfork/darkfork/internal/payload"
)

// These bound the search for moves in one pair.
const (
	maxPlaces        = 1024 // that are visited in each body
	maxPlaceDepth    = 24
	maxPlaceElements = 4 // that are visited in each array
	maxMoveRounds    = 3 // each finds the moves within those of the one before
)

// A FoundMove is a place that the test path has lost, and where it has the same values.
type FoundMove struct {
	Lost           int    // the index of the finding that it explains
	Path, TestPath string // TestPath is empty if several places fit equally well

	// Telling is false if the values could agree by chance, as true does with true, and the
	// names are not alike either.
	Telling bool

	distance float64
}

// A MoveFinder looks for the moves that would explain a comparison's findings. It guesses by one
// value of each place, and then compares the whole bodies under the guessed rules.
type MoveFinder struct {
	verifier, ruler *Walker // ruler measures the share of two values' leaves that differ
	part            Part
	places          []place // of the test path, and not of production
	budget          int     // the bytes that guessing may still read
}

// A place is a folded path, with the first value at it.
type place struct {
	path string
	Node
}

// NewMoveFinder returns a MoveFinder for which values agree up to the threshold.
func NewMoveFinder(threshold *big.Rat) *MoveFinder {
	f := &MoveFinder{verifier: NewWalker(threshold, false), ruler: NewWalker(threshold, true)}
	f.verifier.Suggest = true
	return f
}

// Find returns the moves under which the lost places among the findings of part would agree.
func (f *MoveFinder) Find(part Part, findings []Finding) []FoundMove {
	first := slices.IndexFunc(findings, func(g Finding) bool { return isLost(&g) })
	gained := slices.ContainsFunc(findings, func(g Finding) bool { return g.Class != Within && (g.Kind == Added || g.Kind == Retyped) })
	if first < 0 || !gained || part.Format == nil || part.Format == (Page{}) {
		return nil
	}
	f.part, f.budget = part, baseBudget/256+budgetPerByte*len(part.Test.Raw)
	prodTypes := map[string]Type{}
	for _, p := range f.placesOf(&part.Prod) {
		prodTypes[p.path] = p.Type
	}
	f.places = slices.DeleteFunc(f.placesOf(&part.Test), func(p place) bool { return p.path != "$" && prodTypes[p.path] == p.Type })
	// One rule for a wrapped body is better than one for each of its fields.
	if whole := f.guess("$", &part.Prod); whole.TestPath != "" && whole.distance < 1 {
		whole.Lost = first
		if found := f.verify([]FoundMove{whole}, findings); len(found) > 0 {
			return found
		}
	}
	return f.verify(f.guessAll(findings, nil), findings)
}

func isLost(f *Finding) bool {
	return f.Class == Over && (f.Kind == Missing && f.Field || f.Kind == Retyped)
}

func (f *MoveFinder) placesOf(root *Node) (places []place) {
	w, left, seen := f.ruler, maxPlaces, map[string]bool{}
	w.begin(scorePass, &Part{Format: f.part.Format}, root)
	var visit func(n *Node)
	visit = func(n *Node) {
		if path := string(w.appendPath(nil, true)); !seen[path] {
			seen[path] = true
			places = append(places, place{path, *w.unwrap(n)})
		}
		if !n.container() || len(w.path) == maxPlaceDepth {
			return
		}
		l := w.level()
		l.prod, l.mapChecked = w.format.Children(l.prod[:0], n), false
		for i := 0; i < len(l.prod) && left > 0 && (n.Type == Object || i < maxPlaceElements); i++ {
			left--
			w.enter(stepTo(n, l.prod, i))
			visit(&l.prod[i])
			w.leave()
		}
	}
	visit(root)
	return places
}

// guessAll guesses at each lost place that is not in known. No place of the test path is given
// away twice.
func (f *MoveFinder) guessAll(findings []Finding, known []FoundMove) (guesses []FoundMove) {
	var all []FoundMove
	for i := range findings {
		path := string(findings[i].Folded)
		if isLost(&findings[i]) && !slices.ContainsFunc(known, func(m FoundMove) bool { return m.Path == path }) {
			m := f.guess(path, &findings[i].Prod)
			m.Lost = i
			all = append(all, m)
		}
	}
	slices.SortStableFunc(all, func(a, b FoundMove) int { return cmp.Compare(a.distance, b.distance) })
	for _, m := range all {
		taken := func(other FoundMove) bool { return other.TestPath == m.TestPath }
		if m.TestPath == "" && m.distance == 0 || m.TestPath != "" && !slices.ContainsFunc(known, taken) && !slices.ContainsFunc(guesses, taken) {
			guesses = append(guesses, m)
		}
	}
	return guesses
}

// guess returns the place whose value is nearest to prod, and among those the one with a like name.
func (f *MoveFinder) guess(path string, prod *Node) FoundMove {
	prod = f.ruler.unwrap(prod)
	best := FoundMove{Path: path, distance: 2}
	bestAlike := false
	for i := range f.places {
		p := &f.places[i]
		if p.path == path || !sameType(prod, &p.Node) || strings.Count(p.path, "[*]") != strings.Count(path, "[*]") {
			continue
		}
		f.budget -= len(prod.Raw) + len(p.Raw)
		if f.budget < 0 {
			return FoundMove{distance: 2}
		}
		distance, alike := f.ruler.Compare(Part{Format: f.part.Format, Prod: *prod, Test: p.Node}).Delta, lastName(path) == lastName(p.path)
		switch order := cmp.Compare(distance, best.distance); {
		case order < 0, order == 0 && alike && !bestAlike:
			best.TestPath, best.distance, bestAlike = p.path, distance, alike
		case order == 0 && alike == bestAlike:
			best.TestPath = ""
		}
	}
	common := slices.Contains([]string{"null", "true", "false", "0", "1", `""`, "[]", "{}"}, prod.Raw)
	best.Telling = bestAlike || !common && (prod.container() || best.distance == 0)
	return best
}

// lastName returns the last key of a path, in a form that does not depend on its style.
func lastName(path string) string {
	return strings.Join(payload.Words(path[strings.LastIndex(path, ".")+1:]), "")
}

// verify returns the guesses under which nothing at or below their paths is lost or differs,
// once the fields in them are moved too. It returns none if they cause a loss elsewhere.
func (f *MoveFinder) verify(guesses []FoundMove, before []Finding) []FoundMove {
	part, o := f.part, new(Outcome)
	var tried []FoundMove
	for next, round := guesses, 1; len(next) > 0; round++ {
		for _, m := range next {
			part.Rules = append(slices.Clip(part.Rules), m.rule())
		}
		tried = append(tried, next...)
		o, next = f.verifier.Compare(part), nil
		if round < maxMoveRounds {
			next = f.guessAll(o.Findings, tried)
		}
	}
	if o.More[Over] {
		return nil
	}
	confirmed := slices.Clone(guesses)
	for _, g := range o.Findings {
		if g.Class != Over || g.Kind == Added && g.Field {
			continue
		}
		covers := func(m FoundMove) bool { return isWithin(string(g.Folded), m.Path) }
		if isLost(&g) && !slices.ContainsFunc(guesses, covers) && !slices.ContainsFunc(before, func(old Finding) bool { return string(old.Folded) == string(g.Folded) }) {
			return nil
		}
		confirmed = slices.DeleteFunc(confirmed, func(m FoundMove) bool { return m.TestPath != "" && covers(m) })
	}
	return confirmed
}

// rule returns a rule that does nothing if m's paths make no Move.
func (m FoundMove) rule() *Rule {
	path, pathErr := payload.ParsePath(m.Path)
	testPath, testErr := payload.ParsePath(m.TestPath)
	if pathErr != nil || testErr != nil {
		return new(Rule)
	}
	move, _ := NewMove(path, testPath) // nil on an error
	return &Rule{Path: path, Move: move}
}

func isWithin(path, outer string) bool {
	rest, ok := strings.CutPrefix(path, outer)
	return ok && (rest == "" || rest[0] == '.' || rest[0] == '[')
}
