package parity

import (
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/darkfork/darkfork/internal/body"
	"github.com/darkfork/darkfork/internal/body/kind"
	"github.com/darkfork/darkfork/internal/body/leaf"
	"github.com/darkfork/darkfork/internal/payload"
	"github.com/darkfork/darkfork/parity/internal/calls"
	"github.com/darkfork/darkfork/parity/internal/delta"
	"github.com/darkfork/darkfork/parity/internal/score"
	"github.com/darkfork/darkfork/redact"
)

// This file collects from each pair the evidence for suggest_mints.go.

// The parts of a request.
const (
	inPath   = "path"
	inQuery  = "query"
	inHeader = "header"
	inBody   = "body"
)

// A mintable is a stored value that a service may have made up.
type mintable struct {
	key      string // its token's digits, or else its text
	isNumber bool
}

// mintableOf rejects what no service makes up: personal values, dates, fractions and readable words.
func mintableOf(text string) (v mintable, ok bool) {
	const minLen, minLetters = 6, 16
	if t, isToken := payload.ParseToken(text); isToken {
		switch k := kind.Named(t.Kind); k {
		case kind.Email, kind.Card, kind.SSN, kind.Phone, kind.IP, kind.Birth, kind.Name, kind.Address, kind.File, kind.Date:
			return v, false
		default:
			return mintable{t.Digits, k == kind.Number || k == kind.Digits}, true
		}
	}
	if _, isNumber := delta.Decimal(text); isNumber {
		return mintable{text, true}, strings.Trim(text, "0123456789") == "" && text != "0"
	}
	return mintable{key: text}, len(text) >= minLen && !strings.ContainsAny(text, " [") && !leaf.IsDate([]byte(text)) &&
		(len(text) >= minLetters || strings.ContainsAny(text, "0123456789"))
}

// eachMintable calls f with text, or with each token in it.
func eachMintable(text string, f func(mintable)) {
	if v, ok := mintableOf(text); ok {
		f(v)
	} else if strings.Contains(text, "[") {
		for _, token := range payload.Tokens(text) {
			if v, ok := mintableOf(token); ok {
				f(v)
			}
		}
	}
}

// eachInURL calls f with each value of a URL's path and query.
func eachInURL(target string, f func(part, name string, v mintable)) {
	path, query, _ := strings.Cut(target, "?")
	for segment := range strings.SplitSeq(path, "/") {
		if !leaf.IsPlainWord(segment) {
			eachMintable(segment, func(v mintable) { f(inPath, "", v) })
		}
	}
	for field := range strings.SplitSeq(query, "&") {
		name, value, found := strings.Cut(field, "=")
		if !found {
			name, value = "", name
		}
		eachMintable(value, func(v mintable) { f(inQuery, name, v) })
	}
}

// eachLeaf calls f with each string and number of a body, with its folded path and the nearest key.
func eachLeaf(t tree, f func(path []byte, name, text string)) {
	var walk func(path []byte, name string, value gjson.Result, depth int)
	walk = func(path []byte, name string, value gjson.Result, depth int) {
		switch {
		case value.Type == gjson.String:
			f(path, name, value.Str)
		case value.Type == gjson.Number:
			f(path, name, value.Raw)
		case value.Type != gjson.JSON || depth == maxCensusDepth:
		case value.IsArray():
			if t.format.Shape != body.Elements { // there, a path has no step for a name that repeats
				path = append(path, anyElement...)
			}
			for _, element := range value.ForEach {
				walk(path, name, element, depth+1)
			}
		default:
			for key, member := range value.ForEach {
				if payload.IsDataKey(key.Str) {
					walk(append(path, anyElement...), name, member, depth+1)
				} else {
					walk(payload.AppendKey(path, key.Str), key.Str, member, depth+1)
				}
			}
		}
	}
	if t.format != nil {
		walk(append(make([]byte, 0, maxName), '$'), "", gjson.Parse(t.root.Raw), 0)
	}
}

// A mintCollector adds the pair that its comparer has just compared to a run's Mints.
type mintCollector struct {
	*comparer
	to    *score.Mints
	sent  map[string]bool         // the keys of the request's values
	notes map[string]gjson.Result // the entries of the record's Differ, by production's digits
}

// collectMints must follow compare.
func (c *comparer) collectMints(to *score.Mints) {
	m := mintCollector{c, to, map[string]bool{}, map[string]gjson.Result{}}
	m.addRequest()
	if p := &c.pair; p.Served && p.TestServed && !p.Ignored && !p.Revalidated && p.Uncompared == "" {
		for _, note := range gjson.Parse(c.record.Differ).ForEach {
			m.notes[note.Get("prod").Str] = note
		}
		m.addBodies()
		m.addHeaders()
	}
}

func (m mintCollector) addRequest() {
	add := func(part, name string, v mintable) {
		at := score.RequestPlace{Route: *m.pair.Route, Part: part}
		if part == inHeader {
			at.Route = ""
		}
		if !payload.IsDataKey(name) {
			at.Name = payload.Truncate(name, maxName)
		}
		m.sent[v.key] = true
		m.to.AddSent(at, score.SightingOf(v.key, &m.pair))
	}
	request := calls.Parse(m.record)
	eachInURL(request.URL, add)
	for name, lines := range gjson.Parse(request.Sent.Headers).ForEach {
		for _, line := range lines.ForEach {
			if name := strings.ToLower(name.Str); name != "content-length" && name != "referer" {
				eachMintable(line.Str, func(v mintable) { add(inHeader, name, v) })
			}
		}
	}
	eachLeaf(readTree(&request.Sent, &request.Sent), func(_ []byte, name, text string) {
		eachMintable(text, func(v mintable) { add(inBody, name, v) })
	})
}

func (m mintCollector) addBodies() {
	r := m.record
	var differing map[string][]mintable
	if prod := readTree(&r.Prod, &r.Prod); prod.format != nil && prod.format.Shape != body.Page {
		differing = m.addFields(prod)
	}
	var added []*score.Place // a place may have findings of several classes
	for i := range m.outcome.Findings {
		f, kept := &m.outcome.Findings[i], &m.pair.Findings[i]
		if f.Kind != delta.Value || !strings.HasPrefix(kept.Place.Path, "$") || slices.Contains(added, kept.Place) {
			continue
		}
		values, walked := differing[kept.Place.Path]
		if v, ok := mintableOf(f.Prod.Text); ok && !walked && m.isOwn(v) {
			values = []mintable{v}
		}
		if _, ok := mintableOf(f.Test.Text); ok && len(values) > 0 {
			added = append(added, kept.Place)
			m.addDiffering(*kept.Place, values, m.example(i), f.Class == delta.Noise, kept.Steady)
		}
	}
}

// addFields notes the values of production's body that the test path has too, and returns the others by their paths.
func (m mintCollector) addFields(prod tree) map[string][]mintable {
	type leafAt struct{ path, key string }
	r := m.record
	same, ofTest := sameBody(&r.Prod, &r.Test), map[leafAt]bool{}
	if !same {
		eachLeaf(readTree(&r.Test, &r.Prod), func(path []byte, _, text string) {
			if v, ok := mintableOf(text); ok {
				ofTest[leafAt{string(path), v.key}] = true
			}
		})
	}
	differing := map[string][]mintable{}
	eachLeaf(prod, func(at []byte, _, text string) {
		v, ok := mintableOf(text)
		if !ok {
			return
		}
		path := string(at)
		agreed := same || ofTest[leafAt{path, v.key}]
		m.to.AddField(*m.pair.Route, path, v.key, agreed)
		if !agreed && m.isOwn(v) {
			differing[path] = append(differing[path], v)
		}
	})
	return differing
}

// isOwn reports whether a value that differs may be production's own: the request did not have it, and the
// test path's is no other spelling of it.
func (m mintCollector) isOwn(v mintable) bool {
	how := redact.How(m.notes[v.key].Get("how").Str)
	return !m.sent[v.key] && (how == "" || how == redact.Other || v.isNumber)
}

// addHeaders looks at all headers, since most of those that hold ids are not compared.
func (m mintCollector) addHeaders() {
	r := m.record
	for key, lines := range gjson.Parse(r.Prod.Headers).ForEach {
		name, prod := strings.ToLower(key.Str), lines.Get("0").Str
		// These are learned with no setting, or say nothing.
		if name == "set-cookie" || name == "etag" || name == "content-length" || name == "location" && r.Prod.Status == http.StatusCreated {
			continue
		}
		values := headerValues(name, prod)
		if len(values) == 0 {
			continue
		}
		test, _ := headerOf(&r.Test, name)
		ofTest, first := headerValues(name, test), values[0]
		values = slices.DeleteFunc(values, func(v mintable) bool { return !m.isOwn(v) || slices.ContainsFunc(ofTest, v.equal) })
		at := score.Place{Route: *m.pair.Route, Path: headerLabel + name, Kind: string(delta.Value)}
		m.to.AddField(at.Route, at.Path, first.key, len(values) == 0)
		if len(values) == 0 || len(ofTest) == 0 {
			continue
		}
		var control string
		if r.Control != nil {
			control, _ = headerOf(r.Control, name)
		}
		p, t := textNode(prod), textNode(test)
		example := &score.Example{ID: strings.Clone(r.ID), Delta: 1, Place: &at, Values: score.ValuesOf(&p, &t)}
		m.addDiffering(at, values, example, control != "" && control != prod, control == prod)
	}
}

func (v mintable) equal(other mintable) bool { return v.key == other.key }

// headerValues returns what a route's mints would learn from a header: the ids in a Location, or all of another.
func headerValues(name, line string) (values []mintable) {
	if name == "location" {
		if _, rest, isAbsolute := strings.Cut(line, "//"); isAbsolute && !strings.HasPrefix(line, "/") {
			_, line, _ = strings.Cut(rest, "/")
		}
		eachInURL(line, func(_, _ string, v mintable) { values = append(values, v) })
	} else if v, ok := mintableOf(line); ok {
		values = append(values, v)
	}
	return values
}

func (m mintCollector) addDiffering(at score.Place, values []mintable, example *score.Example, noisy, steady bool) {
	count := func(yes bool) int { return compareBools(yes, false) }
	f := score.DifferingField{
		Field:  score.Field{Pairs: 1, Example: example, Client: strings.Clone(m.pair.Client), Steady: count(steady)},
		Writes: count(isWrite(m.record)), Numbers: count(values[0].isNumber), Noisy: count(noisy), Values: len(values),
	}
	for _, v := range values {
		f.Sample.Add(score.SightingOf(v.key, &m.pair))
		for _, digits := range strings.Fields(m.notes[v.key].Get("also").Str) {
			alias := score.SightingOf(digits, &m.pair)
			alias.Alias = true
			f.Sample.Add(alias)
		}
	}
	m.to.AddDiffering(at, &f)
}
