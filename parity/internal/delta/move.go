package delta

import (
	"errors"
	"fmt"
	"slices"

	"github.com/darkfork/darkfork/internal/payload"
)

// A Move says where the test path has what production has at a rule's Path. Before a part is
// compared, its moves rearrange the test path's body into production's shape. So other rules,
// the control leg and findings know only production's paths.
type Move struct {
	source   Rule           // its Path is the test path's
	from, to []payload.Step // each starts with the step to the root
}

// maxMoveIndex limits the elements that are made up to put a value at a fixed index.
const maxMoveIndex = 999

// NewMove returns an error unless each place of testPath stands for one place of path.
func NewMove(path, testPath payload.Path) (*Move, error) {
	root := []payload.Step{{}}
	m := &Move{Rule{Path: testPath}, slices.Concat(root, testPath.Steps()), slices.Concat(root, path.Steps())}
	switch {
	case slices.ContainsFunc(slices.Concat(m.from, m.to), func(s payload.Step) bool { return s.Deep }):
		return nil, errors.New("with test_path, .. does not say which place stands for which: write out both paths, as in $.holdings[*].value")
	case wildcards(m.from) != wildcards(m.to):
		return nil, fmt.Errorf("path has %d of [*] and test_path %d: each in one stands for one in the other, so give both as many", wildcards(m.to), wildcards(m.from))
	case slices.ContainsFunc(m.to, func(s payload.Step) bool { return s.Index > maxMoveIndex }):
		return nil, fmt.Errorf("with test_path, an index in path is at most %d: write [*] in both", maxMoveIndex)
	}
	return m, nil
}

func wildcards(steps []payload.Step) (n int) {
	for _, s := range steps {
		if s.Wildcard {
			n++
		}
	}
	return n
}

// A plannedMove is a Move beside the others of its part. Its anchor is the deepest node above
// the value that ends up above its new place too. The steps below the anchor are wrappers.
type plannedMove struct {
	*Rule
	fromAnchor, toAnchor int // the steps that lead to the anchor
}

// plan returns the moves that apply to p, the last rule's first. A move does not apply if
// production has the test path's place and lacks its own, as in an error that neither wraps.
func (p *Part) plan() (moves []plannedMove) {
	for _, r := range slices.Backward(p.Rules) {
		if r.Move != nil && (!r.Move.source.Matches(p.Format, &p.Prod) || (&Rule{Path: r.Path}).Matches(p.Format, &p.Prod)) {
			moves = append(moves, plannedMove{Rule: r})
		}
	}
	for i := range moves {
		m := &moves[i]
		for n := 1; n < len(m.Move.from); n++ {
			if above := destination(moves, m.Move.from[:n]); len(above) < len(m.Move.to) && hasPrefix(m.Move.to, above) {
				m.fromAnchor, m.toAnchor = n, len(above)
			}
		}
	}
	return moves
}

// destination returns where moves take a place of the test path.
func destination(moves []plannedMove, place []payload.Step) []payload.Step {
	nearest := new(Move)
	for _, m := range moves {
		if len(m.Move.from) > len(nearest.from) && hasPrefix(place, m.Move.from) {
			nearest = m.Move
		}
	}
	return slices.Concat(nearest.to, place[len(nearest.from):])
}

func hasPrefix(steps, prefix []payload.Step) bool {
	return len(prefix) <= len(steps) && slices.Equal(steps[:len(prefix)], prefix)
}

// reshape applies the part's moves.
func (p *Part) reshape() {
	if p.Format == nil || !slices.ContainsFunc(p.Rules, func(r *Rule) bool { return r.Move != nil }) {
		return
	}
	if moves := p.plan(); len(moves) > 0 {
		p.moved = rearrange(p.Format, p.Test, moves)
		p.Test = p.moved.node(p.moved.root(), &p.Prod, false)
	}
}
