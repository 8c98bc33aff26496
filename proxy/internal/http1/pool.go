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
func (c *Client) connect(ctx context.Context, oneChance bool) (*conn, error) {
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
		if idle := c.getIdle(oneChance); idle != nil {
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

// getIdle returns the most recently used idle connection that is still open, or nil. For a
// request that has only one chance, it returns none that the service may be about to close.
func (c *Client) getIdle(oneChance bool) *conn {
	for {
		last := c.popIdle(oneChance)
		if last == nil {
			return nil
		}
		if time.Now().Before(last.retireAt) {
			if last.isOpen() {
				return last
			}
			c.observeClosed(time.Since(last.idleSince))
		}
		last.close()
	}
}

func (c *Client) popIdle(oneChance bool) *conn {
	c.mu.Lock()
	defer c.mu.Unlock()
	isTooIdle := func() bool {
		return oneChance && len(c.idle) > 0 && !c.keepAlive.isSafe(time.Since(c.idle[len(c.idle)-1].idleSince), c.MinKeepAlive)
	}
	if isTooIdle() {
		c.probeOldest()
	}
	n := len(c.idle)
	if n == 0 || isTooIdle() {
		return nil
	}
	last := c.idle[n-1]
	c.idle = slices.Delete(c.idle, n-1, n)
	return last
}

// probeOldest teaches c.keepAlive how long the oldest open connection has been idle, and drops
// the closed ones before it. The caller holds mu.
func (c *Client) probeOldest() {
	for len(c.idle) > 0 {
		oldest := c.idle[0]
		open := oldest.isOpen()
		c.keepAlive.observe(time.Since(oldest.idleSince), open)
		if open {
			return
		}
		c.idle = slices.Delete(c.idle, 0, 1)
		_ = oldest.raw.Close() // unlike a TLS close, this never waits
	}
}

// observeClosed notes that the service closed a connection that had been idle for that long.
func (c *Client) observeClosed(idle time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.keepAlive.observe(idle, false)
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
	c.mu.Lock()
	c.probeOldest()
	c.mu.Unlock()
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
