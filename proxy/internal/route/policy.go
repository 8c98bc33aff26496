// Package route decides what to do with a request: whose it is, which route it belongs to,
// whether it is a read, and whether and where it is forked. It sends nothing.
package route

import (
	"cmp"
	"fmt"
	"net/http"
	"strings"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/internal/bodybuf"
	"github.com/darkfork/darkfork/internal/graphql"
	"github.com/darkfork/darkfork/internal/hop"
	"github.com/darkfork/darkfork/internal/propagation"
	"github.com/darkfork/darkfork/internal/share"
	"github.com/darkfork/darkfork/proxy/internal/schema"
	"github.com/darkfork/darkfork/proxy/internal/translate"
)

// Options configure a Policy. They have the meaning and the defaults of proxy.Options.
type Options struct {
	Routes     []Route
	ClientFrom string
	ForkWrites bool
	Share      string
	// MaxBody bounds a body that is inflated to find a client in it. Zero means 4 MiB.
	MaxBody int
	// Schemas, unless nil, describe gRPC methods.
	Schemas *schema.Source
	// Budget, unless nil, counts such a body while it is inflated.
	Budget *bodybuf.Budget
}

// A Policy makes a Decision for each request. It never changes.
type Policy struct {
	templates   index
	client      source
	forkWrites  bool
	share       float64
	schemas     *schema.Source
	awaitSchema capture.Schema
	bodies      bodyReader
}

// NewPolicy checks o and returns its Policy.
func NewPolicy(o Options) (*Policy, error) {
	p := &Policy{forkWrites: o.ForkWrites, bodies: newBodyReader(o)}
	p.schemas, p.awaitSchema = o.Schemas, o.Schemas.Await
	var templates []*Template
	for i, r := range o.Routes {
		t, err := Compile(r)
		if err != nil {
			return nil, err
		}
		t.rank = i
		p.templates.add(t)
		templates = append(templates, t)
	}
	var err error
	p.client, err = parseClientSource(cmp.Or(o.ClientFrom, "header:"+propagation.ClientHeader), templates)
	if err != nil {
		return nil, fmt.Errorf("client_from: %w", err)
	}
	exact, err := share.Parse(cmp.Or(o.Share, "100%"))
	if err != nil {
		return nil, fmt.Errorf("share: %w", err)
	}
	p.share, _ = exact.Float64()
	return p, nil
}

// HasEarlyClient reports whether the head of a request names a client that lasts from one
// request to the next.
func (p *Policy) HasEarlyClient() bool { return p.client.kind != "body" && p.client.kind != "request" }

// A Decision is what a Policy makes of one request.
type Decision struct {
	// Request is the head that every leg gets, before the leg's own changes.
	Request capture.Request
	// Template is that of the first route that matches, as in "/clients/{client}", or "".
	Template string
	RPC      RPC // zero unless the request carries protobuf

	Read          bool // it is free of side effects
	DeclaredWrite bool // its route has read: false
	Stream        bool // it asks for a tunnel, an upgrade or a stream that the client keeps open, which have no end
	ProdOnly      bool // its route has fork: false
	Fork          bool // it may reach the test path, if its client is within the share
	// Pending says that the request's GraphQL operation decides. Until Resolve, Read is false,
	// and Fork says only that the head does not rule a fork out.
	Pending bool

	// A trusted caller sets these to overrule client_from and the share.
	KeepClient, IgnoreShare bool

	policy   *Policy
	template *Template // nil if no route matches
	params   params

	plainGet  bool               // it is GraphQL by a safe method, and its text has no mutation
	operation *graphql.Operation // nil until a Pending decision is resolved
}

// Decide looks only at the head of r.
func (p *Policy) Decide(r *http.Request) Decision {
	d := Decision{
		Request: capture.Request{Method: r.Method, URL: rawTarget(r.URL), Header: endToEnd(r)},
		Read:    isSafe(r.Method),
		Stream:  hop.AsksForStream(r.Method, r.Header),
		policy:  p,
	}
	if t, found := p.templates.find(r.Method, d.Request.URL); t != nil {
		d.template, d.params, d.Template, d.ProdOnly = t, found, t.text, !t.fork
		if t.read != nil {
			d.Read, d.DeclaredWrite = *t.read, !*t.read
		}
	}
	d.decideCall(r)
	d.Fork = !d.Stream && !d.ProdOnly && (d.Read || p.forkWrites)
	if d.isGraphQL(r) {
		d.deferToOperation(r)
	}
	return d
}

func isSafe(method string) bool {
	return method == http.MethodGet || method == http.MethodHead || method == http.MethodOptions
}

// Route returns the route as a record names it, or "" if none matches.
func (d *Decision) Route() string {
	if d.template == nil {
		return ""
	}
	return d.Request.Method + " " + d.Template
}

// Mints returns the rules of the route's mints.
func (d *Decision) Mints() []translate.Rule {
	if d.template == nil {
		return nil
	}
	return d.template.mints
}

// Client returns the real id of the request's client, or "". id is the request's own id, and
// body is nil while it is not in hand.
func (d *Decision) Client(id string, body []byte) string { return d.policy.client.read(d, id, body) }

// Name returns what the route's name_by finds, or else the name of the GraphQL operation, or "".
func (d *Decision) Name(body []byte) (name string) {
	if d.template != nil && d.template.nameBy != nil {
		name = strings.Trim(d.template.nameBy.read(d, "", body), `"`) // SOAPAction is quoted
	}
	if name == "" && d.operation != nil {
		return d.operation.Name
	}
	return name
}

// Identify sets the pair's Name, and its Client unless it has one.
func (d *Decision) Identify(pair *capture.Pair, body []byte) {
	if pair.Client == "" && !d.KeepClient {
		pair.Client = d.Client(pair.ID, body)
	}
	pair.Name = d.Name(body)
}

// InShare reports whether a pair that has been identified is within the share.
func (d *Decision) InShare(pair *capture.Pair) bool {
	return d.IgnoreShare || inShare(d.policy.share, pair.Client, pair.ID)
}

// MayBeInShare is false if the request's head shows that it is outside the share. Such a
// request is spared the whole cost of a fork.
func (d *Decision) MayBeInShare(pair *capture.Pair) bool {
	share := d.policy.share
	if share == 1 || share > 0 && d.policy.client.kind == "body" {
		return true
	}
	d.Identify(pair, nil)
	return d.InShare(pair)
}
