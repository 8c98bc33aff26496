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
	r := newRig(t)
	r.prod.hangs()
	w := r.dial()
	w.start("POST /a", "Content-Length: 1")
	w.send("x")
	equal(t, "while production works, the test path has", r.test.got(t).body, "x")
	close(r.prod.release)
	equal(t, "the answer", w.reply("POST").body, "late")
}

func TestTheTestLegOutlivesTheAnswerAndTheConnection(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.test.hangs()
	w := r.dial()
	for range 3 {
		equal(t, "the answer", w.ask("GET /a", "").body, "prod")
		r.test.got(t)
	}
	w.Close()
	close(r.test.release)
	for range 3 {
		equal(t, "the test leg", r.pair().Get("test.text").Str, "late")
	}
}

func TestHowATestLegFails(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		prepare func(*rig)
		want    string
	}{
		"nothing listens":       {deadTest, "unreachable"},
		"it does not speak TLS": {func(r *rig) { r.options.Test.URL = "https://" + r.test.Listener.Addr().String() }, "unreachable"},
		"it hangs up":           {func(r *rig) { r.test.writes("") }, "broken"},
		"it is not HTTP":        {func(r *rig) { r.test.writes("hello\r\n\r\n") }, "broken"},
		"its answer is cut":     {func(r *rig) { r.test.writes("HTTP/1.1 200 OK\r\nContent-Length: 8\r\n\r\nhalf") }, "broken"},
		"it switches protocols": {func(r *rig) { r.test.answers(101, "", "Connection: Upgrade", "Upgrade: x") }, "broken"},
		"it alone is too large": {func(r *rig) { r.test.says(strings.Repeat("x", 9000)); r.maxBody = 100 }, "broken"},
		"it says 500":           {func(r *rig) { r.test.answers(500, "") }, "500"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, c.prepare)
			equal(t, "the answer", r.ask("POST /a", "x").body, "prod")
			equal(t, "the pair", r.outcome(), "200 "+c.want)
		})
	}
}

func TestATestLegTimesOut(t *testing.T) {
	t.Parallel()
	for name, prepare := range map[string]func(*rig){
		"it hangs": func(r *rig) { r.test.hangs() },
		"its body never ends": func(r *rig) {
			r.test.does(func(w http.ResponseWriter, req *http.Request) { w.(http.Flusher).Flush(); <-req.Context().Done() })
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r := newRig(t, inMemory, prepare, func(r *rig) { r.options.TestTimeout = 500 * time.Millisecond })
				equal(t, "the answer", r.ask("POST /a", "x").body, "prod")
				equal(t, "the pair", r.outcome(), "200 timeout")
			})
		})
	}
}

func TestTheControlLegGetsReadsOnly(t *testing.T) {
	t.Parallel()
	r := newRig(t, withControl, func(r *rig) {
		r.options.Routes = []Route{{Match: "POST /search", Read: new(true), TestURL: "/v2/search"}}
	})
	r.ask("POST /orders", "x")
	equal(t, "a write has a control leg", r.pair().Get("control").Exists(), false)
	r.ask("POST /search", "x")
	equal(t, "a read's control leg", r.pair().Get("control.text").Str, "control")
	got := r.control.got(t)
	equal(t, "what control got", got.RequestURI+got.body+got.Header.Get("X-Darkfork-Leg"), "/searchxcontrol")
}

func TestReadsOnly(t *testing.T) {
	t.Parallel()
	r := newRig(t, func(r *rig) {
		r.options.ForkWrites = false
		r.options.Routes = []Route{{Match: "POST /search", Read: new(true)}, {Match: "GET /logout", Read: new(false)}, {Match: "/health", Fork: new(false)}}
	})
	for _, line := range []string{"POST /a", "DELETE /a", "GET /logout", "GET /health", "HEAD /health"} {
		equal(t, line, r.ask(line, "").StatusCode, 200)
	}
	for _, line := range []string{"GET /a", "HEAD /a", "OPTIONS /a", "POST /search"} {
		r.ask(line, "")
		got := r.test.got(t)
		equal(t, "forked", got.Method+" "+got.RequestURI, line)
	}
	r.stop()
	equal(t, "not forked", r.options.Recorder.Tally().NotForked, 5)
	equal(t, "it warned of writes", r.log.has("writes reach"), false)
}

func TestAClientThatHangsUpIsNobodysFault(t *testing.T) {
	t.Parallel()
	r := newRig(t, func(r *rig) { r.options.BreakerFailures = 1 })
	r.prod.hangs()
	r.test.hangs()
	leave := func(line string) {
		w := r.dial()
		w.start(line)
		r.prod.got(t)
		r.test.got(t)
		_ = w.Conn.(*net.TCPConn).CloseWrite()
		_, err := w.in.ReadByte()
		equal(t, "it was sent an answer", err == nil, false)
	}
	leave("GET /a")
	equal(t, "a read", r.outcome(), "canceled canceled")
	leave("DELETE /a")
	close(r.test.release)
	equal(t, "a write runs on", r.outcome(), "canceled 200")

	w := r.dial()
	w.start("POST /a", "Content-Length: 10")
	w.send("half")
	w.Close()
	equal(t, "half an upload", r.outcome(), "canceled canceled")
	equal(t, "production was blamed", r.log.has("production gave no answer"), false)
}

func TestAWriteIsNeverSentTwice(t *testing.T) {
	t.Parallel()
	byEachClient(t, func(t *testing.T, legs func(*rig)) {
		for _, c := range []struct {
			line, body string
			sent       int
		}{
			{"POST /a", "", 1}, {"POST /a", "x", 1}, {"DELETE /a", "", 1}, {"GET /logout", "", 1},
			{"GET /a", "", 2}, // a read is tried again, which shows that the connection was reused
			{"POST /search", "", 2},
		} {
			t.Run(c.line+" "+c.body, func(t *testing.T) {
				t.Parallel()
				r := newRig(t, legs, func(r *rig) {
					r.options.Routes = []Route{{Match: "GET /logout", Read: new(false)}, {Match: "POST /search", Read: new(true)}}
					r.options.Prod.IdleTimeout, r.options.Test.IdleTimeout = time.Hour, time.Hour
				})
				r.ask("GET /warm", "")
				r.pair()
				r.prod.writes("")
				r.test.writes("")
				equal(t, "the status", r.ask(c.line, c.body, "Idempotency-Key: 1").StatusCode, 502)
				equal(t, "the pair", r.outcome(), "broken broken")
				equal(t, c.line+" at production", len(r.prod.arrivals)-1, c.sent)
				equal(t, c.line+" at the test path", len(r.test.arrivals)-1, c.sent)
			})
		}
	})
}

func TestAReadThatBreaksConnectionsIsTriedAgainOnce(t *testing.T) {
	t.Parallel()
	byEachClient(t, func(t *testing.T, legs func(*rig)) {
		r := newRig(t, legs)
		r.prod.hangs()
		var pooled [5]*wire
		for i := range pooled {
			pooled[i] = r.dial()
			pooled[i].start("GET /warm")
			r.prod.got(t)
		}
		close(r.prod.release)
		for _, w := range pooled {
			w.reply("GET")
		}
		r.prod.writes("")
		equal(t, "the status", r.ask("GET /poison", "").StatusCode, 502)
		equal(t, "requests at production", len(r.prod.arrivals), 2)
	})
}

// It is not parallel, since another test could take the port that it frees.
func TestAReadThatCrashesTheTestPathIsAFinding(t *testing.T) {
	byEachClient(t, func(t *testing.T, legs func(*rig)) {
		r := newRig(t, legs)
		r.ask("GET /warm", "")
		r.pair()
		r.test.does(func(http.ResponseWriter, *http.Request) {
			r.test.Listener.Close()
			panic(http.ErrAbortHandler)
		})
		r.ask("GET /poison", "")
		equal(t, "the read that crashed it", r.outcome(), "200 broken")
		r.ask("GET /a", "")
		equal(t, "the next", r.outcome(), "200 unreachable")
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
			switch body = append(body, data.Data()...); {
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
		r := newRig(t, func(r *rig) {
			r.options.Prod.URL, r.options.Test.URL = retiring(t, refusals, &taken), retiring(t, refusals, &taken)
		})
		got := r.ask("POST /a", "order")
		equal(t, "what happened", fmt.Sprint(got.StatusCode, " ", got.body, ", ", r.outcome(), ", taken ", taken.Load()), want)
	}
}
