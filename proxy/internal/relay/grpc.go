package relay

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"strconv"
	"time"

	"golang.org/x/net/http2"

	"github.com/darkfork/darkfork/internal/body/rpc"
	"github.com/darkfork/darkfork/internal/grpcstatus"
)

// A gRPC client decides by the code whether to call again. So when the upstream fails, the client
// is sent the code that it would have made of that failure itself.

var timeoutUnits = map[byte]time.Duration{
	'H': time.Hour, 'M': time.Minute, 'S': time.Second, 'm': time.Millisecond, 'u': time.Microsecond, 'n': time.Nanosecond,
}

// isPastDeadline reports whether r is a gRPC call whose grpc-timeout has run out. The upstream's
// clock started later, so this is true by the time that it gives up.
func (r *Request) isPastDeadline() bool {
	timeout := r.Request.Header.Get("Grpc-Timeout")
	if r.RPC.Protocol != rpc.GRPC || timeout == "" {
		return false
	}
	last := len(timeout) - 1
	count, err := strconv.ParseUint(timeout[:last], 10, 32)
	unit, known := timeoutUnits[timeout[last]]
	return err == nil && known && time.Since(r.Observed.Start)/unit >= time.Duration(count)
}

// grpcCode returns the code for the error that ended the leg, as gRPC's PROTOCOL-HTTP2 maps them.
func (r *Relay) grpcCode() int {
	var reset http2.StreamError
	switch {
	case r.answer.late:
		return grpcstatus.DeadlineExceeded
	case !errors.As(r.answer.err, &reset) || reset.Code == http2.ErrCodeRefusedStream:
		return grpcstatus.Unavailable
	case reset.Code == http2.ErrCodeCancel:
		return grpcstatus.Canceled
	case reset.Code == http2.ErrCodeEnhanceYourCalm:
		return grpcstatus.ResourceExhausted
	case reset.Code == http2.ErrCodeInadequateSecurity:
		return grpcstatus.PermissionDenied
	}
	return grpcstatus.Internal
}

func (r *Relay) grpcStatus() http.Header {
	message := "the service broke off the call"
	if r.answer.late {
		message = "deadline exceeded"
	}
	return http.Header{"Grpc-Status": {strconv.Itoa(r.grpcCode())}, "Grpc-Message": {message}}
}

// catchCut keeps ReverseProxy from resetting the client's stream if the answer is cut, since that
// always means INTERNAL. endCutCall sends the status instead.
func (r *Relay) catchCut(res *http.Response) error {
	if res.StatusCode == http.StatusOK && res.ContentLength < 0 && r.Request.in.ProtoMajor == 2 {
		res.Body = &grpcAnswer{ReadCloser: res.Body, relay: r}
	}
	return nil
}

// A grpcAnswer ends cleanly if it is cut. A client that has part of a message ignores the status,
// so a message that fits in one read is passed on only once it is whole.
type grpcAnswer struct {
	io.ReadCloser
	relay  *Relay
	frames rpc.FrameSplitter
	held   []byte // the start of such a message
}

func (a *grpcAnswer) Read(p []byte) (int, error) {
	held := copy(p, a.held)
	n, err := a.ReadCloser.Read(p[held:])
	read := p[:held+n]
	if err == io.EOF {
		return len(read), err
	}
	n = a.frames.Split(read, len(p))
	a.held = bytes.Clone(read[n:])
	if r := a.relay; r.answer.err != nil && r.Request.Context().Err() == nil {
		r.grpcError, err = r.grpcStatus(), io.EOF
	}
	return n, err
}

func (r *Relay) endCutCall() {
	if !r.Answered() {
		return
	}
	for name, values := range r.grpcError {
		r.w.Header()[http.TrailerPrefix+name] = values
	}
}
