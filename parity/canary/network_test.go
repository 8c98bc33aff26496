package canary

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/darkfork/darkfork/internal/rest"
)

// A network connects real HTTP clients and servers through in-memory pipes, so that they
// can run on synctest's clock.
type network struct {
	t      *testing.T
	client rest.Client

	mu        sync.Mutex
	listeners map[string]*pipeListener // by address
}

func newNetwork(t *testing.T) *network {
	n := &network{t: t, listeners: map[string]*pipeListener{}}
	transport := &http.Transport{DialContext: n.dial}
	n.client = rest.Client{Transport: transport}
	t.Cleanup(func() {
		transport.CloseIdleConnections()
		time.Sleep(time.Second) // net/http lingers before it closes a connection with an unread body
	})
	return n
}

var errRefused = errors.New("connection refused")

func (n *network) dial(ctx context.Context, _, address string) (net.Conn, error) {
	n.mu.Lock()
	l := n.listeners[address]
	n.mu.Unlock()
	if l == nil {
		return nil, errRefused
	}
	client, server := net.Pipe()
	select {
	case l.conns <- server:
		return client, nil
	case <-l.closed:
		return nil, errRefused
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// listen takes a new loopback IP, which resolves without DNS. The port is 0, so the
// address leads nowhere outside this network.
func (n *network) listen() *pipeListener {
	n.mu.Lock()
	defer n.mu.Unlock()
	l := &pipeListener{
		addr:  &net.TCPAddr{IP: net.IPv4(127, 0, 1, byte(len(n.listeners)+1))},
		conns: make(chan net.Conn), closed: make(chan struct{}),
	}
	n.listeners[l.addr.String()] = l
	return l
}

// serve runs handler until the test ends, and returns its URL.
func (n *network) serve(handler http.HandlerFunc) string {
	l := n.listen()
	server := &http.Server{Handler: handler}
	go func() { _ = server.Serve(l) }()
	n.t.Cleanup(func() { _ = server.Close() })
	return l.url()
}

type pipeListener struct {
	addr   net.Addr
	conns  chan net.Conn
	closed chan struct{}
	once   sync.Once
}

func (l *pipeListener) url() string    { return fmt.Sprint("http://", l.addr) }
func (l *pipeListener) Addr() net.Addr { return l.addr }

func (l *pipeListener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.conns:
		return conn, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

func (l *pipeListener) Close() error {
	l.once.Do(func() { close(l.closed) })
	return nil
}
