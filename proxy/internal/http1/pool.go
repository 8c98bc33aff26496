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
func (c *Client) connect(ctx context.Context, noRetry bool) (*conn, error) {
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
		var err error
		dialed, err = c.dial(dialCtx)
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
		if idle := c.getIdle(noRetry); idle != nil {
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

// getIdle returns the most recently used idle connection that is still open, or nil.
//
// For a request with no retry, it returns none that the service may be about to close. It closes
// those, since a service with a worker for each connection may have none left for a new one.
func (c *Client) getIdle(noRetry bool) *conn {
	for {
		now := time.Now()
		last, safe := c.popIdle(now)
		if last == nil {
			return nil
		}
		open := last.isOpen()
		if !open || !safe {
			c.observe(last, now, open)
		}
		if open && (safe || !noRetry) && now.Before(last.retireAt) {
			return last
		}
		last.close()
	}
}

// popIdle also reports whether the service is far from closing the connection.
func (c *Client) popIdle(now time.Time) (last *conn, safe bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	n := len(c.idle)
	if n == 0 {
		return nil, false
	}
	last = c.idle[n-1]
	c.idle = slices.Delete(c.idle, n-1, n)
	return last, c.keepAlive.isSafe(now.Sub(last.idleSince), c.MinKeepAlive)
}

// observe notes whether an idle connection was still open at that time. One that was never used
// shows nothing, since a service gives it the time for a request's headers instead.
func (c *Client) observe(idle *conn, at time.Time, open bool) {
	if idle.used {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.keepAlive.observe(at.Sub(idle.idleSince), open)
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
		c.observe(idle, time.Now(), idle.isOpen())
		idle.close()
	}
}
