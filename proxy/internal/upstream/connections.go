package upstream

import (
	"cmp"
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/darkfork/darkfork/proxy/internal/http1"
	"github.com/darkfork/darkfork/proxy/internal/openfiles"
)

const (
	maxIdleConns = 1024
	minKeepAlive = 100 * time.Millisecond
	// maxShadowHeader bounds the head of a test or control answer, which is in
	// memory before it can be counted.
	maxShadowHeader = 256 << 10
	maxProdHeader   = 10 << 20 // as http.Transport has it
)

// An HTTP/2 window is how much of an answer is taken before its client reads it, and also how much
// arrives in one round trip. So a leg's first requests get a wide one, and the rest a narrow one.
const (
	wideWindow     = 256 << 10
	narrowWindow   = 32 << 10
	maxWideWindows = 256
)

type connectionLimits struct {
	maxHeader int
	maxConns  int // zero for no limit
}

// connections are the ways to reach one service. HTTP/1.1 goes through an http1.Client, and
// HTTP/2 through an http.Transport. An https:// leg uses the Transport until the service has
// answered in HTTP/1.1, and after that for one request in each maxAge, in case that has changed.
type connections struct {
	http1     *http1.Client
	usesHTTP1 atomic.Bool
	mayHTTP2  bool
	h2c       bool
	cleartext *connections    // of an http:// leg, for the requests that need HTTP/2
	upgrades  *http.Transport // HTTP/2 cannot switch protocols, and http1 does not

	// http.Transport has no greatest age for a connection, so the Transport itself is replaced.
	newTransport func(window int) *http.Transport
	maxAge       time.Duration
	mu           sync.Mutex
	wide, narrow *http.Transport // nil until they are first needed
	retireAt     time.Time
}

func newConnections(u *Upstream, dial func(ctx context.Context, address string) (net.Conn, error), limits connectionLimits) *connections {
	c := connectionsFor(u, u.h2c, dial, limits)
	if u.scheme == "http" && !u.h2c && !u.options.HTTP1Only {
		c.cleartext = connectionsFor(u, true, dial, limits)
	}
	return c
}

func connectionsFor(u *Upstream, h2c bool, dial func(ctx context.Context, address string) (net.Conn, error), limits connectionLimits) *connections {
	o, address := u.options, u.Address()
	mayHTTP2 := h2c || u.scheme == "https" && !o.HTTP1Only
	idleTimeout := cmp.Or(o.IdleTimeout, 4*time.Second)
	newTransport := func(protocols http.Protocols, window int) *http.Transport {
		return &http.Transport{
			Proxy:                  limitResends,
			DialContext:            func(ctx context.Context, _, _ string) (net.Conn, error) { return lingering(dial(ctx, address)) },
			TLSClientConfig:        o.TLS.Clone(),
			TLSHandshakeTimeout:    openfiles.ConnectTimeout,
			DisableCompression:     true,
			MaxIdleConnsPerHost:    maxIdleConns,
			MaxConnsPerHost:        limits.maxConns, // a dial outlives the leg that began it, so it needs a bound of its own
			MaxResponseHeaderBytes: int64(limits.maxHeader),
			IdleConnTimeout:        idleTimeout,
			Protocols:              &protocols,
			HTTP2: &http.HTTP2Config{
				// Pings find a dead connection, which would swallow every request. gRPC
				// servers hang up on more than one in five minutes.
				SendPingTimeout:           6 * time.Minute,
				MaxReceiveBufferPerStream: window,
			},
		}
	}
	var offered, onlyHTTP1 http.Protocols
	offered.SetHTTP1(!h2c)
	offered.SetHTTP2(mayHTTP2 && !h2c)
	offered.SetUnencryptedHTTP2(h2c)
	onlyHTTP1.SetHTTP1(true)

	c := &connections{
		upgrades:     newTransport(onlyHTTP1, wideWindow),
		newTransport: func(window int) *http.Transport { return newTransport(offered, window) },
		mayHTTP2:     mayHTTP2,
		h2c:          h2c,
		maxAge:       cmp.Or(o.MaxAge, 30*time.Second),
	}
	c.upgrades.DisableKeepAlives = true
	c.http1 = &http1.Client{
		Dial:        func(ctx context.Context) (net.Conn, error) { return dial(ctx, address) },
		IdleTimeout: idleTimeout, MinKeepAlive: minKeepAlive, MaxAge: c.maxAge, MaxIdle: min(maxIdleConns, cmp.Or(limits.maxConns, maxIdleConns)),
		MaxHeaderBytes: limits.maxHeader, WriteErrorGrace: answerGrace,
	}
	if u.scheme == "https" {
		c.http1.TLS = cmp.Or(o.TLS.Clone(), new(tls.Config))
		c.http1.TLS.ServerName = cmp.Or(c.http1.TLS.ServerName, u.hostname)
		c.http1.TLS.NextProtos = nil
	}
	return c
}

// transport returns the Transport for a request that starts now, or nil if it is for http1.
func (c *connections) transport(narrow bool) *http.Transport {
	if !c.mayHTTP2 && http1.Supported {
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if now := time.Now(); now.After(c.retireAt) {
		go closeIdle(c.wide, c.narrow) // a TLS close can wait
		c.wide, c.narrow, c.retireAt = c.newTransport(wideWindow), c.newTransport(narrowWindow), now.Add(c.maxAge)
	} else if c.usesHTTP1.Load() {
		return nil
	}
	if narrow {
		return c.narrow
	}
	return c.wide
}

// answeredIn takes note of the protocol in which the service answered the Transport.
func (c *connections) answeredIn(protoMajor int) {
	c.usesHTTP1.Store(protoMajor == 1 && http1.Supported)
}

func (c *connections) closeIdle() {
	if c.cleartext != nil {
		c.cleartext.closeIdle()
	}
	c.http1.CloseIdle()
	c.mu.Lock()
	wide, narrow := c.wide, c.narrow
	c.mu.Unlock()
	closeIdle(wide, narrow)
}

func closeIdle(transports ...*http.Transport) {
	for _, t := range transports {
		if t != nil {
			t.CloseIdleConnections()
		}
	}
}
