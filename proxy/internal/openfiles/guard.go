// Package openfiles keeps test and control legs from using the file descriptors that production
// needs.
//
// It counts nothing. A new descriptor is always the lowest that is free, so a high number shows
// that the table is nearly full, whichever part of the program has filled it.
package openfiles

import (
	"context"
	"errors"
	"net"
	"strings"
	"sync"
	"syscall"
	"time"
)

const (
	// ConnectTimeout bounds each attempt to connect.
	ConnectTimeout = 10 * time.Second

	// After spare connections have been closed, none is made for this long.
	pause = time.Second

	// If no descriptor is free, Dial tries again this often, and for this long.
	retryEvery = 5 * time.Millisecond
	retryFor   = time.Second
)

// ErrNoRoom is DialSpare's error while descriptors are short.
var ErrNoRoom = errors.New("too few file descriptors are free")

// A Guard makes connections of two ranks. Spare connections may not take the last descriptors,
// and are all closed when the other connections begin to take them.
type Guard struct {
	// Connect makes each connection. NewGuard sets it to a plain call of d.DialContext.
	Connect func(ctx context.Context, d *net.Dialer, network, address string) (net.Conn, error)

	dialer, spareDialer net.Dialer
	spareBelow          uintptr // spare connections may take the descriptors below this
	reclaimFrom         uintptr // any other connection that takes one from here up closes them

	mu          sync.Mutex
	lease       context.Context // the spare connections close when it ends
	endLease    context.CancelFunc
	reclaimedAt time.Time
}

// NewGuard returns a Guard for a process that may have limit files open.
func NewGuard(limit int) *Guard {
	margin := min(max(limit/32, 8), 512, limit/4)
	g := &Guard{spareBelow: uintptr(limit - 2*margin), reclaimFrom: uintptr(limit - margin)}
	g.Connect = func(ctx context.Context, d *net.Dialer, network, address string) (net.Conn, error) {
		return d.DialContext(ctx, network, address)
	}
	g.lease, g.endLease = context.WithCancel(context.Background())
	g.dialer = net.Dialer{Timeout: ConnectTimeout, Control: func(_, _ string, socket syscall.RawConn) error {
		return socket.Control(g.taken)
	}}
	g.spareDialer = net.Dialer{Timeout: ConnectTimeout, Control: func(_, _ string, socket syscall.RawConn) error {
		var fd uintptr
		if err := socket.Control(func(n uintptr) { fd = n }); err != nil || fd < g.spareBelow {
			return err
		}
		return ErrNoRoom
	}}
	return g
}

// taken is told of each descriptor that a client's or production's connection takes.
func (g *Guard) taken(fd uintptr) {
	if fd >= g.reclaimFrom {
		g.reclaim()
	}
}

func (g *Guard) reclaim() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.reclaimedAt = time.Now()
	g.endLease()
}

// ReclaimedSince reports whether the spare connections have been closed since t.
func (g *Guard) ReclaimedSince(t time.Time) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return !g.reclaimedAt.Before(t)
}

func (g *Guard) currentLease() context.Context {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.lease.Err() != nil && time.Since(g.reclaimedAt) >= pause {
		g.lease, g.endLease = context.WithCancel(context.Background())
	}
	return g.lease
}

// isExhausted goes by the error's text, since a failed DNS lookup keeps nothing else of its cause.
func isExhausted(err error) bool {
	return err != nil && strings.Contains(err.Error(), syscall.EMFILE.Error())
}

// Accept accepts a client's connection.
func (g *Guard) Accept(l net.Listener) (net.Conn, error) {
	conn, err := l.Accept()
	if isExhausted(err) {
		g.reclaim() // http.Server tries again
	}
	if socket, ok := conn.(syscall.Conn); ok {
		if raw, err := socket.SyscallConn(); err == nil {
			_ = raw.Control(g.taken) // it fails only on a closed connection
		}
	}
	return conn, err
}

// Dial connects to a service whose answer a client waits for.
func (g *Guard) Dial(ctx context.Context, address string) (net.Conn, error) {
	for start := time.Now(); ; {
		conn, err := g.Connect(ctx, &g.dialer, "tcp", address)
		if !isExhausted(err) || time.Since(start) >= retryFor {
			return conn, err
		}
		g.reclaim()
		select {
		case <-time.After(retryEvery):
		case <-ctx.Done():
			return nil, err
		}
	}
}

// DialSpare makes a spare connection.
func (g *Guard) DialSpare(ctx context.Context, address string) (net.Conn, error) {
	lease := g.currentLease()
	if lease.Err() != nil {
		return nil, ErrNoRoom
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(lease, cancel)()
	conn, err := g.Connect(ctx, &g.spareDialer, "tcp", address)
	switch {
	case isExhausted(err) || err != nil && lease.Err() != nil:
		return nil, ErrNoRoom
	case err != nil:
		return nil, err
	}
	return &spareConn{conn, context.AfterFunc(lease, func() { _ = conn.Close() })}, nil
}

type spareConn struct {
	net.Conn
	detach func() bool // from the lease
}

func (c *spareConn) Close() error {
	c.detach()
	return c.Conn.Close()
}

// SyscallConn implements syscall.Conn.
func (c *spareConn) SyscallConn() (syscall.RawConn, error) {
	if socket, ok := c.Conn.(syscall.Conn); ok {
		return socket.SyscallConn()
	}
	return nil, errors.ErrUnsupported
}
