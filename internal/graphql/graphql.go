// Package graphql finds the operation that an HTTP request asks a GraphQL server to run.
//
// Servers disagree on how to read an odd request. So a request is a Query only if it has one
// reading, and anything else is Unclear.
package graphql

import (
	"cmp"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/darkfork/darkfork/internal/alloc"
	"github.com/darkfork/darkfork/internal/bodybuf"
	"github.com/darkfork/darkfork/internal/inflate"
)

// A Kind says what an operation may do. A later one is less safe, and a batch has the last of its
// operations' kinds.
type Kind int

// The kinds.
const (
	Query     Kind = iota // also a subscription
	Persisted             // the server may run a document that it has stored
	Unclear
	Mutation
)

// An Operation is what one request asks for.
type Operation struct {
	Kind Kind
	// Name holds no argument and no alias, but the client chose it, so it needs redaction. It
	// is empty if the request gives none.
	Name       string
	Subscribes bool
	// Problem says why it is Unclear. It quotes nothing of the request.
	Problem error
}

const (
	maxBatch   = 100
	maxText    = 256 << 10 // of all a request's documents together
	maxNameLen = 128
)

var (
	errEncoding    = errors.New("its body cannot be decompressed, or is over max_body")
	errURLAndBody  = errors.New("it has a document in its URL, and a body too")
	errTooMuchText = errors.New("its documents are over 256 KiB")
)

// turns bounds the requests that are parsed at once, on any number of cores. Each can take the
// parser's memory and three times maxBody.
var turns = make(chan struct{}, 2)

// IsEndpoint reports whether a decoded path ends in /graphql, in any spelling that a router may
// take for that.
func IsEndpoint(path string) bool {
	path = strings.TrimRight(path, "/")
	last, _, _ := strings.Cut(path[strings.LastIndexByte(path, '/')+1:], ";")
	return strings.EqualFold(last, "graphql")
}

// Parse returns the operation of a request. target is its path and query, and body is as it was
// sent. maxBody bounds the body once it is decompressed. It may wait for other calls to end.
func Parse(budget *bodybuf.Budget, target string, header http.Header, body []byte, maxBody int) (op Operation) {
	turns <- struct{}{}
	defer func() { <-turns }()
	budget.Do(bodybuf.Urgent, func(m alloc.Meter) { op = parseMetered(m, target, header, body, maxBody) })
	return op
}

func parseMetered(m alloc.Meter, target string, header http.Header, body []byte, maxBody int) Operation {
	_, query, _ := strings.Cut(target, "?")
	inURL, err := parseQueryString(query)
	if err != nil {
		return unclear(err)
	}
	inBody := envelope{requests: []request{inURL}}
	if len(body) > 0 {
		if inURL.text != "" {
			return unclear(errURLAndBody)
		}
		plain, err := inflate.Metered(m, header, body, maxBody)
		if err != nil {
			return unclear(errEncoding)
		}
		m.Add(2 * len(plain)) // its copy as a string, and the values that are unescaped from that
		inBody, err = parseBody(header, string(plain))
		if err != nil {
			return unclear(err)
		}
	}

	var all Operation
	var names []string
	text := 0
	for _, r := range inBody.requests {
		text += len(r.text)
		if text > maxText {
			return unclear(errTooMuchText)
		}
		op := r.operation(inURL)
		all.Kind, all.Subscribes, all.Problem = max(all.Kind, op.Kind), all.Subscribes || op.Subscribes, cmp.Or(all.Problem, op.Problem)
		names = append(names, op.Name)
	}
	if inBody.batch {
		all.Name = joinNames("batch/", names, "/")
	} else if len(names[0]) <= maxNameLen {
		all.Name = strings.Clone(names[0]) // or it would keep the whole body alive
	}
	return all
}

func unclear(problem error) Operation { return Operation{Kind: Unclear, Problem: problem} }

// joinNames gives the same name whatever the order of names, and however often each occurs. It
// leaves out whole names to fit maxNameLen, since the redactor may not know a cut one.
func joinNames(prefix string, names []string, separator string) string {
	const more = "..."
	slices.Sort(names)
	var kept []string
	room := maxNameLen - len(prefix) - len(more)
	for _, name := range slices.Compact(names) {
		if name == "" {
			continue
		}
		room -= len(name) + len(separator)
		if room < 0 {
			kept = append(kept, more)
			break
		}
		kept = append(kept, name)
	}
	return prefix + strings.Join(kept, separator)
}
