// Package trait finds what the clients of a cause share, and the passing ones do not.
//
// A Builder packs the fields of one pair into facts. A Table indexes the facts of many clients,
// and Table.Find tests each field. docs/causes.md gives the method.
package trait

import (
	"encoding/binary"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/darkfork/darkfork/internal/body/leaf"
	"github.com/darkfork/darkfork/internal/payload"
)

const (
	// MaxFacts limits the bytes of one pair's facts.
	MaxFacts = 8 << 10

	maxValues    = 64 // of one field in one pair
	maxValueLen  = 80
	maxHashed    = 1024 // values that begin with the same bytes count as equal
	maxCodeLen   = 6    // a whole number of more digits in a list is only part of a range
	maxFieldsMap = 4096
)

// Facts are a list of entries, each a tag, a length and a text. An entry is about the last field before it.
const (
	fieldTag  = 'f' // the field's name
	textTag   = 't' // a value
	tokenTag  = 'k' // a value that is one token
	numberTag = 'n' // a value that is a number, in its canonical form
	hashedTag = 'h' // the start of a value that is long or holds tokens, and then eight bytes of a hash
	nullTag   = '0'
	emptyTag  = 'e'
	rangeTag  = 'r' // the least and the greatest of several numbers
	lengthTag = '#' // the same of a list's lengths
	moreTag   = '+' // the field has more values; before any field, the pair has more fields
)

// A Builder collects the fields of one pair at a time. The zero value is ready.
type Builder struct {
	known  map[string]*Entry // also those of earlier pairs, for their memory
	fields []*Entry
	more   bool
	packed []byte
}

// An Entry is a field of the pair that is being built.
type Entry struct {
	name             string
	used, more       bool
	values           []value
	numbers, lengths span
}

type value struct {
	tag  byte
	text string
}

type span struct {
	count     int
	low, high float64
}

func (s *span) add(x float64) {
	if s.count == 0 {
		s.low, s.high = x, x
	}
	s.count, s.low, s.high = s.count+1, min(s.low, x), max(s.high, x)
}

// Field notes that the pair has a field.
func (b *Builder) Field(name []byte) *Entry {
	e := b.known[string(name)]
	if e == nil {
		if b.known == nil {
			b.known = map[string]*Entry{}
		}
		e = &Entry{name: string(name)}
		b.known[e.name] = e
	}
	if !e.used {
		e.used = true
		b.fields = append(b.fields, e)
	}
	return e
}

// SetIncomplete notes that a part of the pair was not read.
func (b *Builder) SetIncomplete() { b.more = true }

// AddNull adds the value null.
func (e *Entry) AddNull() { e.add(value{tag: nullTag}) }

// AddLength adds a list of n elements.
func (e *Entry) AddLength(n int) {
	e.lengths.add(float64(n))
	if n == 0 {
		e.Add("")
	}
}

// Add adds a value. It is a number if it looks like one.
func (e *Entry) Add(text string) {
	switch x, isNumber := parseNumber(text); {
	case text == "":
		e.add(value{tag: emptyTag})
	case isNumber:
		e.numbers.add(x)
		if e.numbers.count == 1 || x == math.Trunc(x) && len(text) <= maxCodeLen {
			e.add(value{numberTag, payload.CanonicalNumber(text)})
		}
	case len(text) <= maxValueLen && isToken(text):
		e.add(value{tokenTag, text})
	case len(text) > maxValueLen, payload.HasToken(text):
		hash := binary.BigEndian.AppendUint64(nil, xxhash.Sum64String(payload.WithoutKinds(text[:min(len(text), maxHashed)])))
		e.add(value{hashedTag, payload.Truncate(text, maxValueLen) + string(hash)})
	default:
		e.add(value{textTag, text})
	}
}

func parseNumber(text string) (float64, bool) {
	if text == "" || len(text) > 32 || text[0] > '9' || !leaf.IsNumber([]byte(text)) {
		return 0, false
	}
	x, err := strconv.ParseFloat(text, 64)
	return x, err == nil
}

func (e *Entry) add(v value) {
	switch {
	case e.more, slices.Contains(e.values, v):
	case len(e.values) == maxValues:
		e.more = true
	default:
		e.values = append(e.values, v)
	}
}

func isToken(text string) bool {
	_, whole := payload.ParseToken(text)
	return whole
}

// key returns what v compares by. Tokens compare by their digits.
func (v value) key() string {
	switch v.tag {
	case tokenTag:
		return v.text[len(v.text)-len(":0123456789abcdef]"):]
	case hashedTag:
		return v.text[len(v.text)-8:]
	case nullTag:
		return "\xff"
	}
	return v.text
}

// Facts returns the pair's facts in at most limit bytes, and starts the next pair. If they do not fit,
// fields keep fewer values, and then the last fields are left out.
func (b *Builder) Facts(limit int) string {
	fits := b.pack(maxValues, limit)
	for each := maxValues / 4; each > 0 && !fits; each /= 4 {
		fits = b.pack(each, limit)
	}
	facts := string(b.packed)
	if b.more || !fits {
		facts = string(appendEntry(nil, moreTag, "")) + facts
	}
	for _, e := range b.fields {
		clear(e.values) // they refer to the pair's bodies
		*e = Entry{name: e.name, values: e.values[:0]}
	}
	b.fields, b.more = b.fields[:0], false
	if len(b.known) > maxFieldsMap {
		b.known, b.fields = nil, nil
	}
	return facts
}

func (b *Builder) pack(valuesEach, limit int) (fits bool) {
	b.packed = b.packed[:0]
	for _, e := range b.fields {
		packed := appendEntry(b.packed, fieldTag, e.name)
		for _, v := range e.values[:min(len(e.values), valuesEach)] {
			if v.tag != numberTag || e.numbers.count == 1 || len(v.text) <= maxCodeLen && !strings.Contains(v.text, ".") {
				packed = appendEntry(packed, v.tag, v.text)
			}
		}
		if e.more || len(e.values) > valuesEach {
			packed = appendEntry(packed, moreTag, "")
		}
		if e.numbers.count > 1 {
			packed = appendSpan(packed, rangeTag, e.numbers)
		}
		if e.lengths.count > 0 {
			packed = appendSpan(packed, lengthTag, e.lengths)
		}
		if len(packed) > limit {
			return false
		}
		b.packed = packed
	}
	return true
}

func appendEntry(to []byte, tag byte, text string) []byte {
	return append(binary.AppendUvarint(append(to, tag), uint64(len(text))), text...)
}

func appendSpan(to []byte, tag byte, s span) []byte {
	to = binary.BigEndian.AppendUint64(append(to, tag, 16), math.Float64bits(s.low))
	return binary.BigEndian.AppendUint64(to, math.Float64bits(s.high))
}

func cutEntry(facts string) (v value, rest string) {
	size, n := binary.Uvarint([]byte(facts[1:min(len(facts), 4)]))
	end := 1 + n + int(size)
	return value{facts[0], facts[1+n : end]}, facts[end:]
}

func readSpan(text string) (low, high float64) {
	return math.Float64frombits(binary.BigEndian.Uint64([]byte(text[:8]))), math.Float64frombits(binary.BigEndian.Uint64([]byte(text[8:])))
}
