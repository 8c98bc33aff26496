package parity

import (
	"slices"

	"github.com/darkfork/darkfork/parity/internal/score"
)

// clientDifferences are the Worst and the Differences of a ClientResult. They are immutable.
type clientDifferences struct {
	worst    Difference
	byCause  []Difference
	examples []*score.Example // those of byCause
}

// A differenceCache lets a judgement share its clients' differences with the one before. They are most of
// a result's memory, and several results may be in use at once. A nil differenceCache shares nothing.
type differenceCache struct {
	last, next map[*score.Example]*clientDifferences // by the worst
}

// of takes a client's worst example, and those of its causes with the causes' ids.
func (c *differenceCache) of(worst *score.Example, examples []*score.Example, causes []string) *clientDifferences {
	var d *clientDifferences
	if c != nil {
		d = c.last[worst]
	}
	if d == nil || !slices.Equal(d.examples, examples) {
		d = &clientDifferences{worst: differenceOf(worst)}
		if len(examples) > 0 {
			d.byCause, d.examples = make([]Difference, len(examples)), slices.Clone(examples)
		}
		for i, e := range examples {
			d.byCause[i] = differenceOf(e)
			d.byCause[i].Cause = causes[i]
		}
	}
	if c != nil {
		if c.next == nil {
			c.next = make(map[*score.Example]*clientDifferences, len(c.last))
		}
		c.next[worst] = d
	}
	return d
}

func (c *differenceCache) endJudgement() {
	if c != nil {
		c.last, c.next = c.next, nil
	}
}
