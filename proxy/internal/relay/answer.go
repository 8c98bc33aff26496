package relay

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptrace"
	"net/textproto"
	"strings"

	"github.com/darkfork/darkfork/internal/bodybuf"
	"github.com/darkfork/darkfork/internal/hop"
	"github.com/darkfork/darkfork/internal/payload"
	"github.com/darkfork/darkfork/proxy/internal/http1"
)

// An answer is what is known of the upstream's answer so far.
type answer struct {
	status   int
	header   http.Header     // nil unless it is copied
	copy     *bodybuf.Buffer // likewise
	body     io.ReadCloser
	response *http.Response // its Trailer is filled in at the EOF
	left     int64          // the bytes still to come; negative if the length is not declared
	whole    bool
	err      error
	late     bool // err came after the deadline of a gRPC call
}

// A transport is a Relay as the http.RoundTripper of its ReverseProxy.
type transport Relay

func (t *transport) RoundTrip(out *http.Request) (*http.Response, error) {
	r := (*Relay)(t)
	r.filterInterim(httptrace.ContextClientTrace(out.Context()))
	res, err := r.attempt.RoundTrip(out)
	if err != nil {
		return nil, r.fail(err)
	}
	if res.StatusCode != http.StatusSwitchingProtocols {
		r.startAnswer(res)
		return res, nil
	}
	if asked := r.Request.upgrade; asked == "" || !strings.EqualFold(hop.Upgrade(res.Header), asked) {
		_ = res.Body.Close() // the error below says more
		return nil, r.fail(errors.New("switched protocols unasked"))
	}
	// What follows is not HTTP, and may last for days.
	r.answer.status, r.sentStatus, r.answer.whole = res.StatusCode, res.StatusCode, true
	r.startStream()
	r.endObservations()
	return res, nil
}

// filterInterim keeps ReverseProxy from passing on the 1xx answers that the client must not get.
func (r *Relay) filterInterim(trace *httptrace.ClientTrace) {
	upload, takesInterim := r.Request.upload, r.Request.in.ProtoAtLeast(1, 1)
	if upload == nil && takesInterim {
		return
	}
	pass := trace.Got1xxResponse
	trace.Got1xxResponse = func(code int, header textproto.MIMEHeader) error {
		switch {
		case code == http.StatusContinue && upload != nil:
			upload.wake() // the server says 100 Continue by itself when the body is first read
		case takesInterim: // an HTTP/1.0 client, such as nginx, would take it for the final answer
			return pass(code, header)
		}
		return nil
	}
}

func (r *Relay) startAnswer(res *http.Response) {
	a := &r.answer
	a.response, a.status, r.sentStatus = res, res.StatusCode, res.StatusCode
	if _, set := r.w.Header()["Content-Type"]; !set {
		r.w.Header()["Content-Type"] = nil // or the server would guess one
	}
	r.decideOnConnection()
	if r.Request.upload != nil {
		r.Request.upload.forget()
	}
	// gRPC sends an error as headers that end the stream, which a flush would split in two.
	if http1.BodyBuffered(res) || res.ContentLength == 0 {
		r.proxy.FlushInterval = 0 // there is nothing to wait for, so no timer is needed
	}
	if !r.Request.IsEmpty(res) {
		a.left = res.ContentLength
	}
	a.whole = a.left == 0
	switch {
	case hop.IsEventStream(res.Header):
		r.startStream()
	case r.Account != nil:
		r.Account.Charge(payload.HeaderSize(res.Header))
		a.header, a.copy = res.Header, r.Request.NewBuffer(r.Account, res.Header, a.left)
		if r.OnAnswer != nil {
			r.OnAnswer.ProdAnswers(res.StatusCode, res.Header)
		}
	}
	if res.Body != http.NoBody {
		a.body, res.Body = res.Body, (*answerBody)(r)
	}
}

func (r *Relay) startStream() {
	r.Pair = ""
	if r.OnStream != nil {
		r.OnStream()
	}
}

// decideOnConnection ends the client's connection after this answer if the
// proxy is stopping, or if the request is still arriving. Otherwise the HTTP/1
// server would hold the answer back while it takes the rest from under the
// transport, and might read what is left as the next request.
func (r *Relay) decideOnConnection() {
	req := r.Request
	// Over HTTP/2, only a copy of the body has reason to wait for its end.
	isHTTP1 := req.in.ProtoMajor == 1
	overtook := req.upload != nil && (isHTTP1 || req.upload.copy != nil) && !req.upload.await()
	if overtook && req.upload.onOpen != nil {
		req.upload.onOpen()
	}
	early := overtook && isHTTP1
	if early {
		linger(req.Context())
	}
	if early || req.server.Draining.Load() {
		r.w.Header().Set("Connection", "close")
	}
}

// An answerBody is a Relay as the body of its answer.
type answerBody Relay

func (b *answerBody) Read(p []byte) (int, error) {
	a := &b.answer
	n, err := a.body.Read(p)
	if a.copy != nil {
		a.copy.Add(p[:n])
	}
	if a.left > 0 {
		a.left -= int64(n)
	}
	// A client may hang up as soon as it has the declared length, before the EOF.
	if err == io.EOF || a.left == 0 { //nolint:errorlint // only io.EOF itself is a clean end
		a.whole = true
	} else if err != nil {
		err = (*Relay)(b).fail(err)
	}
	return n, err
}

func (b *answerBody) Close() error { return b.answer.body.Close() }
