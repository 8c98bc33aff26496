package body

import (
	"bytes"
	"iter"
	"regexp"
)

// Text is any text in no other format: an array of its lines.
var Text = &Format{Name: "text", Shape: Lines, walk: walkLines, accepts: func(string, []byte) bool { return true }}

// Multipart is read by the redactor, which alone can replace its files. It is stored as Text.
var Multipart = &Format{Name: Text.Name, Shape: Lines, walk: walkLines}

func walkLines(text []byte, v Visitor) error {
	var line Node
	for start, end := range TextLines(text) {
		visitLeaf(v, &line, valueAt(text, start, end, Verbatim))
	}
	return nil
}

// TextLines yields where each line starts and ends, without its LF or CRLF.
func TextLines(text []byte) iter.Seq2[int, int] {
	return func(yield func(start, end int) bool) {
		start := 0
		for line := range bytes.Lines(text) {
			if !yield(start, start+len(bytes.TrimSuffix(bytes.TrimSuffix(line, []byte("\n")), []byte("\r")))) {
				return
			}
			start += len(line)
		}
	}
}

// A separator is a word by itself, so that it must stay the same too.
var word = regexp.MustCompile(`[,;&=|"'<>(){}]|[^\s,;&=|"'<>(){}]+`)

// Words splits a line, a cell or a page's text into the words by which a control leg excuses a
// difference. It returns at most limit of them, or all if that is negative.
func Words(text string, limit int) []string { return word.FindAllString(text, limit) }
