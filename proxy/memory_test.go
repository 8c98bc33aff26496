package proxy

import (
	"context"
	"net"

	"github.com/darkfork/darkfork/internal/pipetest"
)

// inMemory puts a rig's connections on pipes, so that a test of a timeout can run in
// synctest's fake time, where a slow machine cannot change the order of events.
func inMemory(r *rig) {
	for _, l := range []*net.Listener{&r.serve.Traffic, &r.serve.Admin, &r.prod.Listener, &r.test.Listener, &r.control.Listener} {
		socket := *l
		r.t.Cleanup(func() { _ = socket.Close() }) // it only reserves the address
		*l = pipetest.Listen(socket.Addr())
	}
}

// connectLegsInMemory makes each leg whose origin has an in-memory listener dial that.
func (r *rig) connectLegsInMemory() {
	for _, o := range []*origin{r.prod, r.test, r.control} {
		pipes, ok := o.Listener.(*pipetest.Listener)
		for _, l := range r.proxy.legs() {
			if ok && l.name == o.name {
				l.transport.DialContext = pipes.Dial
				if l.plain != nil {
					l.plain.Dial = func(ctx context.Context) (net.Conn, error) { return pipes.Dial(ctx, "", "") }
				}
			}
		}
	}
}

// connect opens a connection to l, whether or not it is in memory.
func connect(l net.Listener) (net.Conn, error) {
	if pipes, ok := l.(*pipetest.Listener); ok {
		return pipes.Dial(context.Background(), "", "")
	}
	return net.Dial("tcp", l.Addr().String())
}
