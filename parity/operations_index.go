package parity

import (
	"regexp"
	"slices"
	"strings"

	"github.com/darkfork/darkfork/internal/body/leaf"
	"github.com/darkfork/darkfork/internal/openapi"
)

// An operationIndex finds the operation that a stored route belongs to. A lake that was recorded
// without the document has other names for its routes: {id} for each segment that was hidden, a plain
// word where the document has a parameter, or a template from the config.
type operationIndex struct {
	byRoute  map[string]*declaredPath
	byMethod map[string][]*declaredPath // in the order in which a proxy tries them
}

// A declaredPath is one of the paths of an operation.
type declaredPath struct {
	operation int
	route     string
	segments  []declaredSegment
}

type declaredSegment struct {
	shape   string         // with {} for each placeholder
	partial *regexp.Regexp // set if it has text beside a placeholder
	isRest  bool
	hidden  bool // it is a literal that the redactor hides in a path that no route declares
}

func newOperationIndex(declared []string) operationIndex {
	x := operationIndex{map[string]*declaredPath{}, map[string][]*declaredPath{}}
	for i, text := range declared {
		words := strings.Fields(text)
		for j := 1; j < len(words); j++ {
			method := strings.ToUpper(words[0])
			p := &declaredPath{i, method + " " + words[j], declaredSegments(words[j])}
			x.byRoute[p.route], x.byMethod[method] = p, append(x.byMethod[method], p)
		}
	}
	for _, paths := range x.byMethod {
		slices.SortStableFunc(paths, func(a, b *declaredPath) int { return openapi.ComparePaths(a.route, b.route) })
	}
	return x
}

func declaredSegments(path string) (all []declaredSegment) {
	var previous leaf.Key
	for text := range strings.SplitSeq(path, "/") {
		s := declaredSegment{shape: placeholder.ReplaceAllString(text, "{}"), isRest: strings.HasSuffix(text, "...}")}
		var own leaf.Key
		switch {
		case !strings.Contains(s.shape, "{}"):
			own = leaf.ParseKey(text)
			s.hidden = !leaf.IsPlainWord(text) || text != "" && leaf.NamesSomeone(previous, own, text)
		case s.shape != "{}":
			s.partial = regexp.MustCompile("^" + strings.ReplaceAll(regexp.QuoteMeta(strings.ToValidUTF8(s.shape, "?")), `\{\}`, ".+") + "$")
		}
		all, previous = append(all, s), own.After(previous)
	}
	return all
}

// A fit says whether the requests on a stored route are those of a declared path.
type fit uint8

const (
	noFit       fit = iota
	possibleFit     // some may be: the route is wider than the path
	likelyFit       // the route is what the path would be stored as, and so would others
	sureFit
)

// find returns the path that a route's requests belong to, or nil, and others that some may belong to.
func (x operationIndex) find(route string) (found *declaredPath, possible []*declaredPath) {
	words := strings.Fields(route) // a third is the name of a GraphQL operation, or from name_by
	if len(words) < 2 {
		return nil, nil
	}
	method := strings.ToUpper(words[0])
	path, _, _ := strings.Cut(words[1], "?")

	if exact := x.byRoute[method+" "+path]; exact != nil {
		return exact, nil
	}
	segments, best := strings.Split(placeholder.ReplaceAllStringFunc(path, storedPlaceholder), "/"), noFit
	for _, p := range x.byMethod[method] {
		switch f := p.fit(segments); {
		case f == sureFit:
			return p, possible
		case f != noFit:
			possible, best = append(possible, p), max(best, f)
		}
	}
	if len(possible) == 1 && best == likelyFit {
		return possible[0], nil
	}
	return nil, possible
}

// storedPlaceholder keeps of a placeholder only whether it may be the redactor's, or takes the rest of a path.
func storedPlaceholder(p string) string {
	switch {
	case p == "{id}":
		return p
	case strings.HasSuffix(p, "...}"):
		return "{...}"
	}
	return "{}"
}

func (p *declaredPath) fit(stored []string) fit {
	f := sureFit
	for i, text := range stored {
		switch {
		case f == noFit || i == len(p.segments):
			return noFit
		case p.segments[i].isRest:
			return f
		case text == "{...}":
			return possibleFit
		}
		f = min(f, p.segments[i].fit(text))
	}
	if len(stored) < len(p.segments) {
		return noFit
	}
	return f
}

func (s *declaredSegment) fit(stored string) fit {
	switch {
	case stored == s.shape, s.shape == "{}" && stored != "":
		return sureFit
	case s.partial != nil && s.partial.MatchString(stored):
		return sureFit
	case stored == "{id}" && (s.partial != nil || s.hidden):
		return likelyFit
	case stored == "{}" && s.shape != "":
		return possibleFit
	}
	return noFit
}
