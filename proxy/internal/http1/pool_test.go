//go:build unix

package http1

import (
	"context"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

func TestIdleConnectionsAreBoundedInNumberAndAge(t *testing.T) {
	s := newService(t)
	s.MaxIdle = 2
	var bodies [5]io.Reader
	for i := range bodies {
		res, _, _ := s.Do(requestFor(okResponse), false)
		defer res.Body.Close()
		bodies[i] = res.Body
	}
	s.awaitOpen(5)
	must(io.ReadAll(io.MultiReader(bodies[:]...)))
	s.awaitOpen(2)

	s = newService(t)
	s.IdleTimeout = time.Millisecond
	for dials := range int32(3) { // the expiry timer stops when the pool is empty, and must restart
		s.expectOK(dials + 1)
		s.awaitOpen(0)
	}
}

func TestARequestThatWaitsToConnectTakesAConnectionThatFallsIdle(t *testing.T) {
	const waiting = maxSpareDials + 5
	s := newService(t)
	s.MaxIdle = 100
	held, _, err := s.Do(requestFor(okResponse), false)
	if err != nil {
		t.Fatal(err)
	}
	defer held.Body.Close()

	var pending atomic.Int32
	dial := s.Dial
	accept := make(chan struct{})
	s.Dial = func(ctx context.Context) (net.Conn, error) {
		pending.Add(1)
		defer pending.Add(-1)
		select {
		case <-accept:
			return dial(ctx)
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	ctx, cancel := context.WithTimeout(t.Context(), watchdog)
	defer cancel()
	var requests sync.WaitGroup
	for range waiting {
		requests.Go(func() {
			if body, err := s.fetch(requestFor(okResponse).WithContext(ctx), false); body != "fine" || err != nil {
				t.Errorf("got %q, %v", body, err)
			}
		})
	}
	eventually(t, "all of them dial", func() bool { return pending.Load() == waiting })
	must(io.ReadAll(held.Body))
	requests.Wait()

	eventually(t, "only the spare dials go on", func() bool { return pending.Load() == maxSpareDials && s.addSpareDials(0) == maxSpareDials })
	close(accept)
	eventually(t, "their connections are kept", func() bool { return s.addSpareDials(0) == 0 })
	if len(s.idle) != 1+maxSpareDials {
		t.Errorf("%d connections are idle", len(s.idle))
	}
}
