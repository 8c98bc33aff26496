package route

import (
	"errors"
	"net/http"
	"net/url"
	"strings"

	"github.com/darkfork/darkfork/internal/graphql"
	"github.com/darkfork/darkfork/internal/hop"
)

var errBodyLost = errors.New("its body is over max_body, or did not arrive whole")

// isGraphQL reports whether r asks for a GraphQL operation. With no parameters at all it is a
// preflight or asks for a page, such as GraphiQL, unless its route says that it is GraphQL: its
// path may then name a persisted query.
func (d *Decision) isGraphQL(r *http.Request) bool {
	hasParameters := r.ContentLength != 0 || r.URL.RawQuery != ""
	if d.template != nil && d.template.graphQL != nil {
		return *d.template.graphQL && (hasParameters || r.Method != http.MethodOptions)
	}
	return hasParameters && graphql.IsEndpoint(r.URL.Path)
}

// deferToOperation makes d Pending.
func (d *Decision) deferToOperation(r *http.Request) {
	// Some clients, such as urql, accept an event stream beside JSON on every request.
	if strings.Contains(r.Header.Get("Accept"), "json") {
		d.Stream = r.Method == http.MethodConnect || hop.Upgrade(r.Header) != ""
	}
	query, err := url.QueryUnescape(r.URL.RawQuery)
	d.plainGet = d.Read && isSafe(r.Method) && r.ContentLength == 0 && err == nil && !strings.Contains(query, "mutation")
	d.Pending, d.Read = true, false
	d.Fork = !d.Stream && !d.ProdOnly && (!d.DeclaredWrite || d.policy.forkWrites)
}

// Resolve completes a Pending decision, and does nothing to any other. whole says that body is
// all of the request's body. If so, it parses the request, and may wait for its turn.
func (d *Decision) Resolve(body []byte, whole bool) {
	if !d.Pending {
		return
	}
	op := graphql.Operation{Kind: graphql.Unclear, Problem: errBodyLost}
	if whole {
		op = graphql.Parse(d.policy.bodies.budget, d.Request.URL, d.Request.Header, body, d.policy.bodies.maxBody)
	}
	switch {
	case op.Kind > graphql.Persisted:
	case d.template != nil && d.template.read != nil:
		d.Read = *d.template.read
	default:
		// PUT or DELETE is most likely for a resource that happens to be called graphql.
		d.Read = op.Kind == graphql.Query && (d.Request.Method == http.MethodPost || isSafe(d.Request.Method))
	}
	d.Pending, d.operation, d.Stream = false, &op, d.Stream || op.Subscribes
	d.Fork = d.Fork && !d.Stream && (d.Read || d.policy.forkWrites)
}

// MayResend reports whether production may get the request again after a broken connection.
func (d *Decision) MayResend() bool { return d.Read || d.plainGet }

// Is reports whether the request was resolved to a GraphQL operation of that kind.
func (d *Decision) Is(kind graphql.Kind) bool { return d.operation != nil && d.operation.Kind == kind }

// ReadHint says, of a write, how to make it a read or why it cannot be one. It quotes nothing of
// the request.
func (d *Decision) ReadHint() string {
	switch op := d.operation; {
	case op == nil || op.Kind == graphql.Query:
		return "if it changes nothing, give its route read: true"
	case op.Kind == graphql.Persisted:
		return "it may be a persisted GraphQL query: give its route read: true if none of those is a mutation, or graphql: false if it is not GraphQL"
	case op.Kind == graphql.Unclear:
		return "it may be a GraphQL mutation, since " + op.Problem.Error()
	}
	return "it is a GraphQL mutation"
}
