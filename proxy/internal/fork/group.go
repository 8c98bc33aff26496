package fork

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/darkfork/darkfork/internal/bodybuf"
	"github.com/darkfork/darkfork/internal/logs"
)

// ErrClosed is Serve's error once the Group is closed.
var ErrClosed = errors.New("the fork is closed")

// A Group bounds what the shadow legs of its Forks can cost together, however slow they are. It
// outlives any one Fork.
type Group struct {
	slots  *semaphore.Weighted
	legs   atomic.Int64 // in flight
	budget *bodybuf.Budget

	legsLog, slowProdLog, panicLog *logs.Throttle

	mu        sync.RWMutex // keeps an exchange from starting while Close waits for the rest
	closed    bool
	exchanges sync.WaitGroup
	ctx       context.Context // ends when Close gives up on the legs in flight
	cancel    context.CancelFunc
}

// NewGroup returns a Group with room for maxLegs shadow legs, whose bodies count against budget.
func NewGroup(maxLegs int, budget *bodybuf.Budget, logger *slog.Logger) *Group {
	g := &Group{
		slots: semaphore.NewWeighted(int64(maxLegs)), budget: budget,
		legsLog: logs.NewThrottle(logger), slowProdLog: logs.NewThrottle(logger), panicLog: logs.NewThrottle(logger),
	}
	g.ctx, g.cancel = context.WithCancel(context.Background())
	return g
}

// Legs returns how many shadow legs are in flight.
func (g *Group) Legs() int64 { return g.legs.Load() }

// enter counts an exchange in, unless the Group is closed.
func (g *Group) enter() bool {
	g.mu.RLock()
	defer g.mu.RUnlock()
	if !g.closed {
		g.exchanges.Add(1)
	}
	return !g.closed
}

func (g *Group) leave() { g.exchanges.Done() }

// Close refuses new requests, and waits until every pair has reached its consumer. If ctx ends
// first, it cancels the shadow legs in flight, gives their pairs one more second, and returns
// ctx's error.
func (g *Group) Close(ctx context.Context) error {
	g.mu.Lock()
	g.closed = true
	g.mu.Unlock()
	defer g.cancel()

	ended := make(chan struct{})
	go func() {
		g.exchanges.Wait()
		close(ended)
	}()
	select {
	case <-ended:
		return nil
	case <-ctx.Done():
	}
	g.cancel()
	select {
	case <-ended:
	case <-time.After(time.Second):
	}
	return ctx.Err()
}
