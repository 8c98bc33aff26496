package parity

import (
	"github.com/darkfork/darkfork/parity/internal/score"
)

// excusedLists holds each distinct ClientResult.Excused once. Most clients of a run have the same.
type excusedLists map[score.Excused][]Difference

func (l excusedLists) of(e score.Excused, rules []*rule) []Difference {
	list, known := l[e]
	if known {
		return list
	}
	add := func(p *score.Place, excuse string) {
		if p != nil {
			list = append(list, Difference{Route: p.Route, Path: p.Path, Kind: p.Kind, Excuse: excuse})
		}
	}
	add(e.Within, "within the threshold")
	add(e.Noise, "noise")
	if e.Hidden != nil {
		add(e.Hidden, rules[e.Rule].name())
	}
	l[e] = list
	return list
}
