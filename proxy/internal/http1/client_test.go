//go:build unix

package http1

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"testing/iotest"
	"time"
)

const (
	watchdog   = time.Minute // only stops a test that hangs
	okResponse = "HTTP/1.1 200 OK\r\nContent-Length: 4\r\n\r\nfine"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for tick, start := time.Tick(time.Millisecond), time.Now(); !holds(); <-tick {
		if time.Since(start) > watchdog {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// A service is a test server with a Client for it. It responds with the text of the
// request's Respond header, in which ~ stands for CRLF. It then closes the connection if
// the request has a Then header.
type service struct {
	*Client
	t                     *testing.T
	dials, open, requests atomic.Int32
	sockets               chan net.Conn
}

func newService(t *testing.T) *service {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	s := &service{t: t, sockets: make(chan net.Conn, 100)}
	s.Client = &Client{IdleTimeout: time.Hour, MinKeepAlive: time.Hour, MaxAge: time.Hour, MaxIdle: 10, MaxHeaderBytes: 1000, WriteErrorGrace: watchdog, Dial: func(context.Context) (net.Conn, error) {
		s.dials.Add(1)
		s.open.Add(1)
		return net.Dial("tcp", listener.Addr().String())
	}}
	go func() {
		for socket, err := listener.Accept(); err == nil; socket, err = listener.Accept() {
			s.sockets <- socket
			go s.serve(socket)
		}
	}()
	t.Cleanup(func() {
		s.CloseIdle()
		s.awaitOpen(0)
		listener.Close()
	})
	return s
}

func (s *service) serve(socket net.Conn) {
	defer s.open.Add(-1)
	defer socket.Close()
	for in := bufio.NewReader(socket); ; {
		r, err := http.ReadRequest(in)
		if err != nil {
			return
		}
		if _, err := io.Copy(io.Discard, r.Body); err != nil {
			return
		}
		s.requests.Add(1)
		fmt.Fprint(socket, strings.ReplaceAll(r.Header.Get("Respond"), "~", "\r\n"))
		if r.Header["Then"] != nil {
			return
		}
	}
}

func (s *service) awaitOpen(connections int32) {
	s.t.Helper()
	eventually(s.t, fmt.Sprint(connections, " connections are open"), func() bool { return s.open.Load() == connections })
}

// requestFor returns a request to which the service sends the given response.
func requestFor(answer string) *http.Request {
	r := must(http.NewRequest(http.MethodGet, "http://service.test/", nil))
	r.Header.Set("Respond", strings.ReplaceAll(answer, "\r\n", "~"))
	return r
}

func (s *service) fetch(r *http.Request, retry bool) (string, error) {
	res, _, err := s.Do(r, retry)
	if err != nil {
		return "", err
	}
	defer res.Body.Close()
	body, err := io.ReadAll(res.Body)
	return string(body), err
}

// expectOK sends a request with no retry. It checks the response, and the total number
// of dials so far.
func (s *service) expectOK(dials int32) {
	s.t.Helper()
	if body, err := s.fetch(requestFor(okResponse), false); body != "fine" || err != nil || s.dials.Load() != dials {
		s.t.Fatalf("got %q, %v after %d dials, want fine after %d", body, err, s.dials.Load(), dials)
	}
}

func TestAConnectionIsKeptOnlyAfterAWholeAnswerAndNoMore(t *testing.T) {
	const stale = "HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\nstale"
	for name, c := range map[string]struct {
		method, answer string
		kept           bool
	}{
		"a length":          {"GET", okResponse, true},
		"chunks":            {"GET", "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n1\r\na\r\n0\r\nX: 1\r\n\r\n", true},
		"no body":           {"GET", "HTTP/1.1 204 No Content\r\n\r\n", true},
		"a head":            {"HEAD", "HTTP/1.1 200 OK\r\nContent-Length: 4\r\n\r\n", true},
		"hints first":       {"GET", "HTTP/1.1 103 Early Hints\r\n\r\n" + okResponse, true},
		"Connection: close": {"GET", "HTTP/1.1 204 No Content\r\nConnection: close\r\n\r\n", false},
		"HTTP/1.0":          {"GET", "HTTP/1.0 200 OK\r\nContent-Length: 0\r\n\r\n", false},
		"a switch":          {"GET", "HTTP/1.1 101 Switching Protocols\r\n\r\n", false},
		"a second answer":   {"GET", okResponse + stale, false},
		"a body for HEAD":   {"HEAD", okResponse, false},
	} {
		t.Run(name, func(t *testing.T) {
			s := newService(t)
			r := requestFor(c.answer)
			r.Method = c.method
			must(s.fetch(r, false))
			s.expectOK(map[bool]int32{true: 1, false: 2}[c.kept])
		})
	}
}

func TestClosingAnUnreadBodyClosesItsConnection(t *testing.T) {
	s := newService(t)
	res, _, _ := s.Do(requestFor("HTTP/1.1 200 OK\r\nContent-Length: 100\r\n\r\npart"), false)
	if BodyBuffered(res) {
		t.Error("part of a body counts as arrived")
	}
	res.Body.Close()
	if _, err := res.Body.Read(make([]byte, 1)); !errors.Is(err, http.ErrBodyReadAfterClose) {
		t.Errorf("a read after Close: %v", err)
	}
	s.awaitOpen(0)

	res, _, _ = s.Do(requestFor(okResponse), false)
	defer res.Body.Close()
	if !BodyBuffered(res) {
		t.Error("a body that came with its head has not arrived")
	}
}

func TestAnIdleConnectionThatTheServiceTouchedIsNotUsed(t *testing.T) {
	for name, touch := range map[string]func(net.Conn){
		"it hung up":         func(c net.Conn) { c.Close() },
		"it reset":           func(c net.Conn) { _ = c.(*net.TCPConn).SetLinger(0); c.Close() },
		"it spoke first":     func(c net.Conn) { fmt.Fprint(c, "HTTP/1.1 408 Request Timeout\r\nContent-Length: 0\r\n\r\n") },
		"it sent a last bit": func(c net.Conn) { fmt.Fprint(c, "xx") },
	} {
		t.Run(name, func(t *testing.T) {
			s := newService(t)
			s.expectOK(1)
			touch(<-s.sockets)
			eventually(t, "that has arrived", func() bool { return !s.idle[0].isOpen() })
			s.expectOK(2)
		})
	}
}

func TestARequestIsSentAgainOnlyIfThatIsAllowedAndNoResponseBegan(t *testing.T) {
	for name, c := range map[string]struct {
		reused, retry bool
		answer, body  string
		once          bool // the request has no GetBody
		sent          int32
	}{
		"allowed":           {reused: true, retry: true, sent: 2},
		"with a body":       {reused: true, retry: true, body: "b", sent: 2},
		"with a spent body": {reused: true, retry: true, body: "b", once: true, sent: 1},
		"not allowed":       {reused: true, sent: 1},
		"a new connection":  {retry: true, sent: 1},
		"half an answer":    {reused: true, retry: true, answer: "HTTP/1.1 2", sent: 1},
	} {
		t.Run(name, func(t *testing.T) {
			s := newService(t)
			if c.reused {
				s.expectOK(1)
				s.requests.Store(0)
			}
			r := must(http.NewRequest(http.MethodGet, "http://service.test/", strings.NewReader(c.body)))
			r.Header = http.Header{"Respond": {c.answer}, "Then": {"hang up"}}
			if c.once {
				r.GetBody = nil
			}
			_, sent, err := s.Do(r, c.retry) //nolint:bodyclose // there is none
			if err == nil || !sent || s.requests.Load() != c.sent {
				t.Errorf("sent %v, %d times, with %v; want %d times and an error", sent, s.requests.Load(), err, c.sent)
			}
		})
	}
}

func TestAnInvalidOrCanceledRequestIsNotSent(t *testing.T) {
	ended, end := context.WithCancel(t.Context())
	end()
	s := newService(t)
	for want, changes := range map[error][]func(*http.Request){
		ErrInvalid: {
			func(r *http.Request) { r.Method = "GET /" },
			func(r *http.Request) { r.Header["A b"] = []string{"c"} },
			func(r *http.Request) { r.Trailer = http.Header{"A b": nil} },
			func(r *http.Request) { r.Header["A"] = []string{"b\r\nC: d"} },
		},
		context.Canceled: {func(r *http.Request) { *r = *r.WithContext(ended) }},
	} {
		for _, change := range changes {
			r := requestFor(okResponse)
			change(r)
			if _, sent, err := s.Do(r, true); sent || !errors.Is(err, want) { //nolint:bodyclose // there is none
				t.Errorf("%s %v: sent %v, with %v; want %v", r.Method, r.Header, sent, err, want)
			}
		}
	}
	s.expectOK(1)
}

func TestACutRequestDoesNotLookWhole(t *testing.T) {
	s := newService(t)
	r := requestFor(okResponse)
	r.Method, r.Body = http.MethodPost, io.NopCloser(io.MultiReader(strings.NewReader("half"), iotest.ErrReader(errors.New("cut"))))
	if _, err := s.fetch(r, false); err == nil {
		t.Error("it was answered")
	}
	s.awaitOpen(0)
	if s.requests.Load() != 0 {
		t.Error("the service took it")
	}
}

func TestTheContextEndsAWaitForTheHeadersOrTheBody(t *testing.T) {
	for _, answer := range []string{"", "HTTP/1.1 200 OK\r\nContent-Length: 100\r\n\r\npart"} {
		s := newService(t)
		s.expectOK(1)
		ctx, cancel := context.WithCancel(t.Context())
		failed := make(chan error)
		go func() {
			_, err := s.fetch(requestFor(answer).WithContext(ctx), true)
			failed <- err
		}()
		eventually(t, "it is asked", func() bool { return s.requests.Load() == 2 })
		cancel()
		if <-failed == nil {
			t.Errorf("after %q, no error", answer)
		}
		s.awaitOpen(0)
		s.expectOK(2)
	}
}

func TestAContextThatEndsLaterLeavesTheConnectionOpen(t *testing.T) {
	s := newService(t)
	ctx, cancel := context.WithCancel(t.Context())
	must(s.fetch(requestFor(okResponse).WithContext(ctx), false))
	cancel()
	s.expectOK(1)
}

func TestHeadersAreLimitedAndTheBodyIsNot(t *testing.T) {
	s := newService(t)
	long := strings.Repeat("x", 2000)
	for _, answer := range []string{"HTTP/1.1 204 No Content\r\nX: " + long + "\r\n\r\n", strings.Repeat("HTTP/1.1 102 Processing\r\n\r\n", 100) + okResponse} {
		if _, err := s.fetch(requestFor(answer), false); err == nil {
			t.Errorf("%.40q was taken", answer)
		}
	}
	if got := must(s.fetch(requestFor("HTTP/1.1 200 OK\r\nContent-Length: 2000\r\n\r\n"+long), false)); got != long {
		t.Errorf("a long body came as %d bytes", len(got))
	}
}
