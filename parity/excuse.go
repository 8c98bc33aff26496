package parity

import (
	"fmt"
	"strings"

	"github.com/darkfork/darkfork/internal/payload"
	"github.com/darkfork/darkfork/internal/phrase"
	"github.com/darkfork/darkfork/parity/internal/delta"
	"github.com/darkfork/darkfork/parity/internal/score"
)

// The values of a Difference's Excuse, other than a rule's name.
const (
	ExcuseWithin = "within the threshold"
	ExcuseNoise  = "noise"
)

// annotatedDifference returns a difference with the id of its cause, or with the reason
// why it does not count.
func annotatedDifference(e *score.Example, f score.Finding, rules []*rule) Difference {
	d := differenceOf(e)
	switch f.Class {
	case delta.Within:
		d.Excuse, d.ExcuseText = ExcuseWithin, ExcuseWithin
	case delta.Noise:
		d.excuseAsNoise()
	case delta.Hidden:
		r := rules[f.Rule]
		d.Excuse, d.ExcuseText = r.label(), r.sentence()
	default:
		d.Cause = causeID(*f.Place)
	}
	return d
}

func (d *Difference) excuseAsNoise() {
	gave, what := string(d.Control), "it"
	if _, isToken := payload.ParseToken(strings.Trim(gave, `"`)); isToken {
		gave = strings.Trim(gave, `"`)
	} else if gave == "" {
		gave, what = "the elements in another order", "their order"
	}
	d.Excuse = ExcuseNoise
	d.ExcuseText = fmt.Sprintf("production gave %s when asked again (the control leg), so %s varies by itself", gave, what)
}

// withinText is the ExcuseText of a difference that is within the threshold, or whose pair's mean is.
func (how *comparison) withinText(f *delta.Finding) string {
	threshold, _ := how.threshold.Float64()
	text := ExcuseWithin + " of " + phrase.Limit(threshold)
	if f.Class == delta.Over {
		return "the pair's mean delta is " + text
	}
	return text
}
