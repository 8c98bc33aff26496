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

	"github.com/darkfork/darkfork/internal/pipetest"
	"github.com/darkfork/darkfork/internal/rest"
)

// A network connects real HTTP clients and servers through in-memory pipes, so that they
// can run on synctest's clock.
type network struct {
	t      *testing.T
	client rest.Client

	mu        sync.Mutex
	listeners map[string]*pipetest.Listener // by address
}

func newNetwork(t *testing.T) *network {
	n := &network{t: t, listeners: map[string]*pipetest.Listener{}}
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
	conn, err := l.Dial(ctx, "", "")
	if errors.Is(err, net.ErrClosed) {
		return nil, errRefused
	}
	return conn, err
}

// listen takes a new loopback IP, which resolves without DNS. The port is 0, so the
// address leads nowhere outside this network.
func (n *network) listen() *pipetest.Listener {
	n.mu.Lock()
	defer n.mu.Unlock()
	l := pipetest.Listen(&net.TCPAddr{IP: net.IPv4(127, 0, 1, byte(len(n.listeners)+1))})
	n.listeners[l.Addr().String()] = l
	return l
}

// serve runs handler until the test ends, and returns its URL.
func (n *network) serve(handler http.HandlerFunc) string {
	l := n.listen()
	server := &http.Server{Handler: handler}
	go func() { _ = server.Serve(l) }()
	n.t.Cleanup(func() { _ = server.Close() })
	return urlOf(l)
}

func urlOf(l net.Listener) string { return fmt.Sprint("http://", l.Addr()) }
