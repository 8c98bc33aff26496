package proxy

import (
	"errors"
	"io"
	"net/http"
	"sync"
	"time"

	"golang.org/x/net/http/httpguts"
)

// uploadGrace is how long an answer that overtakes its request's last bytes
// waits for them. Those of a small request are in the socket already.
const uploadGrace = 20 * time.Millisecond

// continueTimeout is how long production may take to say 100 Continue before the
// client is asked for the body anyway.
const continueTimeout = time.Second

var errUploadStopped = errors.New("production has answered")

// An upload is a request's body as it streams to production. The transport reads
// it in a goroutine of its own, which can outlast production's answer.
type upload struct {
	body   io.Reader
	passed chan struct{} // closed after the last byte

	// A client that expects 100 Continue is told so by the first read, which must
	// therefore wait for production's word. http.Transport would read on a refusal too.
	expects bool
	woken   chan struct{}

	mu       sync.Mutex
	whole    bool
	failed   bool // the client cut or garbled it
	stopped  bool
	copy     *buffer
	onPassed func()
}

func newUpload(r *http.Request) *upload {
	u := &upload{body: r.Body, passed: make(chan struct{})}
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

// copyTo keeps what passes in b, and calls onPassed after the last byte.
func (u *upload) copyTo(b *buffer, onPassed func()) { u.copy, u.onPassed = b, onPassed }

func (u *upload) Read(p []byte) (int, error) {
	if u.expects {
		u.expects = false
		select {
		case <-u.woken:
		case <-time.After(continueTimeout):
		}
	}
	u.mu.Lock()
	whole, stopped := u.whole, u.stopped
	u.mu.Unlock()
	switch {
	case whole:
		return 0, io.EOF
	case stopped:
		return 0, errUploadStopped
	}

	n, err := u.body.Read(p)

	u.mu.Lock()
	defer u.mu.Unlock()
	if u.stopped {
		return n, err
	}
	if u.copy != nil {
		u.copy.add(p[:n])
	}
	switch {
	case err == io.EOF:
		u.whole = true
		close(u.passed)
		if u.onPassed != nil {
			u.onPassed()
		}
	case err != nil:
		u.failed = true
	}
	return n, err
}

// Close leaves the body to the server, whose Close would wait for the client.
func (u *upload) Close() error { return nil }

// await reports whether the body has passed, or does so within the grace.
func (u *upload) await() bool {
	select {
	case <-u.passed:
		return true
	default:
	}
	select {
	case <-u.passed:
		return true
	case <-time.After(uploadGrace):
		return false
	}
}

func (u *upload) hasFailed() bool {
	u.mu.Lock()
	defer u.mu.Unlock()
	return u.failed
}

// stop ends the reading, and reports whether the body passed before that.
func (u *upload) stop() bool {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.stopped = true
	u.wake()
	return u.whole
}
