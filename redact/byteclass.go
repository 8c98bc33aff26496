package redact

import (
	"github.com/darkfork/darkfork/internal/ascii"
	"github.com/darkfork/darkfork/internal/jsonscan"
	"github.com/darkfork/darkfork/redact/internal/shape"
)

// A byteClass is a set of flags that describe a byte. The class of a text is the union of
// the classes of its bytes.
type byteClass uint8

const (
	nonASCII     byteClass = 1 << iota
	structural             // may start or be part of a document nested in a text
	shapeTrigger           // one of shape.TriggerBytes
	splitsWords            // see body.Words
	notPlain               // ends a JSON string, starts an escape, or must be escaped
)

var classOfByte = func() (table [256]byteClass) {
	for b := range table {
		switch {
		case b >= 0x80:
			table[b] = nonASCII
		case b == '"' || b == '\\' || b < ' ':
			table[b] = notPlain
		}
	}
	for _, b := range "{[<:=/" {
		table[b] = structural
	}
	for _, b := range space + `,;&=|"'<>(){}` {
		table[b] |= splitsWords
	}
	for _, b := range shape.TriggerBytes {
		table[b] |= shapeTrigger
	}
	return table
}()

func classOfText(text []byte) (all byteClass) {
	for _, b := range text {
		all |= classOfByte[b]
	}
	return all
}

// skipPlain returns the index of the first notPlain byte at or after i, and the union of
// the classes of the bytes that it skipped.
func skipPlain(text []byte, i int) (end int, all byteClass) {
	for ; i < len(text); i++ {
		c := classOfByte[text[i]]
		if c&notPlain != 0 {
			break
		}
		all |= c
	}
	return i, all
}

const space = " \t\r\n"

func skipSpace(text []byte, i int) int {
	for i < len(text) && isSpace(text[i]) {
		i++
	}
	return i
}

func countDigits(text []byte) int {
	n := 0
	for _, b := range text {
		if ascii.IsDigit(b) {
			n++
		}
	}
	return n
}

func isSpace(b byte) bool { return jsonscan.IsSpace(b) }
