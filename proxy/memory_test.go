package proxy

import (
	"context"
	"net"
	"sync"
)

// inMemory puts a rig's connections on pipes, so that a test of a timeout can run in
// synctest's fake time, where a slow machine cannot change the order of events.
func inMemory(r *rig) {
	for _, l := range []*net.Listener{&r.serve.Traffic, &r.serve.Admin, &r.prod.Listener, &r.test.Listener, &r.control.Listener} {
		*l = &pipeListener{Listener: *l, conns: make(chan net.Conn), closed: make(chan struct{})}
	}
}

// connectLegsInMemory makes each leg whose origin has a pipeListener dial that.
func (r *rig) connectLegsInMemory() {
	for _, o := range []*origin{r.prod, r.test, r.control} {
		pipes, ok := o.Listener.(*pipeListener)
		for _, l := range r.proxy.legs() {
			if ok && l.name == o.name {
				l.transport.DialContext = func(context.Context, string, string) (net.Conn, error) { return pipes.dial() }
				if l.plain != nil {
					l.plain.Dial = func(context.Context) (net.Conn, error) { return pipes.dial() }
				}
			}
		}
	}
}

// connect opens a connection to l, whether or not it is in memory.
func connect(l net.Listener) (net.Conn, error) {
	if pipes, ok := l.(*pipeListener); ok {
		return pipes.dial()
	}
	return net.Dial("tcp", l.Addr().String())
}

// A pipeListener accepts in-memory connections. Its real Listener only reserves an address.
type pipeListener struct {
	net.Listener
	conns     chan net.Conn
	closed    chan struct{}
	closeOnce sync.Once
}

func (l *pipeListener) dial() (net.Conn, error) {
	client, server := net.Pipe()
	select {
	case l.conns <- server:
		return client, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

func (l *pipeListener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.conns:
		return conn, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

func (l *pipeListener) Close() error {
	l.closeOnce.Do(func() { close(l.closed) })
	return l.Listener.Close()
}
