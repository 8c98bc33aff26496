package proxy

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/oklog/ulid/v2"
	"go.opentelemetry.io/otel/trace"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/internal/bodybuf"
	"github.com/darkfork/darkfork/internal/hop"
	"github.com/darkfork/darkfork/proxy/internal/fork"
	"github.com/darkfork/darkfork/proxy/internal/relay"
)

// ErrNotForked is Fork's error for a request that may not reach the test path.
// It was sent nowhere.
var ErrNotForked = errors.New("not forked: the request is a stream, its route or reads_only forbids it, or the proxy is closed")

// Fork sends r down every leg as ServeHTTP would, for a caller that drives the
// traffic itself. It waits for room where ServeHTTP would shed, waits for all
// legs, and returns the pair, unredacted and unrecorded.
//
// r's context bounds the wait and production's leg. Only the path and query of
// its URL count. It may name its pair, client and run without the admin token,
// and Share does not apply. Its bytes count towards MaxHeld but are never
// refused: the caller bounds them by how many calls it makes at once.
func (p *Proxy) Fork(r *http.Request) (*capture.Pair, error) {
	// Without the server's mark in the context, a cut answer is not a panic.
	ctx, cancel := context.WithCancel(context.WithValue(r.Context(), http.ServerContextKey, nil))
	defer cancel()
	r = r.WithContext(ctx)
	body, err := readBody(r)
	if err != nil {
		return nil, err
	}

	c := p.config.Load()
	c.server.Policy.AwaitSchema(r)
	d := c.server.Policy.Decide(r)
	d.Resolve(body, true)
	pair, prodOnly := trust(r.Header, &d)
	if c.fork == nil || d.Stream || !d.Fork && !prodOnly {
		return nil, ErrNotForked
	}
	if pair.ID == "" {
		pair.ID = ulid.Make().String()
	}
	pair.Request.Body, d.IgnoreShare = body, true
	request, w := c.server.NewRequest(r, d, trace.SpanKindInternal), discardWriter{http.Header{}, cancel}
	if prodOnly {
		return askProd(c, w, request, pair), nil
	}

	result := make(pairChan, 1)
	if err := c.fork.Serve(w, request, pair, fork.Wait{}, result); err != nil {
		request.Observed.End(0, capture.Canceled, "")
		if errors.Is(err, fork.ErrClosed) {
			err = ErrNotForked
		}
		return nil, err
	}
	if forked := <-result; forked != nil {
		return forked, nil
	}
	// Production answered with an event stream, which has no end to wait for.
	pair.Time, pair.Route, pair.Request = request.Observed.Start, d.Route(), d.Request
	pair.Prod.Failure, pair.Test.Failure = capture.Broken, capture.Canceled
	d.Identify(&pair, body)
	return &pair, nil
}

// readBody returns r's body, and leaves a copy in its place.
func readBody(r *http.Request) ([]byte, error) {
	if r.Body == nil {
		return nil, nil
	}
	body, err := io.ReadAll(r.Body)
	err = errors.Join(err, r.Body.Close())
	r.Body, r.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	return body, err
}

// askProd returns a pair that has only production's leg.
func askProd(c *config, w http.ResponseWriter, r *relay.Request, pair capture.Pair) *capture.Pair {
	account := bodybuf.Account{Budget: bodybuf.NewBudget(0), Overdraw: true}
	prod := relay.Relay{Request: r, To: c.prod, Account: &account}
	prod.Serve(w)
	account.Close()
	pair.Time, pair.Route, pair.Request = r.Observed.Start, r.Route(), r.Request
	pair.Prod = prod.Answer(prod.Failure())
	pair.Prod.Duration = time.Since(pair.Time)
	return &pair
}

// A pairChan is a fork.Consumer that passes on its one pair, or nil if there is none.
type pairChan chan *capture.Pair

func (pairChan) Expect(*capture.Pair) func() { return func() {} }
func (c pairChan) Record(pair *capture.Pair) { c <- pair }
func (c pairChan) Skip()                     { c <- nil }

// A discardWriter is a ResponseWriter that discards the response. It hangs up on an event stream.
type discardWriter struct {
	header http.Header
	hangUp func()
}

func (w discardWriter) Header() http.Header       { return w.header }
func (discardWriter) Write(b []byte) (int, error) { return len(b), nil }

func (w discardWriter) WriteHeader(int) {
	if hop.IsEventStream(w.header) {
		w.hangUp()
	}
}
