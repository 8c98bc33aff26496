package relay

import (
	"bytes"
	"context"
	"errors"
	"io"
	"maps"
	"net/http"
	"sync"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/darkfork/darkfork/internal/body/rpc"
	"github.com/darkfork/darkfork/internal/bodybuf"
	"github.com/darkfork/darkfork/internal/propagation"
)

// uploadGrace is how long an answer that overtakes its request's last bytes
// waits for them. Those of a small request are in the socket already.
const uploadGrace = 20 * time.Millisecond

// continueTimeout is how long production may take to say 100 Continue before the
// client is asked for the body anyway.
const continueTimeout = time.Second

// maxRewind is how much of a body is kept while it goes out over HTTP/2, where a
// service may turn a request away and expect it again on another connection.
const maxRewind = 1 << 20

var (
	errUploadStopped = errors.New("production has answered")
	errUploadSpent   = errors.New("the body has streamed past")
)

// An upload is a request's body as it streams to production. The transport reads
// it in a goroutine of its own, which can outlast production's answer.
type upload struct {
	body    io.Reader
	open    *openBody     // body, if the client may keep it open
	length  int64         // -1 if it is not declared
	trailer http.Header   // filled in by the last read
	passed  chan struct{} // closed after the last byte

	// oneMessage says that the body has passed with its first frame, as production may answer then.
	oneMessage bool

	// A client that expects 100 Continue is told so by the first read, which must
	// therefore wait until production has said so. http.Transport would read on a refusal too.
	expects bool
	woken   chan struct{}

	reading sync.Mutex // held during a read

	mu       sync.Mutex
	whole    bool
	failed   bool // the client cut or garbled it
	stopped  bool
	copy     *bodybuf.Buffer // nil unless the body is copied aside
	head     []byte          // see BodyHead
	headSize int
	onPassed func()
	onOpen   func() // see OnClientStream
	frames   rpc.FrameCounter

	rewinds func() bool // whether to keep what is read
	kept    []byte
	spent   bool // something was read and not kept
}

func newUpload(r *http.Request) *upload {
	u := &upload{body: r.Body, length: r.ContentLength, trailer: r.Trailer, passed: make(chan struct{})}
	if httpguts.HeaderValuesContainsToken(r.Header["Expect"], "100-continue") {
		u.expects, u.woken = true, make(chan struct{}, 1)
	}
	return u
}

// wake ends the first read's wait for production, if there is one.
func (u *upload) wake() {
	select {
	case u.woken <- struct{}{}:
	default:
	}
}

// rewindable returns a Request.GetBody that works for what is read while keep is true.
func (u *upload) rewindable(keep func() bool) func() (io.ReadCloser, error) {
	u.rewinds = keep
	return func() (io.ReadCloser, error) {
		u.mu.Lock()
		defer u.mu.Unlock()
		if u.spent {
			return nil, errUploadSpent
		}
		u.open.resume()
		return struct {
			io.Reader
			io.Closer
		}{io.MultiReader(bytes.NewReader(u.kept), u), u}, nil
	}
}

// forget drops what is kept for a rewind, since a stream may go on for days after its answer began.
func (u *upload) forget() {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.spent, u.kept = true, nil
}

func (u *upload) Read(p []byte) (int, error) {
	if u.expects {
		u.expects = false
		select {
		case <-u.woken:
		case <-time.After(continueTimeout):
		}
	}
	return u.pass(p, u.body.Read)
}

// pass takes the body's next bytes from read, and copies them aside.
func (u *upload) pass(p []byte, read func([]byte) (int, error)) (int, error) {
	u.reading.Lock()
	defer u.reading.Unlock()
	u.mu.Lock()
	whole, stopped := u.whole, u.stopped
	u.mu.Unlock()
	switch {
	case whole:
		return 0, io.EOF
	case stopped:
		return 0, errUploadStopped
	}

	n, err := read(p)
	ended := err == io.EOF //nolint:errorlint // only io.EOF itself is a clean end

	u.mu.Lock()
	defer u.mu.Unlock()
	if u.stopped || errors.Is(err, errInterrupted) {
		return n, err
	}
	if u.copy != nil {
		u.copy.Add(p[:n])
		u.head = append(u.head, p[:min(n, u.headSize-len(u.head))]...)
	}
	if u.onOpen != nil || u.oneMessage {
		u.frames.Add(p[:n])
	}
	if u.onOpen != nil && (u.frames.Begun > 1 && n > 0 || u.frames.Begun == 0 && ended) {
		u.onOpen()
	}
	u.spent = u.spent || !u.rewinds() || len(u.kept)+n > maxRewind
	if u.spent {
		u.kept = nil
	} else {
		u.kept = append(u.kept, p[:n]...)
	}
	switch {
	case ended:
		u.whole = true
		maps.DeleteFunc(u.trailer, func(name string, _ []string) bool { return propagation.IsDarkforkHeader(name) })
		u.markPassed()
	case err != nil:
		u.failed = true
	case u.oneMessage && u.frames.HasOne():
		u.markPassed()
	}
	return n, err
}

// markPassed does nothing the second time. The caller holds mu.
func (u *upload) markPassed() {
	select {
	case <-u.passed:
	default:
		close(u.passed)
		if u.onPassed != nil {
			u.onPassed()
		}
	}
}

// Close leaves the body to the server, whose Close would wait for the client.
func (u *upload) Close() error {
	u.open.interrupt()
	return nil
}

// await reports whether the body has passed, or does so within the grace.
func (u *upload) await() bool {
	select {
	case <-u.passed:
		return true
	default:
	}
	grace, cancel := context.WithTimeout(context.Background(), uploadGrace)
	defer cancel()
	select {
	case <-u.passed:
		return true
	case <-u.open.interruption():
		return u.drain(grace)
	case <-grace.Done():
		return false
	}
}

// drain reads the rest of a body that the transport has given up, and reports whether that ended.
// A gRPC service answers as soon as it has its message, and does not wait for the body's end.
func (u *upload) drain(ctx context.Context) bool {
	chunk := copyBuffers{}.Get()
	defer copyBuffers{}.Put(chunk)
	var err error
	for err == nil && ctx.Err() == nil {
		_, err = u.pass(chunk, func(p []byte) (int, error) { return u.open.readUntil(p, ctx.Done()) })
	}
	return errors.Is(err, io.EOF)
}

func (u *upload) hasFailed() bool {
	u.mu.Lock()
	defer u.mu.Unlock()
	return u.failed
}

func (u *upload) stop() {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.stopped = true
	u.wake()
}
