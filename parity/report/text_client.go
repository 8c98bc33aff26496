package report

import (
	"math"

	"github.com/darkfork/darkfork/parity"
)

// explanation shows all that the result holds of its one client, however long.
func (s *screen) explanation(r *parity.Result) {
	c := explainedClient(r)
	s.item("Client", join(" ", inert(c.Client), inert(c.Token)))
	s.run(r)
	s.item("Pairs", clientStatus(c))
	s.item("Likely cause", clientCause(c))
	s.warnings(r)
	if !r.Client.Revealed {
		s.hidden(noteFor(r, everyDifference(r)))
	}
	s.table(sharedCauseTable(r, math.MaxInt))
	s.likelyCauses(r.Causes, math.MaxInt)
	s.defaults(r.Causes, math.MaxInt)

	for _, p := range r.Client.Pairs {
		s.paragraph()
		s.item("Pair", inert(p.ID)+" at "+formatTime(p.Time)+": "+outcome(r, p))
		s.item("Request", request(p.Request))
		s.item("Body", inert(p.Request.Body))
		s.item("Answers", answers(p))
		from := len(s.lines)
		s.table(withBriefValues(differenceTable(r, p, math.MaxInt)))
		if r.Client.Revealed {
			s.valuesInFull(p.Differences, from)
		}
		s.table(callTable(p, math.MaxInt))
		if len(p.CallDifferences) > 0 {
			s.paragraph()
		}
		for _, d := range p.CallDifferences {
			if d.Usual {
				s.item("Calls differ", callDifference(d)+" ("+usualNote+")")
			} else {
				s.item("Calls differ", callDifference(d))
			}
		}
	}
	s.paragraph()
	s.wrap("", otherPairs(r.Client.PairsCut))
}
