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
	add := func(p *score.Place, excuse, text string) {
		if p != nil {
			list = append(list, Difference{Route: p.Route, Path: p.Path, Kind: p.Kind, Excuse: excuse, ExcuseText: text})
		}
	}
	add(e.Within, ExcuseWithin, ExcuseWithin)
	add(e.Noise, ExcuseNoise, "production gave something else when asked again (the control leg), so it varies by itself")
	if e.Hidden != nil {
		add(e.Hidden, rules[e.Rule].label(), rules[e.Rule].sentence())
	}
	l[e] = list
	return list
}
