package replay

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/darkfork/darkfork/proxy/internal/replayapi"
	"github.com/darkfork/darkfork/proxy/internal/route"
	"github.com/darkfork/darkfork/proxy/replay/internal/template"
)

// A request has its placeholders filled in, and can be sent any number of times.
type request struct {
	template.Filled
	id, client       string
	step             int
	info             replayapi.RequestInfo
	extracts         bool // its step extracts a value
	ownAuthorization bool // its template sets or removes Authorization, so it gets no token
}

// build returns an http.Request with no host in its URL. It has the replayapi headers,
// which tell the fork its pair, client and run.
func (q *request) build(ctx context.Context, run, token string) *http.Request {
	h := make(http.Header, len(q.Header)+6)
	info := q.info
	for name, values := range q.Header {
		h[name] = values
	}
	if token != "" {
		h["Authorization"] = []string{"Bearer " + token}
		info.Secrets = append(slices.Clip(info.Secrets), token)
	}
	h[replayapi.PairHeader] = []string{q.id}
	h[replayapi.ClientHeader] = []string{q.client}
	h[replayapi.RunHeader] = []string{run}
	h[replayapi.ReplayHeader] = []string{info.String()}

	// URL.Opaque is sent byte for byte. A target starts with exactly one slash, so it
	// cannot be read as a host.
	path, query, hasQuery := strings.Cut(q.Target, "?")
	r := http.Request{Method: q.Method, URL: &url.URL{Opaque: path, RawQuery: query, ForceQuery: hasQuery}, Host: h.Get("Host"), Header: h}
	delete(h, "Host")
	if len(q.Body) > 0 {
		r.Body, r.ContentLength = io.NopCloser(bytes.NewReader(q.Body)), int64(len(q.Body))
	}
	return r.WithContext(ctx)
}

// asServerRequest moves r's path from URL.Opaque to Path and RawPath, where a handler
// expects it.
func asServerRequest(r *http.Request) *http.Request {
	path, err := url.PathUnescape(r.URL.Opaque)
	if err != nil {
		path = r.URL.Opaque
	}
	r.URL.Path, r.URL.RawPath, r.URL.Opaque = path, r.URL.Opaque, ""
	return r
}

// decide returns what the fork would make of a request.
func (r *replay) decide(q *request) route.Decision {
	d := r.policy.Decide(asServerRequest(q.build(context.Background(), r.Run, "")))
	d.Resolve(q.Body, true)
	return d
}
