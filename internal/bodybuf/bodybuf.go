// Package bodybuf keeps copies of bodies as they stream past, with a size limit on each body
// and a memory limit on all of them together.
package bodybuf

import (
	"net/http"
	"sync/atomic"
)

// DefaultMax is the default limit on all bodies together.
const DefaultMax = 128 << 20

// A Budget counts the bytes that all its accounts hold. Max is their limit.
type Budget struct {
	atomic.Int64
	Max int64
}

// An Account counts the bytes that one exchange holds, so that they can be released together.
type Account struct {
	Budget   *Budget
	Overdraw bool // its bytes are counted, but may exceed the Budget's Max
	held     atomic.Int64
}

// Charge counts n bytes that are already allocated, without checking the limit. A negative n
// releases bytes.
func (a *Account) Charge(n int) {
	a.held.Add(int64(n))
	a.Budget.Add(int64(n))
}

// reserve counts n more bytes, if there is room for them.
func (a *Account) reserve(n int) bool {
	a.Charge(n)
	if a.Budget.Load() > a.Budget.Max && !a.Overdraw {
		a.Charge(-n)
		return false
	}
	return true
}

// Close releases all the bytes that a holds.
func (a *Account) Close() { a.Budget.Add(-a.held.Swap(0)) }

// The failures of a Buffer, as a record spells them.
const (
	tooLarge = "too_large"
	shed     = "shed"
)

// A Buffer holds a copy of a body. If the body exceeds its limit or the Budget, the Buffer
// discards Data and sets Failure. F is capture.Failure, which this package cannot import.
type Buffer[F ~string] struct {
	Data    []byte
	Failure F

	account  *Account
	limit    int
	declared int64
}

// NewBuffer returns a Buffer for a body of the declared length, which is negative if unknown.
func NewBuffer[F ~string](a *Account, maxBody int, header http.Header, declared int64) Buffer[F] {
	b := Buffer[F]{account: a, limit: maxBody, declared: declared}
	if _, encoded := header["Content-Encoding"]; encoded {
		// The limit is on decoded bytes, and compression makes incompressible data slightly
		// larger.
		b.limit += b.limit/128 + 1024
	}
	if declared > int64(b.limit) {
		b.Failure = tooLarge
	}
	return b
}

// Add copies the body's next bytes.
func (b *Buffer[F]) Add(p []byte) {
	if b.Failure != "" {
		return
	}
	need := len(b.Data) + len(p)
	if need > b.limit {
		b.discard(tooLarge)
		return
	}
	if need > cap(b.Data) {
		// The declared length caps the capacity, but is not reserved in advance. Otherwise
		// idle uploads could use up the Budget.
		size := min(max(need, 2*cap(b.Data)), b.limit)
		if int64(need) <= b.declared {
			size = int(min(b.declared, int64(max(size, 64<<10))))
		}
		if !b.account.reserve(size - cap(b.Data)) {
			b.discard(shed)
			return
		}
		b.Data = append(make([]byte, 0, size), b.Data...)
	}
	b.Data = append(b.Data, p...)
}

func (b *Buffer[F]) discard(failure F) {
	b.account.Charge(-cap(b.Data))
	b.Data, b.Failure = nil, failure
}
