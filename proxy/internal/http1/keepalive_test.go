//go:build unix

package http1

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"
)

// pass makes the idle connections look as if that much time had passed.
func (s *service) pass(d time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, c := range s.idle {
		c.idleSince = c.idleSince.Add(-d)
	}
}

// The service keeps a connection for two hours, and each write comes just before that. The
// connection is still open, and would close as the write arrives.
func TestAWriteNeverTakesAConnectionThatIsAboutToClose(t *testing.T) {
	s := newService(t)
	s.IdleTimeout, s.MinKeepAlive = 10*time.Hour, 6*time.Minute
	// One that was never used lasts longer, which says nothing of the others.
	s.putIdle(must(s.dial(t.Context())))
	s.pass(9 * time.Hour)
	for dials := int32(2); dials < 6; dials++ {
		s.expectOK(dials)
		s.awaitOpen(1) // the one that was passed over holds none of the service's workers
		s.pass(2*time.Hour - time.Second)
	}
}

func TestWritesReuseConnectionsForHalfOfWhatOneHasSurvived(t *testing.T) {
	s := newService(t)
	s.IdleTimeout, s.MinKeepAlive = 10*time.Hour, 6*time.Minute
	s.expectOK(1)
	s.pass(3 * time.Hour)
	s.expectOK(2)
	s.pass(time.Hour)
	s.expectOK(2)

	// The service now closes connections sooner than it did, so what was learned is void.
	for range 2 {
		(<-s.sockets).Close()
	}
	eventually(t, "the close has arrived", func() bool { return !s.idle[0].isOpen() })
	s.expectOK(3)
	s.pass(time.Hour)
	s.expectOK(4)
}

func TestARequestThatCanBeSentAgainTakesAnyOpenConnection(t *testing.T) {
	s := newService(t)
	s.IdleTimeout, s.MinKeepAlive = 10*time.Hour, time.Minute
	s.expectOK(1)
	s.pass(time.Hour)
	if body, err := s.fetch(requestFor(okResponse), true); body != "fine" || s.dials.Load() != 1 {
		t.Errorf("got %q, %v after %d dials", body, err, s.dials.Load())
	}
}

func TestAnIdleTLSConnectionIsCheckedThroughItsTLS(t *testing.T) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "fine") }))
	defer server.Close()
	s := newService(t)
	s.TLS = server.Client().Transport.(*http.Transport).TLSClientConfig.Clone()
	s.TLS.ServerName, s.TLS.ClientSessionCache = "example.com", tls.NewLRUClientSessionCache(1)
	s.Dial = func(context.Context) (net.Conn, error) {
		s.dials.Add(1)
		return net.Dial("tcp", server.Listener.Addr().String())
	}
	// A connection that was never used has a session ticket to read, which is no reason to drop it.
	s.putIdle(must(s.dial(t.Context())))
	eventually(t, "the ticket is read", func() bool {
		_, read := s.TLS.ClientSessionCache.Get("example.com")
		return s.idle[0].isOpen() && read
	})
	s.expectOK(1)
	s.expectOK(1)
	server.CloseClientConnections()
	eventually(t, "the close has arrived", func() bool { return !s.idle[0].isOpen() })
	s.expectOK(2)
}
