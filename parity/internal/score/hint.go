package score

import (
	"cmp"
	"strings"
)

// A Hint is a rule that would remove the difference at a Place. Its strings are not cloned.
type Hint struct {
	Place
	Rule     string // the kind of suggestion
	RulePath string
	Value    string // of the rule's action
}

// Compare orders the keys of a Table.
func (h Hint) Compare(other Hint) int {
	return cmp.Or(comparePlaces(&h.Place, &other.Place), strings.Compare(h.Rule, other.Rule),
		strings.Compare(h.RulePath, other.RulePath), strings.Compare(h.Value, other.Value))
}

// A PairHint is a Hint that one pair gives.
type PairHint struct {
	Hint
	Telling bool // chance is no likely explanation
}

// Support counts the pairs that give a Hint.
type Support struct {
	Pairs, Telling int
}

func (s *Support) add(h PairHint) {
	s.Pairs++
	if h.Telling {
		s.Telling++
	}
}

func (s *Support) merge(other *Support) {
	s.Pairs += other.Pairs
	s.Telling += other.Telling
}
