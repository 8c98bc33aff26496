package report

import (
	"slices"

	"github.com/darkfork/darkfork/internal/phrase"
	"github.com/darkfork/darkfork/parity"
)

const (
	bytesPerLine = 100 // a long row counts as one more for each of these
	nearLines    = 3   // the rows on each side of a difference that the page shows unfolded
)

// lineRows returns the rows of a pairJSON, and a sentence on what they leave out.
func lineRows(lines []parity.Line, limit int) (rows [][]any, cut string) {
	rows = [][]any{}
	shown, left := chooseLines(lines, limit), 0
	for i := 0; i < len(lines); {
		if shown[i] {
			rows = append(rows, lineRow(lines[i]))
			i++
			continue
		}
		from, differing := i, 0
		for ; i < len(lines) && !shown[i]; i++ {
			if lines[i].Mark != "" {
				differing++
			}
		}
		left += i - from
		gap := parity.Line{Difference: -1, Note: phrase.Count(i-from, "row") + " left out, all equal"}
		if differing > 0 {
			gap.Mark, gap.Note = parity.LineDiffers, phrase.Count(i-from, "row")+" left out, with a difference in "+phrase.Number(differing)
		}
		rows = append(rows, lineRow(gap))
	}
	switch {
	case left > 0:
		cut = "This page has room for " + phrase.Number(len(lines)-left) + " of " + phrase.Count(len(lines), "row") + ". darkfork serve has room for more."
	case slices.ContainsFunc(lines, func(l parity.Line) bool { return l.Cut }):
		cut = "The bodies are too large to show whole. The rows say what is left out."
	}
	return rows, cut
}

// chooseLines picks the rows that fit: the first of each difference, then those around these, then
// all others that differ with theirs, then the rest from the top.
func chooseLines(lines []parity.Line, limit int) []bool {
	shown := make([]bool, len(lines))
	show := func(from, to int) {
		for i := max(from, 0); i < min(to, len(lines)); i++ {
			if cost := 1 + max(len(lines[i].Prod), len(lines[i].Test))/bytesPerLine; !shown[i] && cost <= limit {
				shown[i], limit = true, limit-cost
			}
		}
	}
	var firsts []int
	seen := map[int]bool{-1: true}
	for i, l := range lines {
		if !seen[l.Difference] {
			seen[l.Difference], firsts = true, append(firsts, i)
		}
	}
	slices.SortFunc(firsts, func(a, b int) int { return lines[a].Difference - lines[b].Difference })
	for _, near := range [...]int{0, nearLines} {
		for _, i := range firsts {
			show(i-near, i+near+1)
		}
	}
	for i, l := range lines {
		if l.Mark != "" {
			show(i-nearLines, i+nearLines+1)
		}
	}
	show(0, len(lines))
	return shown
}

func lineRow(l parity.Line) []any {
	row := []any{inertLines(l.Prod), 0, l.Mark, l.Differences(), inert(l.Note)}
	if l.Test != l.Prod {
		row[1] = inertLines(l.Test)
	}
	switch {
	case l.Note != "":
		return row
	case l.Mark != "":
		return row[:4]
	case l.Test != l.Prod:
		return row[:2]
	}
	return row[:1]
}
