package proxy

import (
	"context"
	"net"

	"github.com/darkfork/darkfork/internal/pipetest"
)

// inMemory puts a fixture's connections on pipes, so that a test of a timeout can run in
// synctest's fake time, where a slow machine cannot change the order of events.
func inMemory(f *fixture) {
	for _, l := range []*net.Listener{&f.serve.Traffic, &f.serve.Admin, &f.prod.Listener, &f.test.Listener, &f.control.Listener} {
		socket := *l
		f.t.Cleanup(func() { _ = socket.Close() }) // it only reserves the address
		*l = pipetest.Listen(socket.Addr())
	}
}

// resolve makes the proxy connect to address when it dials name, a host and a port.
func (f *fixture) resolve(name, address string) { f.names.Store(name, address) }

// connectLeg is how the proxy connects: by the fixture's names, and in memory to an origin that
// listens there.
func (f *fixture) connectLeg(ctx context.Context, d *net.Dialer, network, address string) (net.Conn, error) {
	if resolved, ok := f.names.Load(address); ok {
		address = resolved.(string)
	}
	for _, o := range []*origin{f.prod, f.test, f.control} {
		if pipes, ok := o.Listener.(*pipetest.Listener); ok && pipes.Addr().String() == address {
			return pipes.Dial(ctx, network, address)
		}
	}
	return d.DialContext(ctx, network, address)
}

// connect opens a connection to l, whether or not it is in memory.
func connect(l net.Listener) (net.Conn, error) {
	if pipes, ok := l.(*pipetest.Listener); ok {
		return pipes.Dial(context.Background(), "", "")
	}
	return net.Dial("tcp", l.Addr().String())
}
