package proxy

import (
	"cmp"
	"context"
	"io"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

const emptyFrame = "\x00\x00\x00\x00\x00"

func onlyH2C() *http.Protocols {
	var p http.Protocols
	p.SetUnencryptedHTTP2(true)
	return &p
}

// A streamFixture is in memory, and has one HTTP/2 connection to the proxy. Its client keeps no
// deadline of its own, and takes little that it is not asked to read.
type streamFixture struct {
	*fixture
	client *http.Transport
}

func inStreamFixture(t *testing.T, test func(f *streamFixture), prepare ...func(*fixture)) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, append(prepare, inMemory, func(f *fixture) {
			for _, o := range []*origin{f.prod, f.test, f.control} {
				o.Config.Protocols, o.Config.HTTP2 = onlyH2C(), &http.HTTP2Config{MaxConcurrentStreams: 1000, MaxReceiveBufferPerStream: 64 << 10, MaxReceiveBufferPerConnection: 2 << 20}
			}
		})...)
		client := &http.Transport{
			Protocols: onlyH2C(), HTTP2: &http.HTTP2Config{MaxReceiveBufferPerStream: 1024},
			DialContext: func(context.Context, string, string) (net.Conn, error) { return connect(f.serve.Traffic) },
		}
		defer client.CloseIdleConnections()
		for _, o := range []*origin{f.prod, f.test, f.control} {
			defer o.CloseClientConnections()
		}
		test(&streamFixture{f, client})
	})
}

func (f *streamFixture) send(method string, body io.Reader, timeout string) *http.Response {
	r := must(http.NewRequestWithContext(f.t.Context(), http.MethodPost, "http://proxy/a.B/"+method, body))
	r.Header = http.Header{"Content-Type": {"application/grpc"}, "Grpc-Timeout": {timeout}}
	return must(f.client.RoundTrip(r))
}

// call returns an answer's frames and its grpc-status.
func (f *streamFixture) call(timeout string) string {
	res := f.send("Get", strings.NewReader(emptyFrame), timeout)
	defer res.Body.Close()
	frames, err := io.ReadAll(res.Body)
	equal(f.t, "the answer's error", err, nil)
	return string(frames) + cmp.Or(res.Trailer.Get("Grpc-Status"), res.Header.Get("Grpc-Status"))
}

func sendNow(w http.ResponseWriter, frames string) {
	_, _ = io.WriteString(w, frames)
	_ = http.NewResponseController(w).Flush()
}

func TestAnUploadThatProductionDoesNotReadStallsNoOtherCall(t *testing.T) {
	inStreamFixture(t, func(f *streamFixture) {
		var running atomic.Int64
		f.prod.doesAtOnce(func(w http.ResponseWriter, r *http.Request) {
			if strings.HasSuffix(r.URL.Path, "Import") {
				running.Add(1)
				defer running.Add(-1)
				sendNow(w, "")
				<-r.Context().Done()
			}
			_, _ = io.Copy(w, r.Body)
		})
		upload := strings.Repeat("x", 2<<20)
		var stalled []*http.Response
		for range 20 {
			stalled = append(stalled, f.send("Import", strings.NewReader(upload), "1H")) //nolint:bodyclose // closed below
		}
		synctest.Wait()
		equal(f.t, "another call", f.call("1H"), emptyFrame)
		for _, res := range stalled {
			res.Body.Close()
		}
		synctest.Wait()
		equal(f.t, "uploads that production has after their client has gone", running.Load(), 0)
	}, withoutWrites)
}

func TestManyAnswersThatAreNotReadEachHoldLittle(t *testing.T) {
	inStreamFixture(t, func(f *streamFixture) {
		var sent atomic.Int64
		chunk := strings.Repeat("x", 8<<10)
		f.prod.does(func(w http.ResponseWriter, r *http.Request) {
			sendNow(w, "")
			for strings.HasSuffix(r.URL.Path, "List") && r.Context().Err() == nil {
				sendNow(w, chunk)
				sent.Add(int64(len(chunk)))
			}
			<-r.Context().Done()
		})
		stall := func(method string) (*http.Response, int64) {
			res := f.send(method, strings.NewReader(emptyFrame), "1H")
			synctest.Wait()
			return res, sent.Swap(0)
		}
		first, taken := stall("List")
		defer first.Body.Close()
		equal(f.t, "the first has a wide window", taken >= 256<<10, true)
		for range 255 {
			idle, _ := stall("Watch")
			defer idle.Body.Close()
		}
		last, taken := stall("List")
		defer last.Body.Close()
		equal(f.t, "a later one has a narrow window", taken <= 80<<10, true)
	}, withoutWrites)
}

func TestAGRPCClientGetsTheCodeOfProductionsFailure(t *testing.T) {
	for name, c := range map[string]struct {
		sends, timeout string
		dies           bool
		want, stored   string
	}{
		"it dies in a stream":            {emptyFrame, "1H", true, emptyFrame + "14", "broken"},
		"it dies in a message":           {emptyFrame + "\x00\x00\x00\x00\x09abc", "1H", true, emptyFrame + "14", "broken"},
		"it resets a call":               {"", "1H", false, "13", "broken"},
		"it resets a stream":             {emptyFrame, "1H", false, emptyFrame + "13", "broken"},
		"it ends a call at a deadline":   {"", "1000m", false, "4", "canceled"},
		"it ends a stream at a deadline": {emptyFrame, "1S", false, emptyFrame + "4", ""},
	} {
		t.Run(name, func(t *testing.T) {
			inStreamFixture(t, func(f *streamFixture) {
				f.prod.does(func(w http.ResponseWriter, r *http.Request) {
					if !strings.HasSuffix(r.URL.Path, "Get") {
						return // reflection
					}
					if c.sends != "" {
						sendNow(w, c.sends)
					}
					time.Sleep(time.Second)
					if c.dies {
						f.prod.CloseClientConnections()
					}
					panic(http.ErrAbortHandler)
				})
				equal(f.t, "the answer", f.call(c.timeout), c.want)
				if c.stored != "" {
					equal(f.t, "production's leg", f.pair().Get("prod.error").Str, c.stored)
				}
			})
		})
	}
}

func TestASlowCallWithNoSchemaIsAPairIfItsTestLegHasEnded(t *testing.T) {
	inStreamFixture(t, func(f *streamFixture) {
		for _, o := range []*origin{f.prod, f.control} {
			o.does(func(w http.ResponseWriter, r *http.Request) {
				if strings.HasSuffix(r.URL.Path, "Get") {
					time.Sleep(time.Minute)
				}
				w.Header().Set("Grpc-Status", "0")
			})
		}
		f.test.says("", "Grpc-Status: 13")
		equal(f.t, "the answer", f.call("1H"), "0")
		equal(f.t, "the pair", f.pair().Get("[test.headers.grpc-status.0,control.error]").Raw, `["13","canceled"]`)
	}, withControl, func(f *fixture) { f.options.Routes = []Route{{Match: "POST /a.B/Get", Read: new(true)}} })
}
