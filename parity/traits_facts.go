package parity

import (
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/internal/body"
	"github.com/darkfork/darkfork/internal/payload"
	"github.com/darkfork/darkfork/parity/internal/calls"
	"github.com/darkfork/darkfork/parity/internal/delta"
	"github.com/darkfork/darkfork/parity/internal/score"
	"github.com/darkfork/darkfork/parity/internal/trait"
)

// The name of a field in a pair's facts starts with the first letter of where it is.
const (
	inAnswer  = "answer"
	inRequest = "request"
	inColumn  = "list"

	statusField = "status"
)

// These limit what is read of one body.
const (
	maxFactValues   = 4096
	maxFactElements = 256 // of one list
	maxFactDepth    = 24
	maxFactText     = 256 << 10 // bytes of a body that is not JSON
)

// A sampler keeps the facts of some pairs. It is safe for concurrent use.
type sampler struct {
	mu      sync.Mutex
	samples score.Samples
}

func (s *sampler) add(p *score.Pair, r *capture.Record) {
	if !p.IsCompared() || p.Client == capture.Unidentified {
		return
	}
	size := min(len(r.Request)+len(r.Prod.JSON)+len(r.Prod.Text), trait.MaxFacts)
	s.mu.Lock()
	wanted := s.samples.Offer(p, size)
	s.mu.Unlock()
	if !wanted {
		return
	}
	facts := factsLater(r, min(4*size+256, trait.MaxFacts))
	s.mu.Lock()
	defer s.mu.Unlock()
	s.samples.Add(p, facts)
}

// take returns the samples, and empties s. No pair may be added meanwhile.
func (s *sampler) take() (samples score.Samples) {
	samples, s.samples = s.samples, score.Samples{}
	samples.ReadFacts()
	return samples
}

var factReaders = sync.Pool{New: func() any { return new(factReader) }}

// factsLater returns a function that gives a pair's facts. It keeps a copy of a small pair of JSON, and decodes
// any other at once.
func factsLater(r *capture.Record, limit int) func() string {
	read := func(r *capture.Record) string {
		reader := factReaders.Get().(*factReader)
		defer factReaders.Put(reader)
		return reader.facts(r, limit)
	}
	if len(r.Request)+len(r.Prod.JSON) > trait.MaxFacts || r.Prod.Text != "" {
		facts := read(r)
		return func() string { return facts }
	}
	route, request, status, answer := strings.Clone(r.Route), strings.Clone(r.Request), r.Prod.Status, strings.Clone(r.Prod.JSON)
	return sync.OnceValue(func() string {
		return read(&capture.Record{Route: route, Request: request, Prod: capture.RecordLeg{Status: status, JSON: answer}})
	})
}

// A factReader lists the fields of a pair's request and of production's answer. The zero value is ready.
type factReader struct {
	trait.Builder
	steps map[string]string // by key, as a path writes it; cleared at maxCacheEntries

	format delta.Format
	nodes  []delta.Node // the children of each open container
	left   int          // how many more values of this body may be read
}

func (f *factReader) facts(r *capture.Record, limit int) string {
	name := make([]byte, 0, 2*maxName)
	request := calls.Parse(r)
	f.Field(append(name, inAnswer[:1]+statusField...)).Add(strconv.Itoa(r.Prod.Status))
	f.addURL(append(name, inRequest[0]), request.URL, r.Route)
	for key, lines := range gjson.Parse(request.Sent.Headers).ForEach {
		if header := strings.ToLower(key.Str); header != "content-length" && len(header) <= maxName {
			e := f.Field(append(append(name, inRequest[:1]+headerLabel...), header...))
			for _, line := range lines.ForEach {
				e.Add(line.String())
			}
		}
	}
	f.addBody(append(name, inRequest[0], '$'), &request.Sent)
	f.addBody(append(name, inAnswer[0], '$'), &r.Prod)
	return f.Facts(limit)
}

// addURL adds the query's fields, and the segments of the path that are not the route's own words.
func (f *factReader) addURL(name []byte, target, route string) {
	path, query, _ := strings.Cut(target, "?")
	_, template, _ := strings.Cut(route, " ")
	template, _, _ = strings.Cut(template, "?")
	segments, names := strings.SplitN(path, "/", maxFactDepth), strings.Split(template, "/")
	for i, segment := range segments {
		label := strconv.Itoa(i)
		if len(names) == len(segments) {
			if names[i] == segment {
				continue
			}
			if strings.HasPrefix(names[i], "{") && strings.Count(template, names[i]) == 1 {
				label = payload.Truncate(strings.Trim(names[i], "{}."), maxName)
			}
		}
		if segment != "" {
			f.Field(append(append(name, "path:"...), label...)).Add(unescaped(segment, url.PathUnescape))
		}
	}
	fields := strings.SplitN(query, "&", maxFactElements+1)
	if len(fields) > maxFactElements {
		f.SetIncomplete()
	}
	for _, field := range fields[:min(len(fields), maxFactElements)] {
		if key, value, _ := strings.Cut(field, "="); key != "" {
			key = payload.Truncate(unescaped(key, url.QueryUnescape), maxName)
			f.Field(append(append(name, queryLabel...), key...)).Add(unescaped(value, url.QueryUnescape))
		}
	}
}

func unescaped(text string, unescape func(string) (string, error)) string {
	if plain, err := unescape(text); err == nil {
		return plain
	}
	return text
}

func (f *factReader) addBody(path []byte, l *capture.RecordLeg) {
	if len(l.Text) > maxFactText {
		f.SetIncomplete()
		return
	}
	if t := readTree(l, l); t.format != nil {
		f.format, f.left = delta.FormatOf(t.format.Shape), maxFactValues
		f.addNode(path, t.root, 0)
	}
}

func (f *factReader) addNode(path []byte, n delta.Node, depth int) {
	f.left--
	switch {
	case f.left < 0, depth > maxFactDepth, len(path) > maxName:
		f.SetIncomplete()
	case n.Type == delta.Null:
		f.Field(path).AddNull()
	case n.Type == delta.Array, n.Type == delta.Object:
		f.addContainer(path, n, depth)
	case n.Type != delta.Absent:
		f.Field(path).Add(n.Text)
	}
}

func (f *factReader) addContainer(path []byte, n delta.Node, depth int) {
	from := len(f.nodes)
	f.nodes = f.format.Children(f.nodes, &n)
	count := len(f.nodes) - from
	switch {
	case n.Implicit && count == 1: // most elements of XML never repeat
	case n.Implicit:
		f.Field(path).AddLength(count)
	case n.Type == delta.Array:
		f.Field(path).AddLength(count)
		path = append(path, anyElement...)
	case count == 0:
		f.Field(path).Add("")
	default:
		f.Field(path)
	}
	if n.Type == delta.Array && count > maxFactElements {
		count = maxFactElements
		f.SetIncomplete()
	}
	if n.Type == delta.Object { // so that a long list does not use up the bounds before a short field is read
		slices.SortStableFunc(f.nodes[from:], func(a, b delta.Node) int { return len(a.Raw)>>9 - len(b.Raw)>>9 })
	}
	for i := range count {
		switch child := f.nodes[from+i]; {
		case n.Type == delta.Object && (child.Name != body.TextName || !child.Untyped):
			f.addNode(append(path, f.step(child.Name)...), child, depth+1)
		case n.Implicit && child.Name != "": // an element of a page goes by its id, name or class
			f.addNode(append([]byte{path[0], '$', '.', '.'}, strings.TrimPrefix(f.step(child.Name), ".")...), child, depth+1)
		case n.Implicit:
			f.addNode(path, child, depth)
		default:
			f.addNode(path, child, depth+1)
		}
	}
	clear(f.nodes[from:]) // they refer to the body
	f.nodes = f.nodes[:from]
}

func (f *factReader) step(key string) string {
	key = payload.Truncate(key, maxName)
	step, known := f.steps[key]
	if !known {
		if f.steps == nil || len(f.steps) == maxCacheEntries {
			f.steps = map[string]string{}
		}
		step = anyElement
		if !payload.IsDataKey(key) {
			step = string(payload.AppendKey(nil, key))
		}
		f.steps[strings.Clone(key)] = step
	}
	return step
}
