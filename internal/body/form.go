package body

import (
	"bytes"
	"iter"
)

// Form is a URL-encoded form. Many clients send that type by default, even with XML, cut JSON or
// plain text.
var Form = &Format{Name: "form", Shape: Elements, walk: walkForm, accepts: func(media string, text []byte) bool {
	name, _, found := bytes.Cut(text, []byte("="))
	return media == "application/x-www-form-urlencoded" && found && !bytes.ContainsAny(name, space+`{<"`)
}}

// Fields yields the name and the value of each field of the form or query at text[start:end]. If
// a field has no "=", its value starts where its name ends.
func Fields(text []byte, start, end int) iter.Seq2[Span, Span] {
	return func(yield func(name, value Span) bool) {
		from := start
		for field := range bytes.SplitSeq(text[start:end], []byte("&")) {
			name, value, _ := bytes.Cut(field, []byte("="))
			to := from + len(field)
			if from < to && !yield(Span{from, from + len(name), QueryPart}, Span{to - len(value), to, QueryPart}) {
				return
			}
			from = to + 1
		}
	}
}

func walkForm(text []byte, v Visitor) error {
	var field Node
	for name, value := range Fields(text, 0, len(text)) {
		field.Name, field.Key = valueAt(text, name.Start, name.End, name.Codec).Text, name
		visitLeaf(v, &field, valueAt(text, value.Start, value.End, value.Codec))
	}
	return nil
}
