// Package valueset holds the personal values of one record, and finds their occurrences in
// the record's texts.
//
// A value is stored as the hashes of its words, so it matches in any case and with any
// punctuation between the words. A search costs at most maxPhraseWords lookups per word,
// however many values the set holds.
package valueset

import (
	"unicode"
	"unicode/utf8"

	"github.com/darkfork/darkfork/internal/alloc"
	"github.com/darkfork/darkfork/internal/ascii"
	"github.com/darkfork/darkfork/internal/body/kind"
)

const (
	maxPhraseWords    = 8 // a longer value is stored in pieces
	maxGap            = 4 // bytes between two words of a phrase
	minDistinctDigits = 6 // a number with fewer digits is often a quantity or part of a date

	// FNV-1a. A collision can only cause a harmless word to be redacted.
	fnvOffset, fnvPrime = 14695981039346656037, 1099511628211
	exactOffset         = fnvOffset + 1
)

// A Set is a set of values to search for. It holds at most two entries for each word added.
type Set struct {
	// Meter counts the Set's memory, and that of the spans that it finds. It is required.
	Meter alloc.Meter

	entries hashTable
	// firstWords is a filter that rules out most words before they are hashed. It is
	// indexed by the low bits of a word's first byte, and has a bit set for the length of
	// each ASCII word that starts a value.
	firstWords [32]uint32
}

// Reset empties s.
func (s *Set) Reset() {
	s.entries.reset(s.Meter)
	clear(s.firstWords[:])
}

// Add adds value to s. With exactCase, a value of one word matches case-sensitively.
func (s *Set) Add(value []byte, k kind.Kind, exactCase bool) {
	w := nextWord(value, 0)
	for piece := 0; w.found(); piece++ {
		if piece > 0 && !nextWord(value, w.end).found() && w.end-w.start < minDistinctDigits {
			return // the last piece is too short to identify the value
		}
		if w.ascii {
			s.firstWords[value[w.start]&0x1f] |= 1 << ((w.end - w.start) & 31)
		}
		hash := uint64(fnvOffset)
		for n := 1; ; n++ {
			word, after := value[w.start:w.end], nextWord(value, w.end)
			hash = hashFolded(hash, word)
			last := n == maxPhraseWords || !after.found() || after.start-w.end > maxGap
			if last && n == 1 {
				s.entries.put(s.Meter, hashExact(word), entry{kind: k})
			}
			if !last {
				s.entries.put(s.Meter, hash, entry{isPrefix: true})
			} else if n > 1 || !exactCase {
				s.entries.put(s.Meter, hash, entry{kind: k})
			}
			w = after
			if last {
				break
			}
		}
	}
}

// FindOptions restrict what Find matches.
type FindOptions struct {
	ExactCase  bool // single words match case-sensitively, so that Mr Price does not match the key "price"
	Quantity   bool // short numbers do not match
	ClientOnly bool // only values of kind.Client match
}

// MayFind reports whether Find could match anything in text, which must be ASCII. It is
// several times faster than Find.
func (s *Set) MayFind(text []byte) bool {
	start := 0
	for i, b := range text {
		if !isAlnum[b] {
			if s.mayStartValue(text[start], i-start) {
				return true
			}
			start = i + 1
		}
	}
	return start < len(text) && s.mayStartValue(text[start], len(text)-start)
}

func (s *Set) mayStartValue(first byte, length int) bool {
	return s.firstWords[first&0x1f]>>(length&31)&1 != 0
}

// Find appends to found the longest value that begins at each word of text.
func (s *Set) Find(found []kind.Span, text []byte, o FindOptions) []kind.Span {
	if s.entries.used == 0 {
		return found
	}
	for w := nextWord(text, 0); w.found(); w = nextWord(text, w.end) {
		if w.ascii && !s.mayStartValue(text[w.start], w.end-w.start) {
			continue
		}
		if span := s.longestMatch(text, w, o); span.Kind != kind.None {
			found = append(alloc.Grow(s.Meter, found, 1), span)
		}
	}
	return found
}

func (s *Set) longestMatch(text []byte, w word, o FindOptions) (best kind.Span) {
	start := w.start
	hash := uint64(fnvOffset)
	for n := 1; ; n++ {
		hash = hashFolded(hash, text[w.start:w.end])
		e := s.entries.get(hash)
		if n == 1 {
			if o.ExactCase {
				e.kind = kind.None
			}
			e.kind = kind.Preferred(e.kind, s.entries.get(hashExact(text[w.start:w.end])).kind)
		}
		if e.kind != kind.None && (!o.ClientOnly || e.kind == kind.Client) && !isOrdinaryNumber(text, start, w.end, o.Quantity) {
			best = kind.Span{Start: start, End: w.end, Kind: e.kind}
		}
		end := w.end
		if !e.isPrefix {
			return best
		}
		w = nextWord(text, end)
		if !w.found() || w.start-end > maxGap {
			return best
		}
	}
}

// isOrdinaryNumber reports whether text[start:end] is a number that is more likely a
// quantity, or part of a longer number, a date or a time: the 42 of 42.5.
func isOrdinaryNumber(text []byte, start, end int, quantity bool) bool {
	digits := 0
	for _, b := range text[start:end] {
		if ascii.IsDigit(b) {
			digits++
		} else if b > '9' {
			return false
		}
	}
	short := digits < minDistinctDigits
	joins := func(separator, beyond int) bool {
		if beyond < 0 || beyond >= len(text) || !ascii.IsDigit(text[beyond]) {
			return false
		}
		b := text[separator]
		return b == '.' || short && (b == '-' || b == '/' || b == ':')
	}
	return short && quantity || joins(start-1, start-2) || joins(end, end+1)
}

// Words calls yield with each word of text.
func Words(text []byte, yield func(word []byte)) {
	for w := nextWord(text, 0); w.found(); w = nextWord(text, w.end) {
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

// nextWord returns the first word at or after text[i].
func nextWord(text []byte, i int) word {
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
			r, size = utf8.DecodeRune(text[i:])
			if isUnspaced(r) {
				if i == w.start {
					return word{start: i, end: i + size}
				}
			} else if unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r) {
				w.ascii = false
				i += size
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

// hashFolded adds a word to hash, ignoring case.
func hashFolded(hash uint64, word []byte) uint64 {
	for i := 0; i < len(word); {
		r, size := rune(word[i]|0x20), 1 // digits have that bit already
		if word[i] >= utf8.RuneSelf {
			r, size = utf8.DecodeRune(word[i:])
			r = unicode.ToLower(unicode.ToUpper(r))
		}
		hash = (hash ^ uint64(r)) * fnvPrime
		i += size
	}
	return (hash ^ ' ') * fnvPrime
}

func hashExact(word []byte) uint64 {
	hash := uint64(exactOffset)
	for _, b := range word {
		hash = (hash ^ uint64(b)) * fnvPrime
	}
	return hash
}
