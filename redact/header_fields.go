package redact

import (
	"strings"

	"github.com/darkfork/darkfork/internal/ascii"
	"github.com/darkfork/darkfork/internal/body"
	"github.com/darkfork/darkfork/internal/body/kind"
	"github.com/darkfork/darkfork/internal/header"
)

// These headers are compared by their meaning. So each keeps its syntax and the protocol's words, and has a
// token for each other value, which is the same however that is quoted. line is d.source.

func (st *redactState) scanLinks(d *document, line string) {
	for s := range header.Split(line, header.All(line), ',') {
		target, parameters, ok := header.Link(line, s)
		if !ok {
			d.add(s.Start, s.End, body.Verbatim, hiddenText)
			continue
		}
		st.scanURL(d, target.Start, target.End, st.templateOf(target.In(line)))
		for p := range header.Split(line, parameters, ';') {
			st.scanParameter(d, line, p, hiddenText)
		}
	}
}

// templateOf returns the route's template, for as many segments as a URL starts like the request's. What a
// placeholder hides in the request is then hidden there too.
func (st *redactState) templateOf(reference string) string {
	template, _, _ := strings.Cut(st.template, "?")
	asked, _, _ := strings.Cut(st.target, "?")
	if template == "" {
		return ""
	}
	path, end := header.Resolve(reference, "/").Path, 0
	for pattern := range strings.SplitAfterSeq(template, "/") {
		var segment, askedSegment string
		segment, path, _ = strings.Cut(path, "/")
		askedSegment, asked, _ = strings.Cut(asked, "/")
		if segment != askedSegment {
			break
		}
		end += len(pattern)
	}
	return template[:end]
}

func (st *redactState) scanDownload(d *document, line string) {
	for p := range header.Split(line, header.All(line), ';') {
		st.scanParameter(d, line, p, valueContext{kind: kind.File, mode: isString})
	}
}

var hiddenText = valueContext{mode: closed | isString}

// scanParameter adds the slots of name=value, or of a word. The value gets vc unless it is a keyword.
func (st *redactState) scanParameter(d *document, line string, p header.Span, vc valueContext) {
	name, value := header.Parameter(line, p)
	lower, codec := strings.ToLower(name.In(line)), body.Verbatim
	switch strings.TrimSuffix(lower, "*") {
	case "attachment", "inline", "form-data", "filename", "name", "title", "media", "anchor", "nopush":
	default:
		if !header.IsLinkKeyword(lower) {
			d.lowerCase(name.Start, name.End)
			d.add(name.Start, name.End, body.Verbatim, hiddenText)
		}
	}
	switch encoded, isExtended := header.Extended(line, value); {
	case header.IsLinkKeyword(lower) && isKeywords(value.In(line)):
		vc = protocolContext
	case header.IsLinkKeyword(lower): // a relation may be a URL
		d.lowerCase(value.Start, value.End)
	case isExtended && strings.HasSuffix(lower, "*"):
		d.add(value.Start, encoded.Start, body.Verbatim, protocolContext)
		value, codec = encoded, body.PathPart
	}
	d.add(value.Start, value.End, codec, vc)
}

// isKeywords matches "next last" and font/woff2.
func isKeywords(text string) bool {
	return countDigits([]byte(text)) <= 3 && !strings.ContainsFunc(text, func(r rune) bool {
		return r > '~' || !ascii.IsLetter(byte(r)) && !ascii.IsDigit(byte(r)) && !strings.ContainsRune(" -_+/", r)
	})
}

func scanChallenges(d *document, line string) {
	for scheme, rest := range header.Challenges(line) {
		if !isOneOf(d.source[scheme.Start:scheme.End], "basic", "bearer", "digest", "negotiate", "ntlm", "dpop", "oauth", "token", "jwt", "apikey") {
			d.lowerCase(scheme.Start, scheme.End)
			d.add(scheme.Start, scheme.End, body.Verbatim, hiddenText)
		}
		d.add(rest.Start, rest.End, body.Verbatim, valueContext{kind: kind.Opaque})
	}
}

// lowerCase gives a part of a header one token, whatever its case. A header's source is a copy.
func (d *document) lowerCase(start, end int) {
	for i, b := range d.source[start:end] {
		if 'A' <= b && b <= 'Z' {
			d.source[start+i] = b + 'a' - 'A'
		}
	}
}
