package relay

import (
	"errors"
	"io"
	"sync"
)

var errInterrupted = errors.New("the transport is done with the body")

// An openBody is a request's body that its client may keep open, as in a gRPC stream.
//
// When the service ends such a call, the transport closes the body and waits for its read to return,
// which would be when the client next sends. The client's own body cannot be closed for that, since
// the transport does the same before it sends a refused request again. So an openBody reads in the
// background, and a read that is interrupted loses nothing.
type openBody struct {
	body io.Reader

	// Only reads use these, one at a time.
	buffer  []byte
	pending chan chunk // nil unless a read is under way
	last    chunk      // what is left of the last one

	mu          sync.Mutex
	interrupted chan struct{}
}

type chunk struct {
	data []byte
	err  error
}

func newOpenBody(body io.Reader) *openBody {
	return &openBody{body: body, interrupted: make(chan struct{})}
}

func (b *openBody) Read(p []byte) (int, error) { return b.readUntil(p, b.interruption()) }

func (b *openBody) readUntil(p []byte, interrupted <-chan struct{}) (int, error) {
	if len(b.last.data) == 0 && b.last.err == nil {
		if b.pending == nil {
			b.pending = make(chan chunk, 1)
			go b.readInto(b.pending)
		}
		select {
		case b.last = <-b.pending:
			b.pending = nil
		case <-interrupted:
			return 0, errInterrupted
		}
	}
	n := copy(p, b.last.data)
	b.last.data = b.last.data[n:]
	if len(b.last.data) > 0 {
		return n, nil
	}
	return n, b.last.err
}

// readInto starts with a small buffer, since most calls are small and a stream is mostly idle.
func (b *openBody) readInto(result chan<- chunk) {
	const minBuffer, maxBuffer = 512, 32 << 10
	if b.buffer == nil {
		b.buffer = make([]byte, minBuffer)
	}
	n, err := b.body.Read(b.buffer)
	data := b.buffer[:n]
	if n == len(b.buffer) && n < maxBuffer {
		b.buffer = make([]byte, 8*n)
	}
	result <- chunk{data, err}
}

// interruption returns the channel that interrupt closes. That of a nil openBody is nil.
func (b *openBody) interruption() <-chan struct{} {
	if b == nil {
		return nil
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.interrupted
}

// interrupt makes reads that would wait fail, until resume. A nil openBody ignores both.
func (b *openBody) interrupt() {
	if b == nil {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	select {
	case <-b.interrupted:
	default:
		close(b.interrupted)
	}
}

func (b *openBody) resume() {
	if b == nil {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.interrupted = make(chan struct{})
}
