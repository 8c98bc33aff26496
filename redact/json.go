package redact

import (
	"github.com/darkfork/darkfork/internal/body"
	"github.com/darkfork/darkfork/internal/body/kind"
	"github.com/darkfork/darkfork/internal/jsonscan"
	"github.com/darkfork/darkfork/internal/payload"
)

// A jsonScanner validates one JSON value and adds its slots, in a single pass. gjson would
// rescan a nested value once for each level above it, and neither it nor encoding/json
// returns the values of a truncated document.
//
// Each method starts at source[i], advances i past what it read, and reports whether that
// was valid. If the text is merely truncated, i is len(source) after the failure, and
// everything before it has slots.
type jsonScanner struct {
	*redactState
	d       *document
	source  []byte
	i       int
	keys    int  // how many keys were read
	tooDeep bool // the scan failed because nesting exceeds payload.MaxDepth
}

func (s *jsonScanner) value(vc valueContext) bool {
	switch s.peek() {
	case '"':
		q, ok := s.readString()
		if ok {
			s.add(q, vc)
		}
		return ok
	case '{':
		return s.enter(vc) && s.object(vc)
	case '[':
		return s.enter(vc) && s.array(vc)
	case 't':
		return s.literal("true")
	case 'f':
		return s.literal("false")
	case 'n':
		return s.literal("null")
	}
	start := s.i
	ok := s.number()
	if ok && s.numberNeedsSlot(s.d, vc, s.source[start:s.i]) {
		s.d.add(start, s.i, body.JSONNumber, vc)
	} else if !ok && s.i == len(s.source) && vc.kind != kind.None {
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
		s.d.hasSpace = true
	}
	return 0
}

// accept skips white space, and then consumes b if it is next.
func (s *jsonScanner) accept(b byte) bool {
	s.peek()
	return s.acceptByte(b)
}

// acceptByte consumes b if it is the very next byte. Unlike accept it is inlined, so the
// loop over an object's members tries it first.
func (s *jsonScanner) acceptByte(b byte) bool {
	if uint(s.i) < uint(len(s.source)) && s.source[s.i] == b {
		s.i++
		return true
	}
	return false
}

func (s *jsonScanner) enter(vc valueContext) bool {
	s.tooDeep = vc.depth >= payload.MaxDepth
	if !s.tooDeep {
		s.i++
	}
	return !s.tooDeep
}

func (s *jsonScanner) object(vc valueContext) bool {
	if s.accept('}') {
		return true
	}
	g := s.d.newGroup(vc)
	for s.peek() == '"' {
		var q stringSpan
		var name []byte
		var fc fieldClass
		if e := s.fieldCache.predict(s.source[s.i+1:]); e != nil {
			q = stringSpan{s.i + 1, s.i + 1 + len(e.name), body.PlainJSON, e.class}
			s.i = q.end + 1
			name, fc = s.source[q.start:q.end], e.fieldClass
		} else {
			var ok bool
			if q, ok = s.readString(); !ok {
				return false
			}
			name = s.d.decode(q.start, q.end, q.codec)
			fc = s.classifyField(name)
		}
		member := s.memberContextFor(s.d, vc, g, name, fc)
		if !fc.Plain {
			key := vc.forKey(fc)
			key.mode |= member.mode & open
			s.add(q, key)
		}
		if !s.acceptByte(':') && !s.accept(':') {
			return false
		}
		s.keys++
		if !s.value(member) {
			return false
		}
		if !s.acceptByte(',') && !s.accept(',') {
			return s.accept('}')
		}
	}
	return false
}

func (s *jsonScanner) array(vc valueContext) bool {
	if s.accept(']') {
		return true
	}
	for n := 0; s.value(s.elementContext(vc, n)); n++ {
		if !s.accept(',') {
			return s.accept(']')
		}
	}
	return false
}

// A stringSpan is the contents of a JSON string, source[start:end].
type stringSpan struct {
	start, end int
	codec      body.Codec
	class      byteClass // valid only if the string has no escapes
}

// readString reads a string. A truncated one becomes a token, because half an email address
// would not be recognized by its shape.
func (s *jsonScanner) readString() (q stringSpan, ok bool) {
	source := s.source
	q.start = s.i + 1
	q.codec = body.PlainJSON
	for q.end, q.class = skipPlain(source, q.start); q.end < len(source); q.end, _ = skipPlain(source, q.end) {
		if source[q.end] == '"' {
			s.i = q.end + 1
			return q, true
		}
		size := jsonscan.EscapeSize(source[q.end:])
		if size == 0 {
			s.i = q.end
			return q, false
		}
		q.end += size
		q.codec = body.JSONString
	}
	s.i = len(source)
	s.d.addOpaque(q.start, s.i)
	return q, false
}

func (s *jsonScanner) add(q stringSpan, vc valueContext) {
	if q.start < q.end {
		s.d.push(q.start, q.end, q.codec, vc).class = q.class
	}
}

func (s *jsonScanner) literal(word string) (ok bool) {
	s.i, ok = jsonscan.Word(s.source, s.i, word)
	return ok
}

func (s *jsonScanner) number() (ok bool) {
	s.i, ok = jsonscan.Number(s.source, s.i)
	return ok
}
