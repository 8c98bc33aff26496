package upstream

import (
	"errors"
	"net"
	"sync"
	"time"
)

// answerGrace is how long a failed write waits for an answer to be read. A service may refuse an
// upload and hang up while it is still being sent, and its refusal should reach the client.
const answerGrace = time.Second

// A lingeringConn holds a write's error back until reading has ended too, since
// http.Transport goes by whichever it sees first.
type lingeringConn struct {
	net.Conn
	ended chan struct{}
	end   func()
}

// lingering wraps the result of a dial.
func lingering(conn net.Conn, err error) (net.Conn, error) {
	if err != nil {
		return nil, err
	}
	ended := make(chan struct{})
	return &lingeringConn{conn, ended, sync.OnceFunc(func() { close(ended) })}, nil
}

func (c *lingeringConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if err != nil {
		c.end()
	}
	return n, err
}

func (c *lingeringConn) Write(p []byte) (int, error) {
	n, err := c.Conn.Write(p)
	if err != nil {
		select {
		case <-c.ended:
		case <-time.After(answerGrace):
		}
	}
	return n, err
}

func (c *lingeringConn) Close() error {
	c.end()
	return c.Conn.Close()
}

// CloseWrite passes on the end of what a client sends after an upgrade.
func (c *lingeringConn) CloseWrite() error {
	if conn, ok := c.Conn.(interface{ CloseWrite() error }); ok {
		return conn.CloseWrite()
	}
	return errors.ErrUnsupported
}
