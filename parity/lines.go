package parity

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/internal/body"
	"github.com/darkfork/darkfork/internal/phrase"
	"github.com/darkfork/darkfork/parity/internal/delta"
)

// A pair's bodies are shown whole up to maxLines rows. Once a comparer has made maxLinesInAll, they
// are shown whole up to minLines.
const (
	maxLines      = 50_000
	minLines      = 500
	maxLinesInAll = 150_000
)

// lines lays out a pair's bodies. o is nil if the pair was not compared, and listed gives the index in
// PairDetail.Differences of each of its findings that is there.
func (c *comparer) lines(r *capture.Record, o *delta.Outcome, listed map[int]int) []Line {
	layout := delta.Layout{Limit: max(min(maxLines, maxLinesInAll-c.linesMade), minLines)}
	if originals := c.comparison.originals; originals != nil {
		layout.Reveal = func(text string, isJSON bool) string {
			if isJSON {
				return originals.RevealJSON(text)
			}
			return originals.Reveal(text)
		}
	}
	p, t := readTrees(&r.Prod, &r.Test)
	rows := layout.Rows(shownBody(&r.Prod, p), shownBody(&r.Test, t), o)
	lines := make([]Line, len(rows))
	for i, row := range rows {
		l := Line{Prod: row.Prod, Test: row.Test, Difference: -1, Note: row.Note, Cut: row.Cut}
		if row.Unjudged {
			l.Mark = LineDiffers
		}
		var indexes []int
		for _, m := range row.Marks {
			l.Mark = strongerMark(l.Mark, c.markOf(m))
			if index, ok := listed[m.Finding]; ok {
				indexes = append(indexes, index)
			}
		}
		l.setDifferences(indexes)
		lines[i] = l
		c.linesMade += 1 + max(len(l.Prod), len(l.Test))/delta.BytesPerRow
	}
	return lines
}

// markOf says whether a mark of the current pair counts.
func (c *comparer) markOf(m delta.Mark) LineMark {
	switch {
	case m.Finding >= 0 && c.pair.Findings[m.Finding].Class == delta.Over:
		return LineCounts
	case m.Finding >= 0, m.Class != delta.Over, !c.pair.Over:
		return LineExcused
	case len(c.comparison.accepted) > 0: // its cause is not known
		return LineDiffers
	}
	return LineCounts
}

func strongerMark(a, b LineMark) LineMark {
	if a == LineCounts || b == "" || a == LineDiffers && b == LineExcused {
		return a
	}
	return b
}

// setDifferences puts the least index first, since the differences that count are listed first.
func (l *Line) setDifferences(indexes []int) {
	slices.Sort(indexes)
	l.Difference, l.Others = -1, nil
	if len(indexes) > 0 {
		l.Difference = indexes[0]
	}
	if len(indexes) > 1 {
		l.Others = indexes[1:]
	}
}

// Differences returns the indexes of all the listed differences that the row is a part of.
func (l *Line) Differences() []int {
	if l.Difference < 0 {
		return nil
	}
	return append([]int{l.Difference}, l.Others...)
}

// shownBody returns a leg's tree. What has none is shown as lines: its text, or one for its digest.
func shownBody(l *capture.RecordLeg, t tree) delta.Body {
	if t.format != nil {
		return delta.Body{Format: t.format, Root: t.root}
	}
	text := storedBody(l)
	if text == "" {
		return delta.Body{}
	}
	raw, err := body.Text.Tree([]byte(text))
	if err != nil { // too many lines
		return delta.Body{Format: body.Text, Root: textNode(text)}
	}
	return delta.Body{Format: body.Text, Root: delta.JSON{}.Root(raw)}
}

// storedBody returns a leg's body as text.
func storedBody(l *capture.RecordLeg) string {
	switch {
	case l.JSON != "":
		return strings.Clone(l.JSON)
	case l.Digest == "":
		return strings.Clone(gjson.Parse(l.Text).Str)
	case l.Size == 0:
		return "stored as a digest: " + gjson.Parse(l.Digest).String()
	}
	return phrase.Count(int(l.Size), "byte") + ", stored as a digest: " + gjson.Parse(l.Digest).String()
}
