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

// parseBody picks the escapes by the Content-Type. Without one, it tells the
// type from the body, and sends it.
func (r *Request) parseBody(body string) (err error) {
	if r.body, err = parseText(body, asItIs); err != nil || body == "" {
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
		t.escapeAsJSON()
		trial, _ := t.fill(func(string) (Value, error) { return Value{Text: "x"}, nil })
		if !json.Valid([]byte(trial)) {
			return errors.New("it is not JSON once it is filled in: correct it, or set a Content-Type header that says what it is")
		}
	case strings.Contains(mediaType, "graphql"): // whose strings and numbers are JSON's
		t.escapeAsJSON()
	case strings.Contains(mediaType, "xml"):
		t.escapeAsXML()
	case strings.Contains(mediaType, "x-www-form-urlencoded"):
		copy(t.escapes, slices.Repeat([]escape{inQuery}, len(t.names)))
	case strings.HasPrefix(mediaType, "multipart/"):
		return errors.New("values cannot be escaped for a multipart body: send JSON, XML or a form")
	case r.contentType == "application/json" && json.Valid([]byte(strings.Join(t.literals, "0"))): // JSON under another name
		t.escapeAsJSON()
	}
	return nil
}

func asItIs(v Value) (string, error) { return v.Text, nil }

func (t text) escapeAsJSON() {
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
		if t.escapes[i] = asJSONValue; quoted {
			t.escapes[i] = inJSONString
		}
	}
}

func inJSONString(v Value) (string, error) {
	var b strings.Builder
	encoder := json.NewEncoder(&b)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(v.Text)
	return b.String()[len(`"`) : b.Len()-len("\"\n")], err
}

// asJSONValue keeps the type of a value that came from JSON. Other text is a
// string unless JSON would spell it the same, so 007 keeps its zeros.
func asJSONValue(v Value) (string, error) {
	switch {
	case v.JSON != "":
		return v.JSON, nil
	case bareScalar.MatchString(v.Text):
		return v.Text, nil
	}
	inner, err := inJSONString(v)
	return `"` + inner + `"`, err
}

func (t text) escapeAsXML() {
	for i := range t.names {
		before := strings.Join(t.literals[:i+1], " ")
		if t.escapes[i] = inXML; strings.LastIndex(before, "<![CDATA[") > strings.LastIndex(before, "]]>") {
			t.escapes[i] = inCDATA
		}
	}
}

func inXML(v Value) (string, error) {
	var b strings.Builder
	err := xml.EscapeText(&b, []byte(v.Text))
	return b.String(), err
}

// inCDATA steps out of the section, since nothing can be escaped inside one.
func inCDATA(v Value) (string, error) {
	escaped, err := inXML(v)
	if escaped != v.Text || strings.Contains(escaped, "]") {
		escaped = "]]>" + escaped + "<![CDATA["
	}
	return escaped, err
}
