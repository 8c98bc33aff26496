package redisstore

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"strings"

	"github.com/gomodule/redigo/redis"
)

const maxConnections = 16

var errClosed = errors.New("the store is closed")

// A command is a name and its arguments.
type command []any

// A pool holds the connections to a server. It stands in for redis.Pool, whose writes no context
// can end, and which hands out connections that the server has closed.
type pool struct {
	location
	dial   func(context.Context, string) (net.Conn, error)
	calls  chan struct{} // one for each that is under way
	idle   chan *conn
	open   context.Context
	cancel context.CancelFunc // ends open, and so every connection
}

type conn struct {
	redis.Conn
	socket net.Conn
	detach func() bool // from the pool's end
}

func newPool(at location, dial func(context.Context, string) (net.Conn, error)) *pool {
	p := &pool{location: at, dial: dial, calls: make(chan struct{}, maxConnections), idle: make(chan *conn, maxConnections)}
	p.open, p.cancel = context.WithCancel(context.Background())
	return p
}

// do sends the commands in one round trip, and returns their replies. They must be safe to repeat.
func (p *pool) do(ctx context.Context, commands []command) (replies []any, err error) {
	select {
	case p.calls <- struct{}{}:
		defer func() { <-p.calls }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	select {
	case c := <-p.idle:
		if replies, err = p.use(ctx, c, commands); !isSpoiled(err) { // else it may only have been stale
			return replies, err
		}
	default:
	}
	c, err := p.connect(ctx)
	if err != nil {
		return nil, err
	}
	return p.use(ctx, c, commands)
}

// use sends the commands on c, and then keeps or closes it.
func (p *pool) use(ctx context.Context, c *conn, commands []command) ([]any, error) {
	replies, err := c.do(ctx, commands)
	if isSpoiled(err) {
		c.close()
	} else {
		p.idle <- c // there is room, since a call connects only if none is idle
	}
	return replies, err
}

// isSpoiled reports whether a connection is of no use after err. One that a failover has left with a
// replica is, since the server's name may now lead to the new primary.
func isSpoiled(err error) bool {
	reply, isReply := errors.AsType[redis.Error](err)
	return err != nil && (!isReply || strings.HasPrefix(string(reply), "READONLY"))
}

func (p *pool) connect(ctx context.Context) (*conn, error) {
	if p.open.Err() != nil {
		return nil, errClosed
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	socket, err := p.dial(ctx, p.address)
	if err != nil {
		return nil, err
	}
	stream := socket
	if p.tls != nil {
		secure := tls.Client(socket, p.tls)
		if err := secure.HandshakeContext(ctx); err != nil {
			_ = socket.Close()
			return nil, fmt.Errorf("TLS handshake: %w", err)
		}
		stream = secure
	}
	c := &conn{redis.NewConn(stream, 0, 0), socket, context.AfterFunc(p.open, func() { _ = socket.Close() })}
	if _, err := c.do(ctx, p.handshake()); err != nil {
		c.close()
		return nil, err
	}
	return c, nil
}

func (at location) handshake() (commands []command) {
	switch {
	case at.user != "":
		commands = append(commands, command{"AUTH", at.user, at.password})
	case at.password != "":
		commands = append(commands, command{"AUTH", at.password})
	}
	if at.database != 0 {
		commands = append(commands, command{"SELECT", at.database})
	}
	return commands
}

func (c *conn) close() {
	c.detach()
	_ = c.socket.Close()
}

// do returns the first error among the replies.
func (c *conn) do(ctx context.Context, commands []command) (replies []any, err error) {
	stop := context.AfterFunc(ctx, func() { _ = c.socket.Close() })
	defer func() {
		if !stop() {
			replies, err = nil, ctx.Err()
		}
	}()
	for _, command := range commands {
		if err := c.Send(command[0].(string), command[1:]...); err != nil {
			return nil, err
		}
	}
	if err := c.Flush(); err != nil {
		return nil, err
	}
	replies = make([]any, len(commands))
	var refusal error
	for i := range replies {
		replies[i], err = c.Receive()
		if isSpoiled(err) {
			return nil, err
		}
		refusal = cmp.Or(refusal, err)
	}
	return replies, refusal
}
