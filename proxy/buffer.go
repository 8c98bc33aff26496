package proxy

import (
	"io"
	"net/http"
	"sync"

	"github.com/darkfork/darkfork/capture"
)

// A buffer keeps a copy of a body until that proves too large or finds no room.
// Then it lets all of it go, and says which.
type buffer struct {
	data     []byte
	failure  capture.Failure
	account  *account
	limit    int
	declared int64 // negative if the length is not declared
}

func (x *exchange) newBuffer(header http.Header, declared int64) buffer {
	b := buffer{account: &x.account, limit: x.proxy.maxBody, declared: declared}
	if _, encoded := header["Content-Encoding"]; encoded {
		// The limit is on decoded bytes, and what does not compress grows a little.
		b.limit += b.limit/128 + 1024
	}
	if declared > int64(b.limit) {
		b.failure = capture.TooLarge
	}
	return b
}

func (b *buffer) add(p []byte) {
	if b.failure != "" {
		return
	}
	need := len(b.data) + len(p)
	if need > b.limit {
		b.letGo(capture.TooLarge)
		return
	}
	if need > cap(b.data) {
		// A declared length caps the growth but buys no room in advance, or idle
		// uploads could take it all.
		size := min(max(need, 2*cap(b.data)), b.limit)
		if int64(need) <= b.declared {
			size = int(min(b.declared, int64(max(size, 64<<10))))
		}
		if !b.account.reserve(size - cap(b.data)) {
			b.letGo(capture.Shed)
			return
		}
		b.data = append(make([]byte, 0, size), b.data...)
	}
	b.data = append(b.data, p...)
}

// fill reads r to its end, or until the buffer lets go.
func (b *buffer) fill(r io.Reader) error {
	chunk := copyBuffers{}.Get()
	defer copyBuffers{}.Put(chunk)
	for b.failure == "" {
		n, err := r.Read(chunk)
		if b.add(chunk[:n]); err == io.EOF {
			break
		} else if err != nil {
			return err
		}
	}
	return nil
}

func (b *buffer) letGo(why capture.Failure) {
	b.account.charge(-cap(b.data))
	b.data, b.failure = nil, why
}

// copyBuffers lends out the space that bodies are read through.
type copyBuffers struct{}

type copyBuffer [32 << 10]byte

var copyBufferPool = sync.Pool{New: func() any { return new(copyBuffer) }}

func (copyBuffers) Get() []byte  { return copyBufferPool.Get().(*copyBuffer)[:] }
func (copyBuffers) Put(b []byte) { copyBufferPool.Put((*copyBuffer)(b)) }
