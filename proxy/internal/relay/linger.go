package relay

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"sync/atomic"
	"time"

	"github.com/darkfork/darkfork/proxy/internal/openfiles"
)

// What a client still sends after its answer is discarded for lingerTime, or until it pauses
// for lingerPause.
const (
	lingerTime  = 30 * time.Second
	lingerPause = 5 * time.Second
)

// A Listener accepts the connections of clients. The http.Server on it needs ConnContext.
type Listener struct {
	net.Listener
	Files *openfiles.Guard
}

// Accept implements net.Listener.
func (l Listener) Accept() (net.Conn, error) {
	conn, err := l.Files.Accept(l.Listener)
	if err != nil {
		return nil, err
	}
	return &clientConn{Conn: conn}, nil
}

type clientConnKey struct{}

// ConnContext lets a request find its connection.
func ConnContext(ctx context.Context, conn net.Conn) context.Context {
	if secure, ok := conn.(*tls.Conn); ok {
		conn = secure.NetConn()
	}
	return context.WithValue(ctx, clientConnKey{}, conn)
}

// linger makes the connection of a request linger, if a Listener accepted it.
func linger(request context.Context) {
	if conn, ok := request.Value(clientConnKey{}).(*clientConn); ok {
		conn.lingers.Store(true)
	}
}

// A clientConn that lingers lets its client finish sending before it closes. A service may
// refuse an upload halfway, and many clients read only once they have sent it all. Closing at
// once would reset the connection, which can destroy the refusal.
type clientConn struct {
	net.Conn
	lingers atomic.Bool
}

// CloseWrite is what net/http looks for to end its side of a connection.
func (c *clientConn) CloseWrite() error {
	if conn, ok := c.Conn.(interface{ CloseWrite() error }); ok {
		return conn.CloseWrite()
	}
	return errors.ErrUnsupported
}

func (c *clientConn) Close() error {
	if !c.lingers.Swap(false) {
		return c.Conn.Close()
	}
	go func() {
		defer c.Conn.Close()
		discard := copyBuffers{}.Get()
		defer copyBuffers{}.Put(discard)
		err := c.CloseWrite()
		for start := time.Now(); err == nil && time.Since(start) < lingerTime; {
			_ = c.SetReadDeadline(time.Now().Add(lingerPause)) // if this fails, so does the read
			_, err = c.Read(discard)
		}
	}()
	return nil
}
