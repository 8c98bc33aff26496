package capture

import (
	"cmp"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/darkfork/darkfork/internal/bodybuf"
	"github.com/darkfork/darkfork/internal/hop"
	"github.com/darkfork/darkfork/internal/payload"
	"github.com/darkfork/darkfork/internal/propagation"
)

// A flight is a call under way. Its bodies may be read and closed by any
// goroutines, also after it has ended; no lock is held while they wait.
type flight struct {
	tap *Tap

	mu                sync.Mutex
	ended             bool
	call              Call
	account           bodybuf.Account
	request, response *bodyCopy // nil for no body
}

// A bodyCopy is what has passed of one body.
type bodyCopy struct {
	bodybuf.Buffer[Failure]
	left  int64 // negative if the length is not declared
	whole bool
}

// begin returns nil, and counts r, if it is not to be recorded.
func (t *Tap) begin(service string, o origin, r *http.Request) *flight {
	if o.Pair == "" || hop.AsksForStream(r.Method, r.Header) || !t.enter() {
		t.recorder.Skip()
		return nil
	}
	header := make(http.Header, len(r.Header)+1)
	for name, values := range r.Header { // a caller may spell a name in any case
		name = http.CanonicalHeaderKey(name)
		header[name] = append(header[name], values...)
	}
	header["Host"] = []string{cmp.Or(r.Host, r.URL.Host)}
	f := &flight{tap: t, account: bodybuf.Account{Budget: &t.held}, call: Call{
		Pair: o.Pair, Leg: o.Leg, Service: service, Client: o.client,
		Request: Request{Method: cmp.Or(r.Method, http.MethodGet), URL: r.URL.RequestURI(), Header: header},
	}}
	f.call.ID, f.call.Time = propagation.BeginCall()
	f.account.Charge(len(f.call.Request.URL) + payload.HeaderSize(header))
	return f
}

func (f *flight) newCopy(header http.Header, declared int64) *bodyCopy {
	return &bodyCopy{bodybuf.NewBuffer[Failure](&f.account, f.tap.recorder.MaxBody(), header, declared), declared, declared == 0}
}

// watchRequest starts the request's copy, and starts it afresh for a resend.
func (f *flight) watchRequest(body io.ReadCloser, declared int64) io.ReadCloser {
	if body == nil || body == http.NoBody {
		return body
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.ended {
		return body
	}
	f.request = f.newCopy(f.call.Request.Header, declared)
	return &watchedBody{body, f, f.request}
}

// answered notes the final status. The header must not change afterwards.
func (f *flight) answered(status int, header http.Header, declared int64) *bodyCopy {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.call.Response.Status, f.call.Response.Header = status, header
	f.response = f.newCopy(header, declared)
	if !f.ended {
		f.account.Charge(payload.HeaderSize(header))
	}
	return f.response
}

// passed adds to c, and reports whether that was the body's end. A reader that
// has the declared length need not ask for the EOF.
func (f *flight) passed(c *bodyCopy, p []byte, eof bool) (whole bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if !f.ended && !c.whole {
		c.Add(p)
		if c.left > 0 {
			c.left = max(0, c.left-int64(len(p)))
		}
		c.whole = eof || c.left == 0
	}
	return c.whole
}

// end hands the call to the Recorder. Of end and skip, only the first counts.
func (f *flight) end(failure Failure) {
	if !f.stop() {
		return
	}
	f.mu.Lock()
	c := f.call // a copy, so that the queue does not keep the flight alive
	if b := f.request; b != nil {
		c.Request.Body, c.RequestFailure, c.RequestCut = b.Data, b.Failure, !b.whole
		b.Data = nil // the caller may keep its request and answer for long
	}
	if b := f.response; b != nil {
		c.Response.Body, c.Response.Failure, c.ResponseCut = b.Data, b.Failure, !b.whole
		b.Data = nil
	}
	f.mu.Unlock()
	c.Response.Failure, c.Response.Duration = cmp.Or(failure, c.Response.Failure), time.Since(c.Time)
	f.tap.leave(&c)
}

// skip gives up a call that turned out to be a stream.
func (f *flight) skip() {
	if f.stop() {
		f.tap.leave(nil)
	}
}

func (f *flight) stop() (first bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	first, f.ended = !f.ended, true
	f.account.Close()
	return first
}

// A watchedBody copies what its reader takes, and never reads ahead.
type watchedBody struct {
	io.ReadCloser
	flight *flight
	copy   *bodyCopy
}

func (b *watchedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	b.flight.passed(b.copy, p[:n], err == io.EOF)
	return n, err
}
