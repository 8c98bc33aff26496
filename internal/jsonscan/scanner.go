package jsonscan

import (
	"encoding/binary"
	"math/bits"
	"strings"

	"github.com/tidwall/gjson"
)

// A Scanner reads one document, value by value. After a syntax error it returns no more
// values, and Done reports false.
type Scanner struct {
	text string
	i    int // the current offset, or failed

	// The two responses of a pair have most of their subtrees in common. cache holds the
	// first long ones, so that they are validated only once.
	cache  [8]subtree
	cached int
}

// A subtree is an object or array directly inside the value being read.
type subtree struct {
	text  string
	depth int
}

const minCachedLen = 128

// failed is the offset after an error. Every step from it fails too.
const failed = -1

// New returns a Scanner at the start of text.
func New(text string) Scanner { return Scanner{text: text} }

// Done reports whether all of the text was read, and was valid.
func (s *Scanner) Done() bool { return skipSpace(s.text, s.i) == len(s.text) }

// Members reads the next value, and reports whether it is an object. If so, it calls member
// with each name, and member must read that member's value.
func (s *Scanner) Members(member func(name string)) bool {
	s.i = skipSpace(s.text, s.i)
	if byteAt(s.text, s.i) != '{' {
		s.Value()
		return false
	}
	s.i = skipSpace(s.text, s.i+1)
	for more := byteAt(s.text, s.i) != '}'; more; {
		start := s.i
		end := skipString(s.text, start)
		s.i = skipColon(s.text, end)
		if s.i == failed {
			return false
		}
		name := s.text[start+1 : end-1]
		if strings.Contains(name, `\`) {
			name = gjson.Parse(s.text[start:end]).Str
		}
		member(name)
		s.i = skipSpace(s.text, s.i)
		more = byteAt(s.text, s.i) == ','
		if more {
			s.i = skipSpace(s.text, s.i+1)
		}
	}
	s.i = expect(s.text, s.i, '}')
	return true
}

// Value reads the next value. It returns its raw text and its nesting depth, which has no limit.
func (s *Scanner) Value() (raw string, depth int) {
	start := skipSpace(s.text, s.i)
	s.i, depth = s.skipValue(start)
	if s.i == failed {
		return "", 0
	}
	return s.text[start:s.i], depth
}

func (s *Scanner) skipValue(i int) (end, depth int) {
	text := s.text
	closers := make([]byte, 0, 32) // of the containers that are open
	var subtreeStart, subtreeDepth int
	for {
		ok := true
		switch c := byteAt(text, i); c {
		case '"':
			i = skipString(text, i)
		case '{', '[':
			if len(closers) == 1 {
				if p := s.cachedAt(i); p != nil {
					i += len(p.text)
					depth = max(depth, 1+p.depth)
					break
				}
				subtreeStart, subtreeDepth = i, 0
			}
			subtreeDepth = max(subtreeDepth, len(closers))
			closers = append(closers, c+'}'-'{')
			depth = max(depth, len(closers))
			i = skipSpace(text, i+1)
			if byteAt(text, i) == closers[len(closers)-1] {
				break
			}
			if c == '{' {
				i = skipColon(text, skipString(text, i))
			}
			continue
		case 't':
			i, ok = Word(text, i, "true")
		case 'f':
			i, ok = Word(text, i, "false")
		case 'n':
			i, ok = Word(text, i, "null")
		default:
			i, ok = Number(text, i)
		}
		for ; ok && len(closers) > 0; closers = closers[:len(closers)-1] {
			i = skipSpace(text, i)
			if byteAt(text, i) == ',' {
				break
			}
			ok = byteAt(text, i) == closers[len(closers)-1]
			i++
			if ok && len(closers) == 2 && i-subtreeStart >= minCachedLen && s.cached < len(s.cache) {
				s.cache[s.cached] = subtree{text[subtreeStart:i], subtreeDepth}
				s.cached++
			}
		}
		switch {
		case !ok:
			return failed, 0
		case len(closers) == 0:
			return i, depth
		}
		i = skipSpace(text, i+1)
		if closers[len(closers)-1] == '}' {
			i = skipColon(text, skipString(text, i))
		}
	}
}

func (s *Scanner) cachedAt(i int) *subtree {
	for k := range s.cached {
		if strings.HasPrefix(s.text[i:], s.cache[k].text) {
			return &s.cache[k]
		}
	}
	return nil
}

func skipString(text string, i int) int {
	if byteAt(text, i) != '"' {
		return failed
	}
	for i++; ; {
		for ; i+8 <= len(text); i += 8 {
			if found := notPlain(binary.LittleEndian.Uint64([]byte(text[i : i+8]))); found != 0 {
				i += bits.TrailingZeros64(found) / 8
				break
			}
		}
		switch c := byteAt(text, i); {
		case c == '"':
			return i + 1
		case c >= ' ' && c != '\\':
			i++
		case c == '\\' && EscapeSize(text[i:]) > 0:
			i += EscapeSize(text[i:])
		default:
			return failed
		}
	}
}

// notPlain tests the eight bytes of w at once. The lowest set bit of the result is in the
// first byte that is a quote, a backslash or a control character.
func notPlain(w uint64) uint64 {
	const ones = 0x0101010101010101
	return ((w ^ ones*'"' - ones) | (w ^ ones*'\\' - ones) | (w - ones*' ')) &^ w & (ones * 0x80)
}

// skipColon advances from the end of a name to the start of its value.
func skipColon(text string, i int) int {
	return skipSpace(text, expect(text, skipSpace(text, i), ':'))
}

func expect(text string, i int, b byte) int {
	if byteAt(text, i) != b {
		return failed
	}
	return i + 1
}

func skipSpace(text string, i int) int {
	for uint(i) < uint(len(text)) && IsSpace(text[i]) {
		i++
	}
	return i
}
