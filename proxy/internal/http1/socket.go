package http1

import (
	"context"
	"crypto/tls"
	"errors"
	"math/rand/v2"
	"net"
	"os"
	"time"
)

const handshakeTimeout = 10 * time.Second

// A pollableSocket can be read without waiting. That replaces the goroutine with which
// http.Transport watches each idle connection.
type pollableSocket struct {
	net.Conn
	poll    func([]byte) (int, error)
	polling bool // Read does not wait
}

func (s *pollableSocket) Read(p []byte) (int, error) {
	if s.polling {
		return s.poll(p)
	}
	return s.Conn.Read(p)
}

// dial makes a new connection, with its TLS handshake if there is one.
func (c *Client) dial(ctx context.Context) (*conn, error) {
	raw, err := c.Dial(ctx)
	if err != nil {
		return nil, err
	}
	s := &pollableSocket{Conn: raw, poll: newPoll(raw)}
	stream := net.Conn(s)
	if c.TLS != nil {
		ctx, cancel := context.WithTimeout(ctx, handshakeTimeout)
		defer cancel()
		secure := tls.Client(s, c.TLS)
		if err := secure.HandshakeContext(ctx); err != nil {
			_ = raw.Close() // the handshake's error is the one to report
			return nil, err
		}
		stream = secure
	}
	// Connections that were made in one burst should not all retire in one.
	return newConn(c, s, stream, time.Now().Add(c.MaxAge-rand.N(c.MaxAge/4+1))), nil
}

// isOpen reports whether the service has neither closed an idle connection nor written to it.
func (c *conn) isOpen() bool {
	c.raw.polling = true
	_, err := c.socket.Read(c.scratch[:])
	c.raw.polling = false
	return errors.Is(err, os.ErrDeadlineExceeded)
}
