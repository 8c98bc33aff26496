package http1

import (
	"bufio"
	"context"
	"errors"
	"io"
	"math"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/textproto"
	"runtime"
	"sync/atomic"
	"time"
)

// writerGrace is how long to wait, after a response has ended or failed, for the
// goroutine that writes the request's body. Until it is done, neither the connection nor
// the request can be reused.
const writerGrace = 50 * time.Millisecond

var errHeaderTooLong = errors.New("the head of the answer is too long")

// A conn carries one request at a time. A second goroutine is used only to write a
// request that has a body, since the response may arrive before the body is sent.
type conn struct {
	client    *Client
	raw       *pollableSocket
	socket    net.Conn      // raw, or TLS over it
	in        *bufio.Reader // wraps conn.Read
	out       *bufio.Writer // wraps conn.Write
	idleSince time.Time     // zero if it has never been idle
	used      bool          // it has carried a response
	retireAt  time.Time     // no request starts on it after this
	scratch   [1]byte       // for isOpen

	close func() // created once, to avoid allocating a closure for each request

	// The state of the current request.
	detachContext func() bool // detaches the request's context; false if it has closed the socket
	writeDone     chan error  // nil if the request has no body
	readLimit     int         // how many more bytes may be read
	readAny       bool        // some of the response has arrived
	wroteAny      atomic.Bool
	writeFailed   bool // owned by the writing goroutine until that is done
}

func newConn(client *Client, raw *pollableSocket, socket net.Conn, retireAt time.Time) *conn {
	c := &conn{client: client, raw: raw, socket: socket, retireAt: retireAt, close: func() { _ = socket.Close() }}
	c.in, c.out = bufio.NewReader(c), bufio.NewWriter(c)
	return c
}

// roundTrip sends r and reads the response's headers. It closes c on an error. If yield
// is true and r has no body, other goroutines get to run before r is flushed.
func (c *conn) roundTrip(r *http.Request, yield bool) (*http.Response, error) {
	c.detachContext = context.AfterFunc(r.Context(), c.close)
	c.writeDone = nil
	c.readLimit = c.client.MaxHeaderBytes
	c.readAny = false
	c.wroteAny.Store(false)
	if r.Body != nil {
		c.writeDone = make(chan error, 1)
		go func() { c.writeDone <- c.write(r, false) }()
	} else if err := c.write(r, yield); err != nil && !c.writeFailed {
		c.release(false)
		return nil, err
	}
	res, err := c.readResponse(r)
	if err != nil {
		c.release(false)
		return nil, err
	}
	c.readLimit = math.MaxInt
	reusable := !res.Close && res.StatusCode >= http.StatusOK
	if res.Body == http.NoBody {
		c.release(reusable)
	} else {
		res.Body = &body{content: res.Body, conn: c, reusable: reusable}
	}
	return res, nil
}

func (c *conn) write(r *http.Request, yield bool) error {
	err := r.Write(c.out)
	if yield {
		runtime.Gosched()
	}
	if err == nil {
		err = c.out.Flush()
	}
	switch {
	case c.writeFailed:
		_ = c.socket.SetReadDeadline(time.Now().Add(c.client.WriteErrorGrace)) // it fails only on a closed socket
	case err != nil: // so that the service neither accepts a truncated request nor waits for the rest
		c.close()
	}
	return err
}

func (c *conn) readResponse(r *http.Request) (*http.Response, error) {
	for {
		res, err := http.ReadResponse(c.in, r)
		if err != nil || res.StatusCode/100 != 1 || res.StatusCode == http.StatusSwitchingProtocols {
			return res, err
		}
		if trace := httptrace.ContextClientTrace(r.Context()); trace != nil && trace.Got1xxResponse != nil {
			if err := trace.Got1xxResponse(res.StatusCode, textproto.MIMEHeader(res.Header)); err != nil {
				return nil, err
			}
			c.readLimit = c.client.MaxHeaderBytes
		}
	}
}

// release ends the current request, and pools or closes the connection. Extra bytes
// after the response close it, since they would be read as the next response.
func (c *conn) release(reusable bool) {
	if c.detachContext() && reusable && c.in.Buffered() == 0 && c.awaitWriter() && !c.writeFailed {
		c.used = true
		c.client.putIdle(c)
	} else {
		c.close()
	}
}

// awaitWriter reports whether the request's body, if any, was written completely.
func (c *conn) awaitWriter() bool {
	if c.writeDone == nil {
		return true
	}
	if len(c.writeDone) > 0 { // as it nearly always is, so no timer is needed
		return <-c.writeDone == nil
	}
	select {
	case err := <-c.writeDone:
		return err == nil
	case <-time.After(writerGrace):
		return false
	}
}

// rewind prepares r, which has failed on c, to be sent again. It returns nil if the body
// cannot be read again.
func (c *conn) rewind(r *http.Request) *http.Request {
	if r.Body == nil {
		return r
	}
	if r.GetBody == nil {
		return nil
	}
	select {
	case <-c.writeDone:
	case <-time.After(writerGrace):
		return nil
	}
	content, err := r.GetBody()
	if err != nil {
		return nil
	}
	again := *r
	again.Body = content
	return &again
}

func (c *conn) Read(p []byte) (int, error) {
	if c.readLimit <= 0 {
		return 0, errHeaderTooLong
	}
	n, err := c.socket.Read(p[:min(len(p), c.readLimit)])
	c.readLimit -= n
	c.readAny = c.readAny || n > 0
	return n, err
}

func (c *conn) Write(p []byte) (int, error) {
	c.wroteAny.Store(true)
	n, err := c.socket.Write(p)
	c.writeFailed = c.writeFailed || err != nil
	return n, err
}

// ReadFrom makes c.out send each piece of a body immediately, instead of when its buffer
// is full.
func (c *conn) ReadFrom(r io.Reader) (int64, error) { return io.Copy(struct{ io.Writer }{c}, r) }

// A body is a response body that releases its connection when it ends. Read and Close
// must be called from one goroutine.
type body struct {
	content  io.Reader // never closed, since Close would drain it
	conn     *conn     // nil once it has ended
	reusable bool
	err      error
}

func (b *body) Read(p []byte) (n int, err error) {
	if b.conn == nil {
		return 0, b.err
	}
	if n, err = b.content.Read(p); err != nil {
		b.end(err)
	}
	return n, err
}

func (b *body) Close() error {
	if b.conn != nil {
		b.end(http.ErrBodyReadAfterClose)
	}
	return nil
}

func (b *body) end(err error) {
	b.conn.release(b.reusable && err == io.EOF) //nolint:errorlint // only io.EOF itself is a clean end
	b.conn = nil
	b.err = err
}

// BodyBuffered reports whether res came from a Client and its whole body is already
// buffered, so that reading it cannot block.
func BodyBuffered(res *http.Response) bool {
	b, ok := res.Body.(*body)
	return ok && b.conn != nil && res.ContentLength >= 0 && int64(b.conn.in.Buffered()) >= res.ContentLength
}
