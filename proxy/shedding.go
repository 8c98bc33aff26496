package proxy

import (
	"context"
	"io"
	"net/http"
	"runtime"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"github.com/darkfork/darkfork/capture"
)

// limits bound what the test path can cost, however slow it is.
type limits struct {
	slots   *semaphore.Weighted
	legs    atomic.Int64 // in flight
	held    atomic.Int64
	maxHeld int64

	// readers bounds the request bodies that are being inflated and searched at
	// once, each of which can take twice max_body beyond what is held.
	readers chan struct{}
}

func newLimits(maxLegs int, maxHeld int64) *limits {
	return &limits{slots: semaphore.NewWeighted(int64(maxLegs)), maxHeld: maxHeld, readers: make(chan struct{}, max(1, runtime.GOMAXPROCS(0)/2))}
}

func (l *limits) takeLegs(n int) bool {
	if l.held.Load() > l.maxHeld || !l.slots.TryAcquire(int64(n)) {
		return false
	}
	l.legs.Add(int64(n))
	return true
}

func (l *limits) awaitLegs(ctx context.Context, n int) error {
	if err := l.slots.Acquire(ctx, int64(n)); err != nil {
		return err
	}
	l.legs.Add(int64(n))
	return nil
}

func (l *limits) releaseLegs(n int) {
	l.legs.Add(-int64(n))
	l.slots.Release(int64(n))
}

// An account is the bytes that one exchange holds.
type account struct {
	limits   *limits
	overdraw bool
	held     atomic.Int64
}

// charge counts bytes that are held already, or with a negative n, let go.
func (a *account) charge(n int) {
	a.held.Add(int64(n))
	a.limits.held.Add(int64(n))
}

// reserve counts n more bytes, if there is room for them.
func (a *account) reserve(n int) bool {
	if a.charge(n); a.limits.held.Load() > a.limits.maxHeld && !a.overdraw {
		a.charge(-n)
		return false
	}
	return true
}

func (a *account) close() { a.limits.held.Add(-a.held.Swap(0)) }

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
	b := buffer{account: &x.account, limit: x.proxy.recorder.MaxBody(), declared: declared}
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
