package proxy

import (
	"net/http"

	"github.com/darkfork/darkfork/proxy/internal/route"
)

// An Inspection is what a Proxy would make of a request.
type Inspection struct {
	Client string // the real id, or empty if the request has none
	Read   bool   // it is free of side effects
	Forked bool   // it may reach the test path
}

// Inspector returns a function that inspects a request with the given body, by
// o's Routes, ClientFrom and ForkWrites. It sends nothing, and needs no other option.
func Inspector(o Options) (func(r *http.Request, body []byte) Inspection, error) {
	policy, err := route.NewPolicy(route.Options{Routes: o.Routes, ClientFrom: o.ClientFrom, ForkWrites: o.ForkWrites})
	return func(r *http.Request, body []byte) Inspection {
		d := policy.Decide(r)
		pair := trust(r.Header, &d)
		return Inspection{Client: d.Client(pair.ID, body), Read: d.Read, Forked: d.Fork}
	}, err
}
