package capture

import (
	"cmp"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/darkfork/darkfork/internal/bodybuf"
	"github.com/darkfork/darkfork/internal/graphql"
	"github.com/darkfork/darkfork/internal/hop"
	"github.com/darkfork/darkfork/internal/payload"
	"github.com/darkfork/darkfork/internal/propagation"
)

// An activeCall is a call in progress. Any goroutine may read or close its bodies, even after
// it has ended. No lock is held during a read.
type activeCall struct {
	tap *Tap

	mu                sync.Mutex
	ended             bool
	call              Call
	account           bodybuf.Account
	request, response *bodyCopy // nil for no body
}

// A bodyCopy holds the bytes of one body that have been read or written so far.
type bodyCopy struct {
	*bodybuf.Buffer
	remaining int64 // bytes still expected; negative if the length is not declared
	complete  bool
}

// take empties c, since the caller may hold on to its request and response for a long time.
func (c *bodyCopy) take() (body []byte, failure Failure, cut bool) {
	body, why := c.Take()
	return body, Failure(why), !c.complete
}

// startRequest starts to record r. If r is not to be recorded, it counts r and returns nil.
func (t *Tap) startRequest(service string, o origin, r *http.Request) *activeCall {
	if o.Pair == "" || hop.AsksForStream(r.Method, r.Header) {
		t.recorder.Skip()
		return nil
	}
	header := make(http.Header, len(r.Header)+1)
	for name, values := range r.Header { // a caller may spell a name in any case
		name = http.CanonicalHeaderKey(name)
		header[name] = append(header[name], values...)
	}
	header["Host"] = []string{cmp.Or(r.Host, r.URL.Host)}
	c := Call{
		Pair: o.Pair, Leg: o.Leg, Service: service, Client: o.client,
		Request: Request{Method: cmp.Or(r.Method, http.MethodGet), URL: r.URL.RequestURI(), Header: header},
	}
	if graphql.IsEndpoint(r.URL.Path) {
		c.Prepare = func(c *Call) {
			c.Name = graphql.Parse(t.recorder.budget, c.Request.URL, c.Request.Header, c.Request.Body, t.recorder.MaxBody()).Name
		}
	}
	return t.startCall(c)
}

// startCall starts to record c. If the Tap is closing, it counts c and returns nil.
func (t *Tap) startCall(c Call) *activeCall {
	if !t.addCall() {
		t.recorder.Skip()
		if c.Ended != nil {
			c.Ended(nil)
		}
		return nil
	}
	ac := &activeCall{tap: t, account: bodybuf.Account{Budget: t.recorder.budget}, call: c}
	ac.call.ID, ac.call.Time = propagation.BeginCall()
	ac.account.Charge(len(c.Request.URL) + payload.HeaderSize(c.Request.Header))
	ac.account.StartWaiting() // nothing here bounds how long the caller and the dependency take
	return ac
}

func (ac *activeCall) newCopy(header http.Header, declared int64) *bodyCopy {
	return &bodyCopy{ac.account.NewBuffer(ac.tap.recorder.MaxBody(), header, declared), declared, declared == 0}
}

// teeRequest returns a body that copies the request as it is read. Calling it again, for a
// retry, discards the earlier copy.
func (ac *activeCall) teeRequest(body io.ReadCloser, declared int64) io.ReadCloser {
	if body == nil || body == http.NoBody {
		return body
	}
	ac.mu.Lock()
	defer ac.mu.Unlock()
	if ac.ended {
		return body
	}
	ac.request = ac.newCopy(ac.call.Request.Header, declared)
	return &teeBody{body, ac, ac.request}
}

// startResponse records the final status and header, and returns the copy for the response's
// body. The header must not change afterwards.
func (ac *activeCall) startResponse(status int, header http.Header, declared int64) *bodyCopy {
	ac.mu.Lock()
	defer ac.mu.Unlock()
	ac.call.Response.Status, ac.call.Response.Header = status, header
	ac.response = ac.newCopy(header, declared)
	ac.account.Charge(payload.HeaderSize(header))
	return ac.response
}

// copyChunk appends p to c, and reports whether the body is complete: at EOF, or at its
// declared length, since a reader may stop there without reading the EOF.
func (ac *activeCall) copyChunk(c *bodyCopy, p []byte, eof bool) (complete bool) {
	ac.mu.Lock()
	defer ac.mu.Unlock()
	if !ac.ended && !c.complete {
		c.Add(p)
		if c.remaining > 0 {
			c.remaining = max(0, c.remaining-int64(len(p)))
		}
		c.complete = eof || c.remaining == 0
	}
	return c.complete
}

// setTrailer records the response's trailers, which must not change afterwards.
func (ac *activeCall) setTrailer(trailer http.Header) {
	ac.mu.Lock()
	defer ac.mu.Unlock()
	ac.call.Response.Trailer = trailer
}

// end passes the call to the Recorder. Only the first call of end or skip has any effect.
func (ac *activeCall) end(failure Failure) {
	if !ac.markEnded() {
		return
	}
	ac.mu.Lock()
	c := ac.call // a copy, so that the queue does not keep the activeCall in memory
	if b := ac.request; b != nil {
		c.Request.Body, c.RequestFailure, c.RequestCut = b.take()
	}
	if b := ac.response; b != nil {
		c.Response.Body, c.Response.Failure, c.ResponseCut = b.take()
	}
	ac.mu.Unlock()
	c.Response.Failure = cmp.Or(failure, c.Response.Failure)
	c.Response.Duration = time.Since(c.Time)
	if c.Ended != nil {
		c.Ended(&c)
	}
	c.Ended = nil // or the queue would keep what it refers to
	ac.tap.finishCall(&c)
}

// skip stops recording a call that turned out to be a stream.
func (ac *activeCall) skip() {
	if !ac.markEnded() {
		return
	}
	if ac.call.Ended != nil {
		ac.call.Ended(nil)
	}
	ac.tap.finishCall(nil)
}

func (ac *activeCall) markEnded() (first bool) {
	ac.mu.Lock()
	defer ac.mu.Unlock()
	first = !ac.ended
	ac.ended = true
	ac.account.Close()
	return first
}

// A teeBody copies what is read from it, and never reads ahead.
type teeBody struct {
	io.ReadCloser
	active *activeCall
	copy   *bodyCopy
}

func (b *teeBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	b.active.copyChunk(b.copy, p[:n], err == io.EOF)
	return n, err
}
