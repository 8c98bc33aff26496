package template

import (
	"encoding/json"
	"encoding/xml"
	"errors"
	"regexp"
	"slices"
	"strings"
)

var (
	looksLikeJSON = regexp.MustCompile(`^\s*[{\[]`)
	looksLikeXML  = regexp.MustCompile(`^\s*<`)
	looksLikeForm = regexp.MustCompile(`^[\w.%\[\]-]+=`)
	bareScalar    = regexp.MustCompile(`^(?:-?(?:0|[1-9]\d*)(?:\.\d+)?|true|false|null)$`)
)

// parseBody parses the body, and picks its escapers by the Content-Type header. If there
// is none, the type is detected from the body, and Fill sets the header to it.
func (r *Request) parseBody(body string) (err error) {
	r.body, err = parseText(body, verbatim)
	if err != nil || body == "" {
		return err
	}
	switch {
	case looksLikeJSON.MatchString(body):
		r.contentType = "application/json"
	case looksLikeXML.MatchString(body):
		r.contentType = "application/xml"
	case looksLikeForm.MatchString(body):
		r.contentType = "application/x-www-form-urlencoded"
	default:
		r.contentType = "text/plain; charset=utf-8"
	}
	mediaType := r.contentType
	if i := slices.Index(r.Headers.keys, "Content-Type"); i >= 0 {
		if len(r.Headers.values[i].names) > 0 {
			return errors.New("its Content-Type decides how values are escaped, so write that header out")
		}
		if given := r.Headers.values[i].literals[0]; given != "" {
			mediaType, _, _ = strings.Cut(strings.ToLower(given), ";")
		}
	}

	switch t := r.body; {
	case len(t.names) == 0:
	case strings.Contains(mediaType, "json"):
		t.useJSONEscapers()
		sample, _ := t.fill(func(string) (Value, error) { return Value{Text: "x"}, nil })
		if !json.Valid([]byte(sample)) {
			return errors.New("it is not JSON once it is filled in: correct it, or set a Content-Type header that says what it is")
		}
	case strings.Contains(mediaType, "graphql"): // GraphQL writes strings and numbers as JSON does
		t.useJSONEscapers()
	case strings.Contains(mediaType, "xml"):
		t.useXMLEscapers()
	case strings.Contains(mediaType, "x-www-form-urlencoded"):
		copy(t.escapers, slices.Repeat([]escaper{escapeQuery}, len(t.names)))
	case strings.HasPrefix(mediaType, "multipart/"):
		return errors.New("values cannot be escaped for a multipart body: send JSON, XML or a form")
	case r.contentType == "application/json" && json.Valid([]byte(strings.Join(t.literals, "0"))): // JSON sent with another Content-Type
		t.useJSONEscapers()
	}
	return nil
}

func verbatim(v Value) (string, error) { return v.Text, nil }

// useJSONEscapers picks each placeholder's escaper by whether it is inside a JSON
// string.
func (t text) useJSONEscapers() {
	quoted := false
	for i := range t.names {
		for literal, at := t.literals[i], 0; at < len(literal); at++ {
			switch {
			case literal[at] == '"':
				quoted = !quoted
			case literal[at] == '\\' && quoted:
				at++
			}
		}
		t.escapers[i] = escapeJSONValue
		if quoted {
			t.escapers[i] = escapeJSONString
		}
	}
}

func escapeJSONString(v Value) (string, error) {
	var b strings.Builder
	encoder := json.NewEncoder(&b)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(v.Text)
	return b.String()[len(`"`) : b.Len()-len("\"\n")], err
}

// escapeJSONValue encodes a value outside quotes. One that came from JSON keeps its
// type. Other text is quoted unless it is a plain number, true, false or null, so 007
// becomes a string and keeps its zeros.
func escapeJSONValue(v Value) (string, error) {
	switch {
	case v.JSON != "":
		return v.JSON, nil
	case bareScalar.MatchString(v.Text):
		return v.Text, nil
	}
	inner, err := escapeJSONString(v)
	return `"` + inner + `"`, err
}

func (t text) useXMLEscapers() {
	for i := range t.names {
		before := strings.Join(t.literals[:i+1], " ")
		t.escapers[i] = escapeXML
		if strings.LastIndex(before, "<![CDATA[") > strings.LastIndex(before, "]]>") {
			t.escapers[i] = escapeCDATA
		}
	}
}

func escapeXML(v Value) (string, error) {
	var b strings.Builder
	err := xml.EscapeText(&b, []byte(v.Text))
	return b.String(), err
}

// escapeCDATA closes the CDATA section around a value that needs escaping, since CDATA
// has no escapes.
func escapeCDATA(v Value) (string, error) {
	escaped, err := escapeXML(v)
	if escaped != v.Text || strings.Contains(escaped, "]") {
		escaped = "]]>" + escaped + "<![CDATA["
	}
	return escaped, err
}
