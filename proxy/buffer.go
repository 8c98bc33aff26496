package proxy

import (
	"io"
	"net/http"
	"sync"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/internal/bodybuf"
)

type buffer = bodybuf.Buffer[capture.Failure]

func (x *exchange) newBuffer(header http.Header, declared int64) buffer {
	return bodybuf.NewBuffer[capture.Failure](&x.account, x.proxy.maxBody, header, declared)
}

// fill reads r to its end, or until the buffer lets go.
func fill(b *buffer, r io.Reader) error {
	chunk := copyBuffers{}.Get()
	defer copyBuffers{}.Put(chunk)
	for b.Failure == "" {
		n, err := r.Read(chunk)
		if b.Add(chunk[:n]); err == io.EOF {
			break
		} else if err != nil {
			return err
		}
	}
	return nil
}

// copyBuffers lends out the space that bodies are read through.
type copyBuffers struct{}

type copyBuffer [32 << 10]byte

var copyBufferPool = sync.Pool{New: func() any { return new(copyBuffer) }}

func (copyBuffers) Get() []byte  { return copyBufferPool.Get().(*copyBuffer)[:] }
func (copyBuffers) Put(b []byte) { copyBufferPool.Put((*copyBuffer)(b)) }
