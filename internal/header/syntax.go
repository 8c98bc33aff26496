package header

import (
	"iter"
	"strings"
)

// The redactor replaces values where they stand, and the scorer reads what it left, with tokens that no
// grammar allows. So this file gives positions and refuses nothing, unlike package mime.

// A Span is text[Start:End].
type Span struct{ Start, End int }

// In returns the part of text that s is.
func (s Span) In(text string) string { return text[s.Start:s.End] }

// All returns the Span of a whole text.
func All(text string) Span { return Span{0, len(text)} }

func (s Span) trim(text string) Span {
	for s.Start < s.End && (text[s.Start] == ' ' || text[s.Start] == '\t') {
		s.Start++
	}
	for s.Start < s.End && (text[s.End-1] == ' ' || text[s.End-1] == '\t') {
		s.End--
	}
	return s
}

// Split yields the pieces of s between the separators that are outside quotes and a leading <…>. They
// are trimmed, and none is empty.
func Split(text string, s Span, separator byte) iter.Seq[Span] {
	return func(yield func(Span) bool) {
		for start := s.Start; start < s.End; {
			start = Span{start, s.End}.trim(text).Start
			end := start + pieceLen(text[start:s.End], separator)
			if end > start && !yield(Span{start, end}.trim(text)) {
				return
			}
			start = end + 1
		}
	}
}

func pieceLen(text string, separator byte) int {
	var closer byte
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case closer == '"' && c == '\\':
			i++
		case closer != 0 && c == closer:
			closer = 0
		case closer != 0:
		case c == separator:
			return i
		case c == '"':
			closer = '"'
		case c == '<' && i == 0:
			closer = '>'
		}
	}
	return len(text)
}

// Parameter cuts name=value. The value is without its quotes, and is empty if there is none.
func Parameter(text string, s Span) (name, value Span) {
	equals := strings.IndexByte(s.In(text), '=')
	if equals < 0 {
		return s, Span{s.End, s.End}
	}
	name, value = Span{s.Start, s.Start + equals}.trim(text), Span{s.Start + equals + 1, s.End}.trim(text)
	if value.End-value.Start >= 2 && text[value.Start] == '"' && text[value.End-1] == '"' {
		value = Span{value.Start + 1, value.End - 1}
	}
	return name, value
}

// Extended returns the percent-encoded text in the value of a parameter such as filename*, which starts
// with a charset and a language.
func Extended(text string, value Span) (encoded Span, ok bool) {
	charset, rest, _ := strings.Cut(value.In(text), "'")
	language, rest, ok := strings.Cut(rest, "'")
	if !ok || len(language) > len("zh-Hant-TW") || !strings.EqualFold(charset, "utf-8") && !strings.EqualFold(charset, "iso-8859-1") {
		return value, false
	}
	return Span{value.End - len(rest), value.End}, true
}

// Link cuts one element of a Link header into its URL and its parameters. ok is false if it has no <URL>.
func Link(text string, s Span) (target, parameters Span, ok bool) {
	end := strings.IndexByte(s.In(text), '>')
	if end < 0 || text[s.Start] != '<' {
		return s, Span{s.End, s.End}, false
	}
	return Span{s.Start + 1, s.Start + end}, Span{s.Start + end + 1, s.End}, true
}

// Challenges yields the scheme of each challenge in a WWW-Authenticate header, and all that follows it.
// The first scheme is empty if the header starts with a parameter.
func Challenges(text string) iter.Seq2[Span, Span] {
	return func(yield func(scheme, rest Span) bool) {
		var scheme, rest Span
		for s := range Split(text, All(text), ',') {
			word := Span{s.Start, s.End}
			if i := strings.IndexAny(s.In(text), " \t=\""); i >= 0 {
				word.End = s.Start + i
			}
			after := Span{word.End, s.End}.trim(text)
			if word.Start == word.End || strings.HasPrefix(after.In(text), "=") {
				rest.End = s.End
				continue
			}
			if rest.End > 0 && !yield(scheme, rest.trim(text)) {
				return
			}
			scheme, rest = word, after
		}
		if rest.End > 0 {
			yield(scheme, rest.trim(text))
		}
	}
}
