package redact

import (
	"bytes"
	"cmp"
	"slices"
	"strings"
	"unsafe"

	"github.com/darkfork/darkfork/internal/alloc"
	"github.com/darkfork/darkfork/internal/ascii"
	"github.com/darkfork/darkfork/internal/body/field"
	"github.com/darkfork/darkfork/internal/body/kind"
	"github.com/darkfork/darkfork/internal/body/leaf"
	"github.com/darkfork/darkfork/redact/internal/shape"
	"github.com/darkfork/darkfork/redact/internal/valueset"
)

// rewriteFreeText appends text to dst with its personal spans replaced by tokens. If there
// are none, it appends nothing and returns false.
func (st *redactState) rewriteFreeText(dst, text []byte, s *slot) (out []byte, changed bool) {
	spans := st.spans[:0]
	if needsFindClient(st.client, text) {
		spans = st.findClient(spans, text, st.client)
	}
	known := &st.knownValues
	if s.mode&fixed != 0 {
		known = &st.givenValues
	}
	describes := s.role.Has(field.Detail) || s.leaf == leaf.Descriptor
	spans = known.Find(spans, text, valueset.FindOptions{
		ExactCase:  s.mode&isKey != 0 || describes,
		Quantity:   s.role.Has(field.Measure|field.Version) || describes && countDigits(text) == len(text),
		ClientOnly: s.mode&kept != 0 || describes && isOneWord(text),
	})
	if s.mode&kept == 0 {
		before := spans
		if s.class&shapeTrigger != 0 || shape.HasTriggerWord(text) {
			spans = shape.Find(spans, text, shape.Context{Version: s.role.Has(field.Version), Identifier: s.role.Has(field.Identifier | field.Measure)})
		}
		for _, re := range st.patterns {
			for _, match := range re.FindAllIndex(text, -1) {
				if match[0] < match[1] {
					spans = append(spans, kind.Span{Start: match[0], End: match[1], Kind: kind.Custom})
				}
			}
		}
		if cap(spans) != cap(before) { // these finders cannot count it beforehand
			st.memory.Add((cap(spans) - cap(before)) * int(unsafe.Sizeof(kind.Span{})))
		}
	}
	if len(spans) == 0 {
		return dst, false
	}
	st.spans = spans
	return st.replaceSpans(dst, text, spans), true
}

// isOneWord reports whether text is only letters. In a descriptor that means an enum value,
// which identifies nobody: an account called USD Savings must not hide the currency USD.
func isOneWord(text []byte) bool {
	return !slices.ContainsFunc(text, func(b byte) bool { return !ascii.IsLetter(b) })
}

func (st *redactState) replaceSpans(dst, text []byte, spans []kind.Span) []byte {
	slices.SortFunc(spans, func(a, b kind.Span) int {
		return cmp.Or(cmp.Compare(a.Start, b.Start), cmp.Compare(b.End, a.End), cmp.Compare(a.Kind, b.Kind))
	})
	done := 0
	for i := 0; i < len(spans); {
		// Merge overlapping spans, so that no part of either stays readable.
		span := spans[i]
		for i++; i < len(spans) && spans[i].Start < span.End; i++ {
			span.End = max(span.End, spans[i].End)
		}
		dst = alloc.Grow(&st.memory, dst, span.Start-done)
		dst = st.appendToken(append(dst, text[done:span.Start]...), span.Kind, text[span.Start:span.End])
		done = span.End
	}
	return append(alloc.Grow(&st.memory, dst, len(text)-done), text[done:]...)
}

const longID = 8 // bytes

// needsFindClient reports whether findClient must search text for id.
func needsFindClient(id, text []byte) bool {
	return len(id) == 1 || len(id) >= longID && len(id) <= len(text)
}

// findClient finds the two kinds of client id that whole-word matching does not handle. A
// long id matches even inside a word, though not inside a longer number. An id of one
// character matches only after a word for a person: "client 7".
func (st *redactState) findClient(spans []kind.Span, text, id []byte) []kind.Span {
	n := len(id)
	for from := 0; ; {
		i := bytes.Index(text[from:], id)
		if i < 0 {
			return spans
		}
		start, end := from+i, from+i+n
		inNumber := ascii.IsDigit(text[start]) && endsInNumber(text[:start]) || ascii.IsDigit(text[end-1]) && startsWithNumber(text[end:])
		if !inNumber && (n >= longID || st.followsPersonWord(text, start)) {
			spans = append(alloc.Grow(&st.memory, spans, 1), kind.Span{Start: start, End: end, Kind: kind.Client})
		}
		from = end
	}
}

func endsInNumber(text []byte) bool {
	text = bytes.TrimSuffix(text, []byte("."))
	return len(text) > 0 && ascii.IsDigit(text[len(text)-1])
}

func startsWithNumber(text []byte) bool {
	text = bytes.TrimPrefix(text, []byte("."))
	return len(text) > 0 && ascii.IsDigit(text[0])
}

// followsPersonWord reports whether text[i] is a word by itself, and comes after a word for
// a person or the word "id".
func (st *redactState) followsPersonWord(text []byte, i int) bool {
	const maxGap, maxWordLen = 2, 16
	end := i
	for end > 0 && i-end < maxGap && strings.IndexByte(" #:=/_-", text[end-1]) >= 0 {
		end--
	}
	start := end
	for start > 0 && end-start < maxWordLen && ascii.IsLetter(text[start-1]) {
		start--
	}
	if end == i || start == end || i+1 < len(text) && (ascii.IsLetter(text[i+1]) || ascii.IsDigit(text[i+1])) {
		return false
	}
	return st.classifyField(text[start:end]).Role.Has(field.Person) || bytes.EqualFold(text[start:end], []byte("id"))
}
