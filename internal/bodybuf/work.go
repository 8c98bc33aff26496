package bodybuf

import (
	"errors"

	"github.com/darkfork/darkfork/internal/alloc"
)

// MaxSmallWork is the most memory that small work may take.
const MaxSmallWork = 4 << 20

const hugeAlloc = 16 << 20

// A Work is a class of work on bodies, such as inflating, redacting or scoring them.
type Work uint8

const (
	// Small work is stopped only at MaxSmallWork. The caller bounds how much runs at once.
	Small Work = iota
	// Large work takes turns, so that it has all the free room to itself, and at most one core. It
	// is stopped when the Budget is full.
	Large
	// Required work takes turns with Large work, and is never stopped.
	Required
	// Urgent work neither waits nor is stopped. The caller bounds its size, and how much runs at once.
	Urgent
)

// errNoRoom is the panic that stops work. It spares every parser from checking for errors.
var errNoRoom = errors.New("no room in the memory budget")

// Do runs f, which must tell its Meter of what it allocates, and releases that when f ends. It
// reports whether f ran to its end, and was not stopped for lack of room.
func (b *Budget) Do(class Work, f func(alloc.Meter)) (finished bool) {
	if class == Large || class == Required {
		b.largeTurn <- struct{}{}
		defer func() { <-b.largeTurn }()
		b.reportLarge()
	}
	m := &workMeter{budget: b, class: class}
	defer func() {
		b.work.Add(-m.used)
		if m.stopped {
			_ = recover() // errNoRoom; any other panic goes on
		}
	}()
	f(m)
	return !m.stopped
}

// ChargeWork counts n bytes that work has left behind, without checking the limit. A negative n
// releases them.
func (b *Budget) ChargeWork(n int64) { b.work.Add(n) }

// A workMeter counts one piece of work against a Budget.
type workMeter struct {
	budget  *Budget
	class   Work
	used    int64
	stopped bool
}

func (m *workMeter) Add(bytes int) {
	// Work may free a buffer that it was given by earlier work.
	b, n := m.budget, max(int64(bytes), -m.used)
	if n > 0 && !m.fits(n) {
		m.stopped = true
		panic(errNoRoom)
	}
	m.used += n
	b.work.Add(n)
	if n >= hugeAlloc && m.class == Large && b.OnHugeAlloc != nil {
		b.OnHugeAlloc(n)
	}
}

func (m *workMeter) fits(n int64) bool {
	b := m.budget
	if m.class == Large && b.Max()-b.Held()-n < headroom(m.used+n, b.Max()) {
		b.reportFull()
		return false
	}
	return m.class != Small || m.used+n <= MaxSmallWork
}
