// Package bodybuf keeps copies of bodies as they stream past, with a size limit on each body.
// One Budget limits the memory of them all, from the first byte until their record is written.
package bodybuf

import (
	"net/http"

	"github.com/darkfork/darkfork/internal/alloc"
)

// The failures of a Buffer, as a record spells them.
const (
	tooLarge = "too_large"
	shed     = "shed"
)

const largeBody = 256 << 10

// A Buffer holds a copy of a body, unless the body exceeds its limit or the Budget. It is safe
// for concurrent use.
type Buffer struct {
	account  *Account // its mutex guards data, failure and lent
	next     *Buffer  // in the same Account
	limit    int
	declared int64

	data    []byte
	failure string
	lent    bool
}

// NewBuffer returns a Buffer for a body of the declared length, which is negative if unknown.
func (a *Account) NewBuffer(maxBody int, header http.Header, declared int64) *Buffer {
	b := &Buffer{account: a, limit: maxBody, declared: declared}
	if _, encoded := header["Content-Encoding"]; encoded {
		// The limit is on decoded bytes, and compression makes incompressible data slightly
		// larger.
		b.limit += b.limit/128 + 1024
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	switch {
	case declared > int64(b.limit):
		b.failure = tooLarge
	case a.shed:
		b.failure = shed
	}
	b.next, a.buffers = a.buffers, b
	return b
}

// Add copies the body's next bytes, and reports whether the Buffer still holds the body.
func (b *Buffer) Add(p []byte) bool {
	b.account.mu.Lock()
	defer b.account.mu.Unlock()
	if b.failure != "" || b.account.closed {
		return false
	}
	need := len(b.data) + len(p)
	if need > b.limit {
		b.discard(tooLarge)
		return false
	}
	if need > cap(b.data) {
		// The declared length caps the capacity, but is not reserved in advance. Otherwise
		// idle uploads could use up the Budget.
		size := min(max(need, 2*cap(b.data)), b.limit)
		if int64(need) <= b.declared {
			size = int(min(b.declared, int64(max(size, 64<<10))))
		}
		if !b.account.reserve(size - cap(b.data)) {
			b.account.shedBodies()
			return false
		}
		if size >= largeBody {
			b.account.Budget.reportLarge()
		}
		b.data = alloc.Append(make([]byte, 0, size), b.data)
	}
	b.data = append(b.data, p...)
	return true
}

func (b *Buffer) discard(failure string) {
	b.account.add(-int64(cap(b.data)))
	b.data, b.failure = nil, failure
}

// Contents returns the bytes so far, or else why they were discarded, as the text of a
// capture.Failure. A nil Buffer is empty.
func (b *Buffer) Contents() (data []byte, failure string) {
	if b == nil {
		return nil, ""
	}
	b.account.mu.Lock()
	defer b.account.mu.Unlock()
	return b.data, b.failure
}

// Lend is like Contents, for a caller that goes on reading the bytes of a whole body. They stay
// counted even if another body of the Account is shed.
func (b *Buffer) Lend() (data []byte, failure string) {
	if b == nil {
		return nil, ""
	}
	b.account.mu.Lock()
	defer b.account.mu.Unlock()
	b.lent = true
	return b.data, b.failure
}

// Take is like Contents, but leaves the Buffer empty, so that whoever still refers to it does
// not keep the bytes in memory.
func (b *Buffer) Take() (data []byte, failure string) {
	if b == nil {
		return nil, ""
	}
	b.account.mu.Lock()
	defer b.account.mu.Unlock()
	data, b.data = b.data, nil
	return data, b.failure
}

// Discard is like Close, but also empties the Buffers, for an exchange that goes on and has no more
// use for them.
func (a *Account) Discard() {
	a.Close()
	a.mu.Lock()
	defer a.mu.Unlock()
	for b := a.buffers; b != nil; b = b.next {
		b.data = nil
	}
}
