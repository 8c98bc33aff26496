package report

import (
	"math"
	"slices"
	"strings"

	"github.com/darkfork/darkfork/parity"
)

// explanation shows all the pairs that the result holds of its one client, cause or pair, however long.
// The first has the commands that send it again.
func (s *screen) explanation(r *parity.Result) {
	e := r.Explanation()
	for _, f := range subjectFacts(r) {
		s.item(f.Label, f.Text)
	}
	s.run(r)
	if r.Cause == nil {
		s.item("Likely cause", clientCause(explainedClient(r)))
	}
	s.warnings(r)
	if !e.Revealed {
		s.hidden(noteFor(r, everyDifference(r)))
	}
	s.table(sharedCauseTable(r, math.MaxInt))
	s.causeNotes(r, r.Causes)
	s.traits(r.Causes, math.MaxInt)
	s.likelyCauses(r.Causes, math.MaxInt)
	s.defaults(r.Causes, math.MaxInt)
	s.table(causeClientTable(r, markdownRows))

	for i, p := range e.Pairs {
		s.pair(r, p)
		if i == 0 && !e.Revealed { // a replay has just sent it, and stores no pair to see again
			s.reproduction(p)
		}
	}
	if e.PairsCut > 0 {
		s.paragraph()
		s.wrap("", shownPairs(len(e.Pairs), e.PairsCut))
	}
	if !e.Revealed {
		s.verbatim("To see this again:", againCommand(r))
	}
}

func (s *screen) pair(r *parity.Result, p parity.PairDetail) {
	revealed := r.Explanation().Revealed
	s.paragraph()
	s.item("Pair", inert(p.ID)+" at "+formatTime(p.Time)+": "+outcome(r, p))
	if r.Cause != nil {
		s.item("Client", inert(p.Client))
	}
	s.item("Request", request(p.Request))
	s.item("Body", inert(p.Request.Body))
	s.item("Answers", answers(p))
	from := len(s.lines)
	s.table(withBriefValues(differenceTable(r, p, math.MaxInt)))
	if revealed {
		s.valuesInFull(p.Differences, from)
	}
	for _, b := range answerBodies(p) {
		s.verbatim(b.title, folded(b.lines(), screenWidth-len(gutter))...)
	}
	if !revealed && (p.Outcome == string(parity.Fail) || r.Pair != nil) {
		s.verbatim(aroundTitle, mapSlice(around(p), func(line string) string { return cut(line, screenWidth-len(gutter)) })...)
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
	s.item("", shownOf(len(p.CallDifferences), p.CallDifferencesCut, "call difference"))
}

func (s *screen) reproduction(p parity.PairDetail) {
	s.paragraph()
	for _, note := range sendNotes(p) {
		s.wrap("", note)
	}
	for _, q := range filter(p.Sent, canSend) {
		s.verbatim("To send it to "+legTitle(q.Leg)+":", strings.Split(curl(q), "\n")...)
	}
	s.table(hiddenValueTable(p, math.MaxInt))
}

// folded breaks each line after every size characters.
func folded(lines []string, size int) (all []string) {
	for _, line := range lines {
		for part := range slices.Chunk([]rune(line), size) {
			all = append(all, string(part))
		}
	}
	return all
}

// verbatim shows lines under a title, if there are any. It does not wrap them, since that would break
// what is to be pasted.
func (s *screen) verbatim(title string, lines ...string) {
	if len(lines) == 0 {
		return
	}
	s.paragraph()
	s.lines = append(s.lines, title)
	for _, line := range lines {
		s.lines = append(s.lines, gutter+line)
	}
}
