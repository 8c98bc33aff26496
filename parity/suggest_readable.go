package parity

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/darkfork/darkfork/internal/payload"
	"github.com/darkfork/darkfork/internal/phrase"
	"github.com/darkfork/darkfork/parity/internal/score"
)

const (
	maxReadableFields = 20
	minSharingClients = 20
	// One or two values may be a test account's and a placeholder, under many clients' ids.
	minSharedValues = 3
)

// A ReadableOffer proposes entries for redact.readable. It is never applied.
type ReadableOffer struct {
	Config string `json:"config"` // one line of YAML that has all of Fields
	// Fields holds up to 20: those that fail the most clients, and then those of the most clients.
	Fields []ReadableField `json:"fields"`
}

// A ReadableField is a hidden field that holds few distinct values, each of many clients.
type ReadableField struct {
	Path     string `json:"path"`
	Evidence string `json:"evidence"` // a sentence, with no full stop
	Values   int    `json:"values"`
	Clients  int    `json:"clients"` // counted up to 1,000
	Failing  int    `json:"failing"` // clients that fail on the field now
}

// A sharedField gathers the routes on which a path's values are shared.
type sharedField struct {
	values  map[uint64]bool
	clients map[uint32]bool
	routes  []string
}

// isShared reports whether a field has many clients, and no value that only a few of them have.
func isShared(f *score.HiddenField) bool {
	for _, clients := range f.Values {
		if len(clients) < score.SharedBy {
			return false
		}
	}
	return len(f.Values) >= minSharedValues && len(f.Clients) >= minSharingClients
}

// suggestReadable sets the result's Readable. calls is the Census of the lake's calls, whose bodies
// an entry would open too.
func suggestReadable(result *Result, r run, calls *score.Census, causes []*cause) {
	if r.Census.Full || calls.Full {
		result.Warnings = append(result.Warnings, fmt.Sprintf(
			"no field is suggested as readable, since the routes have over %s: declare the routes that have ids in their paths", phrase.Count(score.MaxCensusFields, "hidden field")))
		return
	}
	shared := sharedFields(&r.Census)
	failing := failingByEntry(causes)
	var candidates []ReadableField
	for path, s := range shared {
		candidates = append(candidates, s.describe(path, len(failing[path])))
	}
	slices.SortFunc(candidates, func(a, b ReadableField) int {
		return cmp.Or(b.Failing-a.Failing, b.Clients-a.Clients, strings.Compare(a.Path, b.Path))
	})

	all := fieldsByPath(&r.Census, calls)
	var fields []ReadableField
	var quoted []string
	for _, c := range candidates {
		if len(fields) < maxReadableFields && shared[c.Path].isAllThatOpens(c.Path, all) {
			fields, quoted = append(fields, c), append(quoted, strconv.Quote(c.Path))
		}
	}
	if len(fields) > 0 {
		result.Readable = &ReadableOffer{"redact: {readable: [" + strings.Join(quoted, ", ") + "]}", fields}
	}
}

func sharedFields(census *score.Census) map[string]*sharedField {
	shared := map[string]*sharedField{}
	for key, f := range census.Fields {
		if key.Request || !isShared(f) || !mayOffer(key.Path) || !namesAThing(key.Path) {
			continue
		}
		s := cmp.Or(shared[key.Path], &sharedField{values: map[uint64]bool{}, clients: map[uint32]bool{}})
		for value := range f.Values {
			s.values[value] = true
		}
		for _, client := range f.Clients {
			s.clients[client] = true
		}
		s.routes = append(s.routes, key.Route)
		shared[key.Path] = s
	}
	return shared
}

func (s *sharedField) describe(path string, failing int) ReadableField {
	clients := min(len(s.clients), score.MaxCensusClients)
	over, on := phrase.Count(clients, "client"), payload.Truncate(slices.Min(s.routes), maxName)
	if clients == score.MaxCensusClients {
		over += " or more"
	}
	if len(s.routes) > 1 {
		on += " and " + phrase.Count(len(s.routes)-1, "other route")
	}
	evidence := fmt.Sprintf("%s over %s on %s, and each value is shared by %d clients or more", phrase.Count(len(s.values), "distinct value"), over, on, score.SharedBy)
	return ReadableField{path, evidence, len(s.values), clients, failing}
}

// failingByEntry returns the clients that fail on each field that an entry would open.
func failingByEntry(causes []*cause) map[string]map[string]bool {
	failing := map[string]map[string]bool{}
	for _, c := range causes {
		i := slices.IndexFunc(c.clients, func(a affectedClient) bool { return a.Example != nil && a.Example.Readable != "" })
		if i < 0 {
			continue
		}
		entry := c.clients[i].Example.Readable
		if failing[entry] == nil {
			failing[entry] = map[string]bool{}
		}
		for _, a := range c.clients {
			failing[entry][a.client] = true
		}
	}
	return failing
}

// A pathFields is a path's field on each route, in requests and in answers.
type pathFields struct {
	steps  []payload.Step
	fields []*score.HiddenField
}

func fieldsByPath(all ...*score.Census) []pathFields {
	byPath := map[string]pathFields{}
	for _, census := range all {
		for key, f := range census.Fields {
			p, known := byPath[key.Path]
			if !known {
				path, _ := payload.ParsePath(key.Path) // the census wrote it
				p.steps = path.Steps()
			}
			p.fields = append(p.fields, f)
			byPath[key.Path] = p
		}
	}
	return slices.Collect(maps.Values(byPath))
}

// isAllThatOpens reports whether the entry would open nothing but s's values, anywhere.
func (s *sharedField) isAllThatOpens(entry string, all []pathFields) bool {
	path, _ := payload.ParsePath(entry) // mayOffer has checked it
	for _, p := range all {
		// In a table or in JSON lines, an entry may leave out the row.
		if !covers(path, p.steps) && (len(p.steps) == 0 || !p.steps[0].Wildcard || !covers(path, p.steps[1:])) {
			continue
		}
		for _, f := range p.fields {
			if f.Unsafe || !s.hasAll(f) {
				return false
			}
		}
	}
	return true
}

func (s *sharedField) hasAll(f *score.HiddenField) bool {
	for value := range f.Values {
		if !s.values[value] {
			return false
		}
	}
	return true
}

func covers(path payload.Path, steps []payload.Step) bool {
	at := payload.Root
	for _, s := range steps {
		if s.Wildcard {
			at = path.Index(at, 0)
		} else {
			at = path.Key(at, s.Name)
		}
	}
	return path.Covers(at)
}
