// Package bodybuf keeps copies of bodies as they stream past, within a bound on each
// and a bound on them all.
package bodybuf

import (
	"net/http"
	"sync/atomic"
)

// DefaultMax is the bound on them all, unless a user sets another.
const DefaultMax = 128 << 20

// A Budget is the bytes that all accounts hold.
type Budget struct {
	atomic.Int64
	Max int64
}

// An Account is the bytes that one exchange holds.
type Account struct {
	Budget   *Budget
	Overdraw bool // its bytes count, but are never refused
	held     atomic.Int64
}

// Charge counts bytes that are held already, or with a negative n, let go.
func (a *Account) Charge(n int) {
	a.held.Add(int64(n))
	a.Budget.Add(int64(n))
}

// reserve counts n more bytes, if there is room for them.
func (a *Account) reserve(n int) bool {
	if a.Charge(n); a.Budget.Load() > a.Budget.Max && !a.Overdraw {
		a.Charge(-n)
		return false
	}
	return true
}

// Close gives back all that a holds.
func (a *Account) Close() { a.Budget.Add(-a.held.Swap(0)) }

// The failures of a Buffer, as a record spells them.
const (
	tooLarge = "too_large"
	shed     = "shed"
)

// A Buffer keeps a copy of a body until that proves too large or finds no room.
// Then it lets all of it go, and says which. F is capture.Failure, which this
// package cannot import.
type Buffer[F ~string] struct {
	Data    []byte
	Failure F

	account  *Account
	limit    int
	declared int64
}

// NewBuffer is for a body of the declared length, which is negative if unknown.
func NewBuffer[F ~string](a *Account, maxBody int, header http.Header, declared int64) Buffer[F] {
	b := Buffer[F]{account: a, limit: maxBody, declared: declared}
	if _, encoded := header["Content-Encoding"]; encoded {
		// The limit is on decoded bytes, and what does not compress grows a little.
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
		b.letGo(tooLarge)
		return
	}
	if need > cap(b.Data) {
		// A declared length caps the growth but buys no room in advance, or idle
		// uploads could take it all.
		size := min(max(need, 2*cap(b.Data)), b.limit)
		if int64(need) <= b.declared {
			size = int(min(b.declared, int64(max(size, 64<<10))))
		}
		if !b.account.reserve(size - cap(b.Data)) {
			b.letGo(shed)
			return
		}
		b.Data = append(make([]byte, 0, size), b.Data...)
	}
	b.Data = append(b.Data, p...)
}

func (b *Buffer[F]) letGo(why F) {
	b.account.Charge(-cap(b.Data))
	b.Data, b.Failure = nil, why
}
