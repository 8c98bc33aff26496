package translate

import (
	"net/url"
	"strings"

	"github.com/darkfork/darkfork/internal/body"
)

const (
	// wordSeparators never stand within a minted value, unless that is all of its field.
	wordSeparators = space + "\"'`<>,;()[]{}|\\"
	// maxNesting bounds how deep URLs are read within URLs.
	maxNesting = 3
)

// A scanner replaces minted values in texts: whole, or as a word, a segment of a URL or a field of its query.
type scanner struct {
	// find is as in a table.
	find    func(kind, text string) value
	names   names
	subject subject // of the request
	// short says that there may be short values to find.
	short bool
	// prose also takes a short value that only follows its kind's word, as in "order 121 was paid".
	prose bool
	// bare leaves a new value in a URL unescaped, as far as that is safe.
	bare  bool
	depth int
}

// whole returns what all of text turns into, where it names one of these kinds.
func (s *scanner) whole(text string, k kinds) (value, bool) {
	if isUnique(text) {
		k = kinds{""}
	} else if !s.short || text == "" || len(text) > maxShort {
		return value{}, false
	}
	for _, kind := range k {
		if v := s.find(kind, text); v.class != absent && v.class != forgotten {
			return v, true
		}
	}
	return value{}, false
}

// text returns text with its minted values replaced. k is what all of it would name, and list what each
// of its items would.
func (s *scanner) text(text string, k, list kinds) string {
	if v, ok := s.whole(text, k); ok {
		return v.text
	}
	return s.parts(text, k, list)
}

// parts is like text, but does not try all of it.
func (s *scanner) parts(text string, k, list kinds) string {
	if len(text) < 10 && !hasDigit(text) && !strings.ContainsAny(text, "/,.") || s.depth == maxNesting {
		return text
	}
	s.depth++
	defer func() { s.depth-- }()
	if strings.ContainsAny(strings.ReplaceAll(text, ", ", ","), space) {
		list = nil // it is a sentence
	} else if !strings.Contains(text, ",") {
		list = k
	}
	var before [2]string // the last two words
	return replaceFields(text, wordSeparators, func(word string, mark byte) string {
		if len(word) < len(text) && isUnique(word) {
			if v, ok := s.whole(word, nil); ok {
				return v.text
			}
		}
		if strings.ContainsAny(strings.TrimRight(word, "=?"), "/?=") {
			before = [2]string{}
			trimmed := strings.TrimRight(word, ".!") // a sentence may end in it
			return s.url(trimmed) + word[len(trimmed):]
		}
		return replaceFields(word, ":#", func(atom string, own byte) string {
			k := list
			if before[1] != "" && s.short && hasDigit(atom) {
				k = k.or(s.namedBy(before, own == '#' || mark == '('))
			}
			before = [2]string{before[1], atom}
			return s.atom(atom, k)
		})
	})
}

// namedBy returns the kinds of a value that follows two words: order id 121, orderId: 121, order #121.
func (s *scanner) namedBy(before [2]string, marked bool) kinds {
	switch n := s.names.of(before[1]); {
	case n.isID && s.prose: // No order with id 121
		return s.names.of(before[0]).thing.or(s.subject.kinds)
	case n.isID:
		return s.names.of(before[0]).thing
	case n.hasID || marked:
		return n.thing
	case s.prose:
		return n.value
	}
	return nil
}

// atom replaces a value that may have an ending, as in 121.json, or a word before it, as in order_121.
func (s *scanner) atom(text string, k kinds) string {
	if v, ok := s.whole(text, k); ok {
		return v.text
	}
	trimmed := strings.TrimRight(text, ".!?")
	if dot := strings.LastIndexByte(trimmed, '.'); dot > 0 && isLetters(trimmed[dot+1:]) {
		trimmed = trimmed[:dot]
	}
	if len(trimmed) < len(text) {
		if v, ok := s.whole(trimmed, k); ok {
			return v.text + text[len(trimmed):]
		}
	}
	if i := strings.IndexAny(trimmed, "_-"); i > 0 && isLetters(trimmed[:i]) && hasDigit(trimmed) {
		if v, ok := s.whole(trimmed[i+1:], s.names.of(trimmed[:i]).value); ok {
			return trimmed[:i+1] + v.text + text[len(trimmed):]
		}
	}
	return text
}

// url replaces the values in a URL, a path or a query.
func (s *scanner) url(text string) string {
	end := strings.IndexAny(text, "?#")
	if end < 0 {
		end = len(text)
	}
	if equals := strings.IndexByte(text[:end], '='); equals >= 0 && !strings.Contains(text[:equals], "/") {
		end = 0
	}
	var about subject
	path := replaceFields(text[:end], "/", func(segment string, _ byte) string {
		k := about.kinds
		about = about.after(segment, s.names)
		return s.escaped(segment, body.PathPart, k, k)
	})
	if end == 0 {
		about = s.subject
	}
	rest := replaceFields(text[end:], "?&#", func(field string, _ byte) string {
		key, raw, ok := strings.Cut(field, "=")
		if !ok {
			return s.parts(field, nil, nil) // as in #/orders/121
		}
		n := s.names.of(unescape(key, body.QueryPart))
		k, list := n.value, n.value
		switch {
		case n.isID:
			k, list = about.kinds, about.kinds
		case n.isCursor():
			k = k.or(about.cursors())
		case n.isPlural:
			list = n.thing
		}
		return key + "=" + s.escaped(raw, body.QueryPart, k, list)
	})
	return path + rest
}

// escaped replaces the values in one part of a URL.
func (s *scanner) escaped(raw string, c body.Codec, k, list kinds) string {
	plain := unescape(raw, c)
	out := s.text(plain, k, list)
	if out == plain && c == body.QueryPart && strings.Contains(raw, "+") { // base64 that was not escaped
		if v, ok := s.whole(raw, k); ok {
			out = v.text
		}
	}
	switch {
	case out == plain || out == raw || out == "." || out == "..":
		return raw
	case s.bare && !strings.ContainsAny(out, "?&#% "):
		return out
	case c == body.QueryPart && raw == url.QueryEscape(plain):
		return url.QueryEscape(out)
	}
	return string(c.Encode(nil, []byte(out)))
}

func unescape(raw string, c body.Codec) string {
	if !strings.ContainsAny(raw, "%+") {
		return raw
	}
	return string(c.Decode(nil, []byte(raw)))
}

// replaceFields returns text with f's result in the place of each run between separators. f is also
// given the separator before the run, or 0.
func replaceFields(text, separators string, f func(field string, before byte) string) string {
	var out []byte
	copied := 0
	for start := 0; start < len(text); {
		length := strings.IndexAny(text[start:], separators)
		if length < 0 {
			length = len(text) - start
		}
		if field := text[start : start+length]; field != "" {
			var before byte
			if start > 0 {
				before = text[start-1]
			}
			if replacement := f(field, before); replacement != field {
				out = append(append(out, text[copied:start]...), replacement...)
				copied = start + length
			}
		}
		start += length + 1
	}
	if copied == 0 {
		return text
	}
	return string(append(out, text[copied:]...))
}
