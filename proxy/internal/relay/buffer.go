package relay

import (
	"io"
	"sync"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/internal/bodybuf"
)

// Fill reads r into b, until r ends or b discards the body.
func Fill(b *bodybuf.Buffer, r io.Reader) error {
	chunk := copyBuffers{}.Get()
	defer copyBuffers{}.Put(chunk)
	for wanted := b.Add(nil); wanted; {
		n, err := r.Read(chunk)
		wanted = b.Add(chunk[:n])
		if err == io.EOF {
			break
		} else if err != nil {
			return err
		}
	}
	return nil
}

// WithBody empties b, and returns leg with the body that b held, or with why b discarded it. A
// leg that has failed stays as it is.
func WithBody(leg capture.Leg, b *bodybuf.Buffer) capture.Leg {
	if body, discarded := b.Take(); leg.Failure == "" {
		leg.Body, leg.Failure = body, capture.Failure(discarded)
	}
	return leg
}

// copyBuffers lends out the space that bodies are read through.
type copyBuffers struct{}

type copyBuffer [32 << 10]byte

var copyBufferPool = sync.Pool{New: func() any { return new(copyBuffer) }}

func (copyBuffers) Get() []byte  { return copyBufferPool.Get().(*copyBuffer)[:] }
func (copyBuffers) Put(b []byte) { copyBufferPool.Put((*copyBuffer)(b)) }
