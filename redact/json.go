package redact

import (
	"bytes"
	"strings"

	"github.com/darkfork/darkfork/internal/payload"
	"github.com/darkfork/darkfork/redact/internal/field"
	"github.com/darkfork/darkfork/redact/internal/kind"
)

// A jsonScanner checks one JSON value and adds its slots, in a single pass.
// gjson would read a nested value once for each level above it, and neither it
// nor encoding/json says what a cut document held up to the cut.
//
// Each method starts at source[i], moves i past what it read, and reports
// whether that was valid. After a failure, i is len(source) if the text was
// only cut short, and everything up to there has its slots.
type jsonScanner struct {
	*pass
	d      *document
	source []byte
	i      int
	keys   int  // how many were read
	deep   bool // it failed by nesting past payload.MaxDepth
}

func (s *jsonScanner) value(at place) bool {
	switch s.peek() {
	case '"':
		start, ok := s.text()
		if ok {
			s.d.add(start, s.i-1, jsonString, at)
		}
		return ok
	case '{':
		return s.enter(at) && s.object(at)
	case '[':
		return s.enter(at) && s.array(at)
	case 't':
		return s.literal("true")
	case 'f':
		return s.literal("false")
	case 'n':
		return s.literal("null")
	}
	start := s.i
	ok := s.number()
	if ok && s.wantsNumber(at) {
		s.d.add(start, s.i, jsonNumber, at)
	} else if !ok && s.i == len(s.source) && at.kind != kind.None {
		s.d.addOpaque(start, s.i)
	}
	return ok
}

// peek skips white space and returns the next byte, or 0 at the end.
func (s *jsonScanner) peek() byte {
	for ; s.i < len(s.source); s.i++ {
		if b := s.source[s.i]; !isSpace(b) {
			return b
		}
		s.d.spaced = true
	}
	return 0
}

func (s *jsonScanner) take(b byte) bool {
	if s.peek() != b {
		return false
	}
	s.i++
	return true
}

func (s *jsonScanner) enter(at place) bool {
	if s.deep = at.depth >= payload.MaxDepth; !s.deep {
		s.i++
	}
	return !s.deep
}

func (s *jsonScanner) object(at place) bool {
	if s.take('}') {
		return true
	}
	g, keyPlace := s.d.newGroup(at), at.name()
	for s.peek() == '"' {
		start, ok := s.text()
		if !ok {
			return false
		}
		member := s.member(s.d, at, g, s.d.decode(start, s.i-1, jsonString))
		if !member.role.Has(field.Common) {
			s.d.add(start, s.i-1, jsonString, keyPlace)
		}
		if !s.take(':') {
			return false
		}
		if s.keys++; !s.value(member) {
			return false
		}
		if !s.take(',') {
			return s.take('}')
		}
	}
	return false
}

func (s *jsonScanner) array(at place) bool {
	if s.take(']') {
		return true
	}
	for n := 0; s.value(s.element(at, n)); n++ {
		if !s.take(',') {
			return s.take(']')
		}
	}
	return false
}

// text reads a string, and returns where its inside starts. One that is cut is
// a token, since half an email has no shape to be found by.
func (s *jsonScanner) text() (start int, ok bool) {
	source := s.source
	start = s.i + 1
	for i := skipPlain(source, start); i < len(source); i = skipPlain(source, i) {
		if source[i] == '"' {
			s.i = i + 1
			return start, true
		}
		size := escapeSize(source[i:])
		if size == 0 {
			s.i = i
			return start, false
		}
		i += size
	}
	s.i = len(source)
	s.d.addOpaque(start, s.i)
	return start, false
}

// escapeSize returns the length of the escape that text begins with, as far as
// text goes, or 0 if it is none.
func escapeSize(text []byte) int {
	switch {
	case text[0] != '\\':
		return 0
	case len(text) == 1 || strings.IndexByte(jsonEscapes, text[1]) >= 0:
		return min(2, len(text))
	case text[1] != 'u':
		return 0
	}
	size := min(6, len(text))
	for _, b := range text[2:size] {
		if !isHex(b) {
			return 0
		}
	}
	return size
}

func (s *jsonScanner) literal(word string) bool {
	rest := s.source[s.i:]
	n := min(len(word), len(rest))
	if !bytes.HasPrefix([]byte(word), rest[:n]) {
		return false
	}
	s.i += n
	return n == len(word)
}

func (s *jsonScanner) number() bool {
	s.skip('-')
	if !s.skip('0') && !s.digits() {
		return false
	}
	if s.skip('.') && !s.digits() {
		return false
	}
	if s.skip('e') || s.skip('E') {
		_ = s.skip('+') || s.skip('-')
		return s.digits()
	}
	return true
}

func (s *jsonScanner) skip(b byte) bool {
	if s.i < len(s.source) && s.source[s.i] == b {
		s.i++
		return true
	}
	return false
}

func (s *jsonScanner) digits() bool {
	source, start := s.source, s.i
	i := start
	for i < len(source) && isDigit(source[i]) {
		i++
	}
	s.i = i
	return i > start
}
