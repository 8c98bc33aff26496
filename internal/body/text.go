package body

import (
	"bytes"
	"iter"
)

// Text is any text in no other format: an array of its lines.
var Text = &Format{Name: "text", Shape: Lines, walk: walkLines, accepts: func(string, []byte) bool { return true }}

// Multipart is read by the redactor, which alone can replace its files. It is stored as Text.
var Multipart = &Format{Name: Text.Name, Shape: Lines, walk: walkLines}

func walkLines(text []byte, v Visitor) error {
	var line Node
	for start, end := range lines(text) {
		leaf(v, &line, valueAt(text, start, end, Verbatim))
	}
	return nil
}

// lines yields where each line starts and ends, without its LF or CRLF.
func lines(text []byte) iter.Seq2[int, int] {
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
