package replay

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/darkfork/darkfork/proxy"
	"github.com/darkfork/darkfork/proxy/internal/via"
	"github.com/darkfork/darkfork/proxy/replay/internal/template"
)

// A request is filled in, and can be sent any number of times.
type request struct {
	template.Filled
	id, client    string
	step          int
	note          via.Note
	authenticated bool // its template sets or removes Authorization, so it gets no token
}

// build returns the request with no host, and with what the fork must know of it.
func (q *request) build(ctx context.Context, run, token string) *http.Request {
	h, note := make(http.Header, len(q.Header)+6), q.note
	for name, values := range q.Header {
		h[name] = values
	}
	if token != "" {
		h["Authorization"], note.Secrets = []string{"Bearer " + token}, append(slices.Clip(note.Secrets), token)
	}
	h[via.Pair], h[via.Client], h[via.Run], h[via.Replay] = []string{q.id}, []string{q.client}, []string{run}, []string{note.String()}

	// Opaque goes out byte for byte. A target starts with one slash, so it names no host.
	path, query, asks := strings.Cut(q.Target, "?")
	r := http.Request{Method: q.Method, URL: &url.URL{Opaque: path, RawQuery: query, ForceQuery: asks}, Host: h.Get("Host"), Header: h}
	delete(h, "Host")
	if len(q.Body) > 0 {
		r.Body, r.ContentLength = io.NopCloser(bytes.NewReader(q.Body)), int64(len(q.Body))
	}
	return r.WithContext(ctx)
}

// forFork spells r's path as a server would hand it over.
func forFork(r *http.Request) *http.Request {
	path, err := url.PathUnescape(r.URL.Opaque)
	if err != nil {
		path = r.URL.Opaque
	}
	r.URL.Path, r.URL.RawPath, r.URL.Opaque = path, r.URL.Opaque, ""
	return r
}

// look says what the fork would make of a request.
func (r *replay) look(q *request) proxy.Inspection {
	plain := *q
	plain.note = via.Note{}
	return r.inspect(forFork(plain.build(context.Background(), r.Run, "")), q.Body)
}
