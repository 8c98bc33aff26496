package proxy

import (
	"bufio"
	"bytes"
	"context"
	"crypto/tls"
	"flag"
	"fmt"
	"io"
	"log"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/redact"
)

// The tests use little CPU, and mostly wait for the recorder to send a batch. So more of
// them run at once than there are cores, unless -parallel says otherwise.
func TestMain(m *testing.M) {
	must(0, flag.Set("test.parallel", "16"))
	m.Run()
}

// watchdog only stops a test that hangs.
const watchdog = time.Minute

func take[T any](t *testing.T, from <-chan T, what string) T {
	t.Helper()
	select {
	case v := <-from:
		return v
	case <-time.After(watchdog):
		t.Fatalf("gave up waiting for %s", what)
		panic("unreachable")
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	tick, giveUp := time.Tick(time.Millisecond), time.After(watchdog)
	for !holds() {
		select {
		case <-tick:
		case <-giveUp:
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %.300v, want %.300v", what, fmt.Sprint(got), fmt.Sprint(want))
	}
}

// An arrival is a request as an origin got it.
type arrival struct {
	*http.Request
	body string
}

// An origin answers with its name, until a test gives it a script.
type origin struct {
	*httptest.Server
	name     string
	arrivals chan arrival
	release  chan struct{} // closed to end hang

	mu     sync.Mutex
	script http.HandlerFunc
	raw    bool
}

func newOrigin(name string) *origin {
	o := &origin{name: name, arrivals: make(chan arrival, 1000), release: make(chan struct{})}
	o.Server = httptest.NewUnstartedServer(o)
	o.Config.DisableGeneralOptionsHandler = true
	o.Config.ErrorLog = log.New(io.Discard, "", 0)
	o.says(name)
	return o
}

func (o *origin) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	o.mu.Lock()
	script, raw := o.script, o.raw
	o.mu.Unlock()
	var body []byte
	if !raw {
		body, _ = io.ReadAll(r.Body)
	}
	o.arrivals <- arrival{r, string(body)}
	script(w, r)
}

func (o *origin) does(script http.HandlerFunc) { o.set(script, false) }

// doesAtOnce runs the script with the body still unread.
func (o *origin) doesAtOnce(script http.HandlerFunc) { o.set(script, true) }

func (o *origin) set(script http.HandlerFunc, raw bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.script, o.raw = script, raw
}

func (o *origin) says(body string, header ...string) { o.answers(http.StatusOK, body, header...) }

func (o *origin) answers(status int, body string, header ...string) {
	o.does(func(w http.ResponseWriter, _ *http.Request) {
		for _, line := range header {
			name, value, _ := strings.Cut(line, ": ")
			w.Header().Add(name, value)
		}
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	})
}

// writes sends bytes that need not be HTTP, and hangs up.
func (o *origin) writes(wire string) {
	o.does(func(w http.ResponseWriter, _ *http.Request) {
		if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
			defer conn.Close()
			fmt.Fprint(conn, wire)
		}
	})
}

// hangs answers only once the origin is released.
func (o *origin) hangs() {
	o.does(func(w http.ResponseWriter, r *http.Request) {
		select {
		case <-o.release:
			fmt.Fprint(w, "late")
		case <-r.Context().Done():
		}
	})
}

func (o *origin) got(t *testing.T) arrival {
	t.Helper()
	return take(t, o.arrivals, "a request at "+o.name)
}

// A fixture is a served Proxy between origins, all on real sockets unless it is inMemory.
type fixture struct {
	t                   *testing.T
	prod, test, control *origin
	options             Options
	serve               ServeOptions
	maxBody             int
	tap                 bool // it stands before prod, and pairs takes its calls

	proxy     *Proxy
	names     sync.Map // see resolve
	redactor  *redact.Redactor
	pairs     chan gjson.Result
	manifests chan gjson.Result
	log       safeLog
	signal    context.CancelFunc
	stop      func()
}

type safeLog struct {
	sync.Mutex
	text strings.Builder
}

func (l *safeLog) Write(b []byte) (int, error) {
	l.Lock()
	defer l.Unlock()
	return l.text.Write(b)
}

func (l *safeLog) String() string {
	l.Lock()
	defer l.Unlock()
	return l.text.String()
}

func (l *safeLog) has(text string) bool { return strings.Contains(l.String(), text) }

func (f *fixture) Write(_ context.Context, lines []byte) error {
	for line := range bytes.Lines(lines) {
		switch record := gjson.ParseBytes(line); record.Get("kind").Str {
		case "pair", "call":
			if f.pairs != nil { // nil in a test that has too many to keep
				f.pairs <- record
			}
		case "manifest":
			f.manifests <- record
		}
	}
	return nil
}

func (f *fixture) WriteTally(ctx context.Context, line []byte) error { return f.Write(ctx, line) }

func (*fixture) Flush(context.Context) error { return nil }
func (*fixture) Close(context.Context) error { return nil }

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// ownClient stands in for http.DefaultClient, whose connections an httptest.Server of a
// parallel test closes.
var ownClient = &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}

func listen() net.Listener { return must(net.Listen("tcp", "127.0.0.1:0")) }

// newFixture starts the origins, lets prepare change the settings, and serves.
func newFixture(t *testing.T, prepare ...func(*fixture)) *fixture {
	t.Helper()
	f := &fixture{t: t, prod: newOrigin("prod"), test: newOrigin("test"), control: newOrigin("control"), pairs: make(chan gjson.Result, 1000)}
	f.manifests = make(chan gjson.Result, 1000)
	f.options.Prod.URL = "http://" + f.prod.Listener.Addr().String()
	f.options.Test.URL = "http://" + f.test.Listener.Addr().String()
	f.options.ForkWrites = true
	f.options.Logger = slog.New(slog.NewTextHandler(&f.log, nil))
	f.serve = ServeOptions{Traffic: listen(), Admin: listen(), Drain: time.Millisecond}
	for _, change := range prepare {
		change(f)
	}
	for _, o := range []*origin{f.prod, f.test, f.control} {
		if o.URL == "" {
			o.Start()
		}
		t.Cleanup(o.Close)
	}

	f.redactor = must(redact.New(redact.Options{Key: []byte("0123456789abcdef"), Readable: []string{"$"}})) // tests tell legs apart by their text
	f.options.Recorder = must(capture.NewRecorder(capture.Options{Sink: f, Redactor: f.redactor, MaxBody: f.maxBody, OfCalls: f.tap, Logger: f.options.Logger}))
	if f.tap {
		f.proxy = must(NewTap("pricing", f.options))
	} else {
		f.proxy = must(New(f.options))
	}
	f.proxy.shared.Files.Connect = f.connectLeg
	ctx, signal := context.WithCancel(context.Background())
	served := make(chan error, 1)
	go func() { served <- f.proxy.Serve(ctx, f.serve) }()

	f.signal = signal
	f.stop = sync.OnceFunc(func() {
		signal()
		equal(t, "Serve's error", take(t, served, "Serve to return"), nil)
		equal(t, "the recorder's error", f.options.Recorder.Close(context.Background()), nil)
		// Whatever a test did, nothing may stay held, and every request is counted.
		equal(t, "legs in flight", f.proxy.group.Legs(), 0)
		eventually(t, "no bytes are held", func() bool { return f.options.Recorder.Budget().Held() == 0 })
		tally := f.options.Recorder.Tally()
		equal(t, "requests accounted for", tally.NotForked+tally.Recorded, tally.Seen)
	})
	t.Cleanup(f.stop)
	return f
}

func withControl(f *fixture) { f.options.Control.URL = "http://" + f.control.Listener.Addr().String() }

// plainAndTLS runs a test with the legs in the clear, and again over TLS.
func plainAndTLS(t *testing.T, test func(t *testing.T, legs func(*fixture))) {
	t.Run("plain", func(t *testing.T) { test(t, func(*fixture) {}) })
	t.Run("TLS", func(t *testing.T) {
		_, pool := certificate()
		test(t, func(f *fixture) {
			for o, upstream := range map[*origin]*Upstream{f.prod: &f.options.Prod, f.test: &f.options.Test} {
				o.StartTLS()
				*upstream = Upstream{URL: o.URL, TLS: &tls.Config{RootCAs: pool}}
			}
		})
	})
}

// deadTest points the test leg at a port that nothing can listen on.
func deadTest(f *fixture) { f.options.Test.URL = "http://127.0.0.1:0" }

func (f *fixture) pair() gjson.Result {
	f.t.Helper()
	return take(f.t, f.pairs, "a pair in the sink")
}

// outcome is the next pair's legs, each as its status or its error.
func (f *fixture) outcome() string {
	f.t.Helper()
	pair := f.pair()
	return pair.Get("prod.status").Raw + pair.Get("prod.error").Str + " " + pair.Get("test.status").Raw + pair.Get("test.error").Str
}

// A wire is a client's connection, written by hand.
type wire struct {
	net.Conn
	t  *testing.T
	in *bufio.Reader
}

func (f *fixture) dial() *wire {
	conn := must(connect(f.serve.Traffic))
	f.t.Cleanup(func() { _ = conn.Close() })
	_ = conn.SetDeadline(time.Now().Add(watchdog))
	return &wire{conn, f.t, bufio.NewReader(conn)}
}

func (w *wire) send(text string) { fmt.Fprint(w, text) }

// start sends the head of a request, given as "GET /a".
func (w *wire) start(line string, header ...string) {
	w.send(strings.Join(append([]string{line + " HTTP/1.1", "Host: shop.test"}, header...), "\r\n") + "\r\n\r\n")
}

// A reply is an answer as the client got it.
type reply struct {
	*http.Response
	body string
	cut  error
}

func (w *wire) head(method string) *reply {
	w.t.Helper()
	res, err := http.ReadResponse(w.in, &http.Request{Method: method}) //nolint:bodyclose // the connection is closed instead
	if err != nil {
		w.t.Fatalf("no answer: %v", err)
	}
	return &reply{Response: res}
}

func (w *wire) reply(method string) *reply {
	w.t.Helper()
	r := w.head(method)
	body, err := io.ReadAll(r.Body)
	r.body, r.cut = string(body), err
	return r
}

func (w *wire) ask(line, body string, header ...string) *reply {
	w.t.Helper()
	if body != "" {
		header = append(header, fmt.Sprint("Content-Length: ", len(body)))
	}
	w.start(line, header...)
	w.send(body)
	return w.reply(strings.Fields(line)[0])
}

func (f *fixture) ask(line, body string, header ...string) *reply {
	f.t.Helper()
	w := f.dial()
	defer w.Close()
	return w.ask(line, body, header...)
}

// awaitCounted waits until n requests have reached the recorder.
func (f *fixture) awaitCounted(n int64) {
	f.t.Helper()
	eventually(f.t, fmt.Sprint(n, " requests are counted"), func() bool { return f.options.Recorder.Tally().Seen >= n })
}
