// Package echo remembers the personal values of one record, and finds where
// they recur in its texts.
//
// A value is held as the hashes of its words, so it is found in any case and
// with any punctuation between them. A search costs at most longestPhrase
// look-ups a word, however many values are held.
package echo

import (
	"unicode"
	"unicode/utf8"

	"github.com/darkfork/darkfork/redact/internal/ascii"
	"github.com/darkfork/darkfork/redact/internal/kind"
)

const (
	longestPhrase = 8 // words; a longer value is held in pieces
	widestGap     = 4 // bytes between two words of a phrase
	shortNumeral  = 6 // a numeral of fewer digits is often a quantity or a piece of a date

	// FNV-1a. A collision can only make a token of a harmless word.
	offset, prime = 14695981039346656037, 1099511628211
	exactOffset   = offset + 1
)

// A Set holds at most two entries for each word added. The zero Set is empty.
type Set struct {
	entries table
	// openers has, by the low bits of a first letter, a bit for the length of each ASCII word that
	// begins a value. It turns most words away before they are hashed.
	openers [32]uint32
}

// Reset empties s.
func (s *Set) Reset() {
	s.entries.reset()
	clear(s.openers[:])
}

// Add remembers value. With exactCase, a value of one word is found only as it
// is spelled here.
func (s *Set) Add(value []byte, k kind.Kind, exactCase bool) {
	w := next(value, 0)
	for piece := 0; w.found(); piece++ {
		if piece > 0 && !next(value, w.end).found() && w.end-w.start < shortNumeral {
			return // too little is left to know the value by
		}
		if w.ascii {
			s.openers[value[w.start]&0x1f] |= 1 << ((w.end - w.start) & 31)
		}
		hash := uint64(offset)
		for n := 1; ; n++ {
			word, after := value[w.start:w.end], next(value, w.end)
			hash = folded(hash, word)
			last := n == longestPhrase || !after.found() || after.start-w.end > widestGap
			if last && n == 1 {
				s.entries.put(exact(word), entry{kind: k})
			}
			if !last {
				s.entries.put(hash, entry{more: true})
			} else if n > 1 || !exactCase {
				s.entries.put(hash, entry{kind: k})
			}
			if w = after; last {
				break
			}
		}
	}
}

// A Search narrows what Find takes for a recurrence.
type Search struct {
	ExactCase  bool // a single word must be spelled as it was added: Mr Price is not the key "price"
	Quantity   bool // short numerals are passed over
	ClientOnly bool
}

// MayFind reports whether Find could find anything in a text that is all ASCII.
// It is several times faster.
func (s *Set) MayFind(text []byte) bool {
	start := 0
	for i, b := range text {
		if !isAlnum[b] {
			if s.opens(text[start], i-start) {
				return true
			}
			start = i + 1
		}
	}
	return start < len(text) && s.opens(text[start], len(text)-start)
}

func (s *Set) opens(first byte, length int) bool { return s.openers[first&0x1f]>>(length&31)&1 != 0 }

// Find appends to found the longest value that begins at each word of text.
func (s *Set) Find(found []kind.Span, text []byte, how Search) []kind.Span {
	if s.entries.used == 0 {
		return found
	}
	for w := next(text, 0); w.found(); w = next(text, w.end) {
		if w.ascii && !s.opens(text[w.start], w.end-w.start) {
			continue
		}
		if span := s.longest(text, w, how); span.Kind != kind.None {
			found = append(found, span)
		}
	}
	return found
}

func (s *Set) longest(text []byte, w word, how Search) (best kind.Span) {
	start, hash := w.start, uint64(offset)
	for n := 1; ; n++ {
		hash = folded(hash, text[w.start:w.end])
		e := s.entries.get(hash)
		if n == 1 {
			if how.ExactCase {
				e.kind = kind.None
			}
			e.kind = kind.First(e.kind, s.entries.get(exact(text[w.start:w.end])).kind)
		}
		if e.kind != kind.None && (!how.ClientOnly || e.kind == kind.Client) && !isFigure(text, start, w.end, how.Quantity) {
			best = kind.Span{Start: start, End: w.end, Kind: e.kind}
		}
		end := w.end
		if !e.more {
			return best
		}
		if w = next(text, end); !w.found() || w.start-end > widestGap {
			return best
		}
	}
}

// isFigure reports whether text[start:end] is a numeral that is better read as
// a quantity, or as a piece of a number, a date or a time: the 42 of 42.5.
func isFigure(text []byte, start, end int, quantity bool) bool {
	digits := 0
	for _, b := range text[start:end] {
		if ascii.IsDigit(b) {
			digits++
		} else if b > '9' {
			return false
		}
	}
	short := digits < shortNumeral
	ties := func(mark, beyond int) bool {
		if beyond < 0 || beyond >= len(text) || !ascii.IsDigit(text[beyond]) {
			return false
		}
		b := text[mark]
		return b == '.' || short && (b == '-' || b == '/' || b == ':')
	}
	return short && quantity || ties(start-1, start-2) || ties(end, end+1)
}

// Words calls yield with each word of text.
func Words(text []byte, yield func(word []byte)) {
	for w := next(text, 0); w.found(); w = next(text, w.end) {
		yield(text[w.start:w.end])
	}
}

// A word is a run of letters and digits, or one character of a script that is
// written without spaces.
type word struct {
	start, end int
	ascii      bool
}

func (w word) found() bool { return w.end > w.start }

// next returns the first word at or after text[i].
func next(text []byte, i int) word {
	w := word{start: i, ascii: true}
	for i < len(text) {
		b := text[i]
		if isAlnum[b] {
			i++
			continue
		}
		size := 1
		if b >= utf8.RuneSelf {
			var r rune
			if r, size = utf8.DecodeRune(text[i:]); isUnspaced(r) {
				if i == w.start {
					return word{start: i, end: i + size}
				}
			} else if unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r) {
				w.ascii, i = false, i+size
				continue
			}
		}
		if i > w.start {
			break
		}
		i += size
		w.start = i
	}
	w.end = i
	return w
}

var isAlnum = func() (table [256]bool) {
	for b := range byte(utf8.RuneSelf) {
		table[b] = ascii.IsLetter(b) || ascii.IsDigit(b)
	}
	return table
}()

func isUnspaced(r rune) bool {
	return r >= 0x0e00 && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul, unicode.Thai)
}

// folded extends hash by a word, whatever its case.
func folded(hash uint64, word []byte) uint64 {
	for i := 0; i < len(word); {
		r, size := rune(word[i]|0x20), 1 // digits have that bit already
		if word[i] >= utf8.RuneSelf {
			r, size = utf8.DecodeRune(word[i:])
			r = unicode.ToLower(unicode.ToUpper(r))
		}
		hash, i = (hash^uint64(r))*prime, i+size
	}
	return (hash ^ ' ') * prime
}

func exact(word []byte) uint64 {
	hash := uint64(exactOffset)
	for _, b := range word {
		hash = (hash ^ uint64(b)) * prime
	}
	return hash
}
