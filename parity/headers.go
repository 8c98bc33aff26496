package parity

import (
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/internal/header"
	"github.com/darkfork/darkfork/internal/payload"
	"github.com/darkfork/darkfork/parity/internal/delta"
)

// The starts of the paths of a header and of a cookie.
const (
	headerLabel = "header:"
	cookieLabel = headerLabel + header.SetCookie + "."
)

// The legs of a pair, as indexes.
const (
	prodLeg = iota
	testLeg
	controlLeg
)

// maxHeaders bounds the headers of a pair that are compared. Only Access-Control-* can be more.
const maxHeaders = 64

// A storedHeader is one header of a pair: each leg's lines as a JSON array, or empty.
type storedHeader struct {
	name string // in lower case
	raw  [3]string
}

func (h *storedHeader) lines(leg int) (lines []string) {
	for _, line := range gjson.Parse(h.raw[leg]).ForEach {
		lines = append(lines, line.String())
	}
	return lines
}

// isSpelledAlike reports whether production and the test path sent the same text, but for cookies' values.
func (h *storedHeader) isSpelledAlike() bool {
	return h.raw[prodLeg] == h.raw[testLeg] || h.name == header.SetCookie && header.DifferOnlyInValues(h.lines(prodLeg), h.lines(testLeg))
}

// headerOf returns a header's values joined by commas, which is equivalent in HTTP.
func headerOf(l *capture.RecordLeg, name string) (value string, found bool) {
	lines := headerLines(l, name)
	return strings.Join(lines, ", "), len(lines) > 0
}

func headerLines(l *capture.RecordLeg, name string) (lines []string) {
	for key, values := range gjson.Parse(l.Headers).ForEach {
		if strings.EqualFold(key.Str, name) {
			for _, line := range values.Array() {
				lines = append(lines, line.String())
			}
		}
	}
	return lines
}

// comparedHeaders appends to found the headers that are compared, and that production or the test path sent.
func (c *comparer) comparedHeaders(found []storedHeader, a *answers, rules []*rule) []storedHeader {
	for leg, l := range [...]*capture.RecordLeg{a.prod.RecordLeg, a.test.RecordLeg, a.control} {
		for key, values := range gjson.Parse(l.Headers).ForEach {
			name := strings.ToLower(key.Str)
			if !header.IsKnown(name) && !slices.Contains(c.comparison.headers, name) && !slices.ContainsFunc(rules, func(r *rule) bool { return r.header == name && !r.Ignore }) {
				continue
			}
			switch i := slices.IndexFunc(found, func(h storedHeader) bool { return h.name == name }); {
			case i >= 0:
				found[i].raw[leg] = values.Raw
			case leg == controlLeg:
			case len(found) < maxHeaders || !strings.HasPrefix(name, "access-control-"):
				found = append(found, storedHeader{name: name})
				found[len(found)-1].raw[leg] = values.Raw
			}
		}
	}
	return found
}

// headerParts returns the headers and the cookies that differ in meaning, or that an equal rule must see.
// For most pairs there are none. It adds to the pair the named headers that an answer has.
func (c *comparer) headerParts(a *answers, rules []*rule) (parts []delta.Part) {
	var headers, cookies headerObjects
	var in *headerContexts // nil until it is needed
	for _, h := range c.comparedHeaders(make([]storedHeader, 0, 8), a, rules) {
		if i := slices.Index(c.comparison.headers, h.name); i >= 0 {
			c.pair.Headers = append(c.pair.Headers, c.comparison.headers[i])
		}
		byRule := slices.ContainsFunc(rules, func(r *rule) bool { return r.header == h.name && r.Equal != nil })
		if !byRule && h.isSpelledAlike() || c.saysNothing(&h, a) {
			continue
		}
		if in == nil {
			in = &headerContexts{record: c.record, legs: [...]*capture.RecordLeg{a.prod.RecordLeg, a.test.RecordLeg, a.control}}
		}
		if h.name == header.SetCookie {
			in.addCookies(&cookies, &h, rules)
		} else {
			in.addHeader(&headers, &h, byRule)
		}
	}
	parts = headers.appendPart(parts, headerLabel, rules)
	return cookies.appendPart(parts, cookieLabel, rules)
}

// saysNothing reports whether a header's difference means nothing, given the rest of the answers.
func (c *comparer) saysNothing(h *storedHeader, a *answers) bool {
	if a.bothRefuse() {
		return h.name != "www-authenticate" && !strings.HasPrefix(h.name, "access-control-")
	}
	switch h.name {
	case "content-type": // of no body
		isEmpty := func(l answer) bool { return l.JSON == "" && l.Text == "" && l.Digest == "" }
		return (isEmpty(a.prod) || isEmpty(a.test)) && gjson.Get(c.record.Request, "method").Str != http.MethodHead
	case "location": // it comes with a status that a rule allows
		return a.prod.Status != a.test.Status && h.raw[prodLeg] == ""
	}
	return false
}

// headerContexts reads the headers of one pair's legs.
type headerContexts struct {
	record *capture.Record
	legs   [3]*capture.RecordLeg
}

// of returns what the meaning of one leg's header depends on.
func (in *headerContexts) of(h *storedHeader, leg int) *header.Context {
	l := in.legs[leg]
	c := &header.Context{Created: l.Status == http.StatusCreated, AnyHost: !in.record.Aligned}
	if h.name == header.SetCookie || h.name == "location" || h.name == "link" {
		c.URL = gjson.Get(in.record.Request, "url").Str
	}
	if h.name == header.SetCookie {
		var err error
		if c.Now, err = http.ParseTime(gjson.Get(l.Headers, "date.0").Str); err != nil {
			c.Now = in.record.Time.Add(duration(l))
		}
	}
	return c
}

func duration(l *capture.RecordLeg) time.Duration {
	return time.Duration(l.MS * float64(time.Millisecond))
}

// apart returns how long before or after production's answer a leg's came.
func (in *headerContexts) apart(leg int) time.Duration {
	return (duration(in.legs[leg]) - duration(in.legs[prodLeg])).Abs()
}

func (in *headerContexts) addHeader(to *headerObjects, h *storedHeader, byRule bool) {
	var m [3]header.Meaning
	for leg := range m {
		lines := h.lines(leg)
		// A record may have a whole header as one token, made from its spelling, where it now has its parts.
		if !in.record.Aligned && header.HasParts(h.name) && len(lines) > 0 && h.raw[prodLeg] != "" && h.raw[testLeg] != "" {
			if _, isHidden := payload.ParseToken(lines[0]); isHidden && leg != controlLeg {
				return
			}
		}
		m[leg] = header.Read(h.name, lines, in.of(h, leg))
	}
	in.add(to, h.name, m, byRule)
}

func (in *headerContexts) addCookies(to *headerObjects, h *storedHeader, rules []*rule) {
	var jars [3]map[string]header.Meaning
	var names []string
	for leg := range jars {
		if h.raw[leg] != "" {
			jars[leg] = header.ReadCookies(h.lines(leg), in.of(h, leg))
		}
	}
	for _, jar := range jars[:controlLeg] {
		for name := range jar {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		byRule := slices.ContainsFunc(rules, func(r *rule) bool {
			return r.header == h.name && r.Equal != nil && (r.cookie == "" || r.cookie == name)
		})
		in.add(to, name, [...]header.Meaning{jars[prodLeg][name], jars[testLeg][name], jars[controlLeg][name]}, byRule)
	}
}

// add adds a member for a header or a cookie, unless production and the test path agree on it. It is one text,
// which reads best. But if the control leg differs too, it has a leaf for each part, so that a varying
// lifetime excuses no lost Secure.
func (in *headerContexts) add(to *headerObjects, name string, m [3]header.Meaning, byRule bool) {
	prod := m[prodLeg]
	agrees := prod.Equal(m[testLeg], in.apart(testLeg))
	if agrees && !byRule {
		return
	}
	varies := !byRule && sameParts(prod, m[testLeg]) && !prod.Equal(m[controlLeg], in.apart(controlLeg))
	for leg, meaning := range m {
		switch {
		case len(meaning) == 0:
		case varies && len(m[controlLeg]) > 0 && len(prod) > 1:
			to.add(leg, name, partsObject(meaning, prod, in.apart(leg)))
		case leg != controlLeg || varies:
			to.add(leg, name, gjson.AppendJSONString(nil, meaning.String()))
		}
	}
}

func sameParts(a, b header.Meaning) bool {
	return slices.EqualFunc(a, b, func(p, q header.Part) bool { return p.Name == q.Name })
}

// partsObject returns m as JSON. A part that is equal to production's has production's spelling.
func partsObject(m, prod header.Meaning, apart time.Duration) []byte {
	object := []byte{'{'}
	for i, p := range m {
		if i < len(prod) && p.Equal(prod[i], apart) {
			p = prod[i]
		}
		object = appendJSONMember(object, p.Name, gjson.AppendJSONString(nil, strings.Replace(p.Value, "[number:", "[digits:", 1))) // a header has no types
	}
	return append(object, '}')
}

// headerObjects are a JSON object for each leg, without its closing brace.
type headerObjects [3][]byte

func (o *headerObjects) add(leg int, name string, value []byte) {
	o[leg] = appendJSONMember(o[leg], name, value)
}

func appendJSONMember(object []byte, name string, value []byte) []byte {
	switch {
	case len(object) == 0:
		object = append(object, '{')
	case len(object) > 1:
		object = append(object, ',')
	}
	return append(append(gjson.AppendJSONString(object, name), ':'), value...)
}

// appendPart appends o to parts, unless it is empty.
func (o *headerObjects) appendPart(parts []delta.Part, label string, rules []*rule) []delta.Part {
	if o[prodLeg] == nil && o[testLeg] == nil {
		return parts
	}
	root := func(leg int) delta.Node {
		return delta.JSON{}.Root("{" + strings.TrimPrefix(string(o[leg]), "{") + "}")
	}
	part := delta.Part{Format: delta.JSON{}, Label: label, Prod: root(prodLeg), Test: root(testLeg), Control: root(controlLeg)}
	for _, r := range rules {
		if (r.header == header.SetCookie) == (label == cookieLabel) {
			part.Rules = append(part.Rules, &r.Rule)
		}
	}
	return append(parts, part)
}
