package proxy

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/net/http2"
)

func TestLegsRunAtOnce(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.prod.hangs()
	w := f.dial()
	w.start("POST /a", "Content-Length: 1")
	w.send("x")
	equal(t, "while production works, the test path has", f.test.got(t).body, "x")
	close(f.prod.release)
	equal(t, "the answer", w.reply("POST").body, "late")
}

func TestTheTestLegOutlivesTheAnswerAndTheConnection(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.test.hangs()
	w := f.dial()
	for range 3 {
		equal(t, "the answer", w.ask("GET /a", "").body, "prod")
		f.test.got(t)
	}
	w.Close()
	close(f.test.release)
	for range 3 {
		equal(t, "the test leg", f.pair().Get("test.text").Str, "late")
	}
}

func TestHowATestLegFails(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		prepare func(*fixture)
		want    string
	}{
		"nothing listens":       {deadTest, "unreachable"},
		"it does not speak TLS": {func(f *fixture) { f.options.Test.URL = "https://" + f.test.Listener.Addr().String() }, "unreachable"},
		"it hangs up":           {func(f *fixture) { f.test.writes("") }, "broken"},
		"it is not HTTP":        {func(f *fixture) { f.test.writes("hello\r\n\r\n") }, "broken"},
		"its answer is cut":     {func(f *fixture) { f.test.writes("HTTP/1.1 200 OK\r\nContent-Length: 8\r\n\r\nhalf") }, "broken"},
		"it switches protocols": {func(f *fixture) { f.test.answers(101, "", "Connection: Upgrade", "Upgrade: x") }, "broken"},
		"it alone is too large": {func(f *fixture) { f.test.says(strings.Repeat("x", 9000)); f.maxBody = 100 }, "broken"},
		"it says 500":           {func(f *fixture) { f.test.answers(500, "") }, "500"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, c.prepare)
			equal(t, "the answer", f.ask("POST /a", "x").body, "prod")
			equal(t, "the pair", f.outcome(), "200 "+c.want)
		})
	}
}

func TestATestLegTimesOut(t *testing.T) {
	t.Parallel()
	for name, prepare := range map[string]func(*fixture){
		"it hangs": func(f *fixture) { f.test.hangs() },
		"its body never ends": func(f *fixture) {
			f.test.does(func(w http.ResponseWriter, req *http.Request) { w.(http.Flusher).Flush(); <-req.Context().Done() })
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				f := newFixture(t, inMemory, prepare, func(f *fixture) { f.options.TestTimeout = 500 * time.Millisecond })
				equal(t, "the answer", f.ask("POST /a", "x").body, "prod")
				equal(t, "the pair", f.outcome(), "200 timeout")
			})
		})
	}
}

func TestTheControlLegGetsReadsOnly(t *testing.T) {
	t.Parallel()
	f := newFixture(t, withControl, func(f *fixture) {
		f.options.Routes = []Route{{Match: "POST /search", Read: new(true), TestURL: "/v2/search"}}
	})
	f.ask("POST /orders", "x")
	equal(t, "a write has a control leg", f.pair().Get("control").Exists(), false)
	f.ask("POST /search", "x")
	equal(t, "a read's control leg", f.pair().Get("control.text").Str, "control")
	got := f.control.got(t)
	equal(t, "what control got", got.RequestURI+got.body+got.Header.Get("X-Darkfork-Leg"), "/searchxcontrol")
}

func TestReadsOnly(t *testing.T) {
	t.Parallel()
	f := newFixture(t, func(f *fixture) {
		f.options.ForkWrites = false
		f.options.Routes = []Route{{Match: "POST /search", Read: new(true)}, {Match: "GET /logout", Read: new(false)}, {Match: "/health", Fork: new(false)}}
	})
	for _, line := range []string{"POST /a", "DELETE /a", "GET /logout", "GET /health", "HEAD /health"} {
		equal(t, line, f.ask(line, "").StatusCode, 200)
	}
	for _, line := range []string{"GET /a", "HEAD /a", "OPTIONS /a", "POST /search"} {
		f.ask(line, "")
		got := f.test.got(t)
		equal(t, "forked", got.Method+" "+got.RequestURI, line)
	}
	f.stop()
	equal(t, "not forked", f.options.Recorder.Tally().NotForked, 5)
	equal(t, "it warned of writes", f.log.has("writes reach"), false)
}

func TestAClientThatHangsUpIsNobodysFault(t *testing.T) {
	t.Parallel()
	f := newFixture(t, func(f *fixture) { f.options.BreakerFailures = 1 })
	f.prod.hangs()
	f.test.hangs()
	leave := func(line string) {
		w := f.dial()
		w.start(line)
		f.prod.got(t)
		f.test.got(t)
		_ = w.Conn.(*net.TCPConn).CloseWrite()
		_, err := w.in.ReadByte()
		equal(t, "it was sent an answer", err == nil, false)
	}
	leave("GET /a")
	equal(t, "a read", f.outcome(), "canceled canceled")
	leave("DELETE /a")
	close(f.test.release)
	equal(t, "a write runs on", f.outcome(), "canceled 200")

	w := f.dial()
	w.start("POST /a", "Content-Length: 10")
	w.send("half")
	w.Close()
	equal(t, "half an upload", f.outcome(), "canceled canceled")
	equal(t, "production was blamed", f.log.has("production gave no answer"), false)
}

// warm leaves each leg with an idle connection. Over TLS, the first only finds out the protocol.
func (f *fixture) warm() {
	for range 2 {
		f.ask("GET /warm", "")
		f.prod.got(f.t)
		f.test.got(f.t)
		f.pair()
	}
}

func TestAWriteIsNeverSentTwice(t *testing.T) {
	t.Parallel()
	plainAndTLS(t, func(t *testing.T, legs func(*fixture)) {
		for _, c := range []struct {
			line, body string
			sent       int
		}{
			{"POST /a", "", 1}, {"POST /a", "x", 1}, {"DELETE /a", "", 1}, {"GET /logout", "", 1}, {chargeByGet, "", 1},
			{"GET /a", "", 2}, // a read is tried again, which shows that the connection was reused
			{"POST /search", "", 2}, {"GET /graphql?query=%7Ba%7D", "", 2},
		} {
			t.Run(c.line+" "+c.body, func(t *testing.T) {
				t.Parallel()
				f := newFixture(t, legs, func(f *fixture) {
					f.options.Routes = []Route{{Match: "GET /logout", Read: new(false)}, {Match: "POST /search", Read: new(true)}}
					f.options.Prod.IdleTimeout, f.options.Test.IdleTimeout = time.Hour, time.Hour
				})
				f.warm()
				f.prod.writes("")
				f.test.writes("")
				equal(t, "the status", f.ask(c.line, c.body, "Idempotency-Key: 1").StatusCode, 502)
				equal(t, "the pair", f.outcome(), "broken broken")
				equal(t, c.line+" at production", len(f.prod.arrivals), c.sent)
				equal(t, c.line+" at the test path", len(f.test.arrivals), c.sent)
			})
		}
	})
}

func TestAReadThatBreaksConnectionsIsTriedAgainOnce(t *testing.T) {
	t.Parallel()
	plainAndTLS(t, func(t *testing.T, legs func(*fixture)) {
		f := newFixture(t, legs)
		f.warm()
		f.prod.hangs()
		var pooled [5]*wire
		for i := range pooled {
			pooled[i] = f.dial()
			pooled[i].start("GET /warm")
			f.prod.got(t)
		}
		close(f.prod.release)
		for _, w := range pooled {
			w.reply("GET")
		}
		f.prod.writes("")
		equal(t, "the status", f.ask("GET /poison", "").StatusCode, 502)
		equal(t, "requests at production", len(f.prod.arrivals), 2)
	})
}

// It is not parallel, since another test could take the port that it frees.
func TestAReadThatCrashesTheTestPathIsAFinding(t *testing.T) {
	plainAndTLS(t, func(t *testing.T, legs func(*fixture)) {
		f := newFixture(t, legs)
		f.warm()
		f.test.does(func(http.ResponseWriter, *http.Request) {
			f.test.Listener.Close()
			panic(http.ErrAbortHandler)
		})
		f.ask("GET /poison", "")
		equal(t, "the read that crashed it", f.outcome(), "200 broken")
		f.ask("GET /a", "")
		equal(t, "the next", f.outcome(), "200 unreachable")
	})
}

// retiring is an HTTP/2 service that turns its first requests away, each by
// retiring its connection once the whole body has come. It then echoes.
func retiring(t *testing.T, refusals int32, taken *atomic.Int32) string {
	var requests atomic.Int32
	serve := func(conn net.Conn) {
		defer conn.Close()
		_, _ = io.CopyN(io.Discard, conn, int64(len(http2.ClientPreface)))
		frames := http2.NewFramer(conn, conn)
		var body []byte
		for err := frames.WriteSettings(); err == nil; {
			var frame http2.Frame
			frame, err = frames.ReadFrame()
			data, _ := frame.(*http2.DataFrame)
			if data == nil {
				continue
			}
			body = append(body, data.Data()...)
			switch {
			case !data.StreamEnded():
			case requests.Add(1) <= refusals:
				err = frames.WriteGoAway(0, http2.ErrCodeNo, nil)
			default:
				taken.Add(1)
				const status200 = 0x88
				err = errors.Join(frames.WriteHeaders(http2.HeadersFrameParam{StreamID: data.StreamID, BlockFragment: []byte{status200}, EndHeaders: true}),
					frames.WriteData(data.StreamID, true, body))
			}
		}
	}
	listener := listen()
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go serve(conn)
		}
	}()
	return fmt.Sprint("h2c://", listener.Addr())
}

func TestAWriteThatHTTP2TurnsAwayIsOfferedAgain(t *testing.T) {
	t.Parallel()
	for refusals, want := range map[int32]string{1: "200 order, 200 200, taken 2", 100: "502 , unreachable unreachable, taken 0"} {
		var taken atomic.Int32
		f := newFixture(t, func(f *fixture) {
			f.options.Prod.URL, f.options.Test.URL = retiring(t, refusals, &taken), retiring(t, refusals, &taken)
		})
		got := f.ask("POST /a", "order")
		equal(t, "what happened", fmt.Sprint(got.StatusCode, " ", got.body, ", ", f.outcome(), ", taken ", taken.Load()), want)
	}
}
