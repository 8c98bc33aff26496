package http1

import (
	"context"
	"slices"
	"time"
)

// maxSpareDials limits the dials that continue, to fill the pool, after their request no
// longer needs them.
const maxSpareDials = 16

// connect dials a new connection, but returns a pooled one if one becomes idle first. A
// service that is slow to accept may still be answering on its existing connections.
func (c *Client) connect(ctx context.Context) (*conn, error) {
	c.mu.Lock()
	if c.idleReady == nil {
		c.idleReady = make(chan struct{}, 1)
	}
	c.mu.Unlock()

	var dialed *conn
	dialDone := make(chan error, 1)
	dialCtx, cancelDial := context.WithCancel(context.Background())
	go func() {
		defer cancelDial()
		socket, err := c.Dial(dialCtx)
		if err == nil {
			dialed = newConn(c, socket)
		}
		dialDone <- err
	}()
	// detach lets the dial finish for the pool, or cancels it if there are too many.
	detach := func() {
		if c.addSpareDials(1) > maxSpareDials {
			cancelDial()
		}
		defer c.addSpareDials(-1)
		if <-dialDone == nil {
			c.putIdle(dialed)
		}
	}
	for {
		if idle := c.getIdle(); idle != nil {
			go detach()
			return idle, nil
		}
		select {
		case <-c.idleReady:
		case err := <-dialDone:
			return dialed, err
		case <-ctx.Done():
			go detach()
			return nil, ctx.Err()
		}
	}
}

func (c *Client) addSpareDials(n int) int {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.spareDials += n
	return c.spareDials
}

// getIdle returns the most recently used idle connection that is still usable, or nil.
func (c *Client) getIdle() *conn {
	for {
		c.mu.Lock()
		n := len(c.idle)
		if n == 0 {
			c.mu.Unlock()
			return nil
		}
		last := c.idle[n-1]
		c.idle = slices.Delete(c.idle, n-1, n)
		c.mu.Unlock()
		if last.usable() {
			return last
		}
		last.close()
	}
}

func (c *Client) putIdle(idle *conn) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.idle) >= c.MaxIdle {
		idle.close()
		return
	}
	idle.idleSince = time.Now()
	c.idle = append(c.idle, idle)
	if c.expiry == nil {
		c.expiry = time.AfterFunc(c.IdleTimeout, c.expire)
	}
	select {
	case c.idleReady <- struct{}{}:
	default:
	}
}

func (c *Client) expire() {
	c.closeIdle(c.IdleTimeout)
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.idle) == 0 {
		c.expiry = nil
	} else {
		c.expiry.Reset(c.IdleTimeout - time.Since(c.idle[0].idleSince))
	}
}

// CloseIdle closes the connections that are not in use.
func (c *Client) CloseIdle() { c.closeIdle(0) }

func (c *Client) closeIdle(atLeast time.Duration) {
	c.mu.Lock()
	n := 0
	for n < len(c.idle) && time.Since(c.idle[n].idleSince) >= atLeast {
		n++
	}
	old := slices.Clone(c.idle[:n])
	c.idle = slices.Delete(c.idle, 0, n)
	c.mu.Unlock()
	for _, idle := range old {
		idle.close()
	}
}
