package report

import (
	"slices"
	"strings"

	"github.com/darkfork/darkfork/parity"
)

const (
	contextLines = 3   // on each side of a difference
	aroundLines  = 60  // in all
	aroundWidth  = 200 // of a line
)

// around returns the parts of a pair's bodies that hold its differences, as a unified diff: production's lines
// start with - and the test path's with +. It leaves out excused differences if some count.
func around(p parity.PairDetail) []string {
	anyCounts := slices.ContainsFunc(p.Differences, func(d parity.Difference) bool { return d.Excuse == "" })
	shown := make([]bool, len(p.Lines))
	for i, line := range p.Lines {
		if d := line.Difference; d >= 0 && d < len(p.Differences) && (!anyCounts || p.Differences[d].Excuse == "") {
			for j := max(i-contextLines, 0); j < min(i+contextLines+1, len(shown)); j++ {
				shown[j] = true
			}
		}
	}
	if !slices.Contains(shown, true) {
		return nil
	}
	var lines []string
	add := func(sign, text string) {
		if text != "" {
			lines = append(lines, sign+" "+cut(inert(text), aroundWidth))
		}
	}
	for i, line := range p.Lines {
		switch {
		case len(lines) >= aroundLines:
			return append(lines, withPart("  …", i, len(p.Lines), "line"))
		case !shown[i]:
			if i == 0 || shown[i-1] {
				add(" ", "…")
			}
		case line.Prod == line.Test && (line.Difference < 0 || line.Mark == parity.LineExcused):
			add(" ", line.Prod)
		default:
			add("-", line.Prod)
			add("+", line.Test)
		}
	}
	return lines
}

const aroundTitle = "Around the differences (- production, + the test path)"

// An answerBody is the body of one leg of a pair whose legs ended differently.
type answerBody struct{ title, text string }

func answerBodies(p parity.PairDetail) []answerBody {
	all := []answerBody{{"The test path's body", p.Test.Body}, {"Production's body", p.Prod.Body}}
	return filter(all, func(b answerBody) bool { return b.text != "" })
}

func (b answerBody) lines() []string {
	lines := strings.Split(strings.TrimRight(strings.ReplaceAll(b.text, "\r\n", "\n"), "\n"), "\n")
	if len(lines) > aroundLines {
		lines = append(lines[:aroundLines], withPart("…", aroundLines, len(lines), "line"))
	}
	return mapSlice(lines, func(line string) string { return cut(inert(strings.ReplaceAll(line, "\t", gutter)), 5*maxTextSize) })
}
