package replay

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/internal/clients"
	"github.com/darkfork/darkfork/proxy/internal/replayapi"
	"github.com/darkfork/darkfork/redact"
)

// The client list's compressor creates shared channels on first use. That must happen
// outside any synctest bubble.
func TestMain(m *testing.M) {
	for range must(clients.Read(context.Background(), "testdata/clients.csv", clients.Options{})).All() {
		break
	}
	m.Run()
}

// latency is how long a fixture's services take to answer.
const latency = 10 * time.Millisecond

// A fixture is a fake fork with no sockets, so that a run can take days of fake time.
type fixture struct {
	Options
	t     *testing.T
	start time.Time
	log   lockedBuffer

	// prod and test answer a request. Nil means 200.
	prod, test func(sentRequest) capture.Leg
	// onFlush, if not nil, simulates a sink that is slow or fails.
	onFlush func(context.Context) error

	mu        sync.Mutex
	sent      []sentRequest
	pairs     []*capture.Pair
	manifests []capture.Manifest
}

// A sentRequest is a request that reached production.
type sentRequest struct {
	*http.Request
	line, body string // line is the method and target
	client     int    // the number in its id
	at         time.Duration
	info       replayapi.RequestInfo
}

type lockedBuffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *lockedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

// withFixture runs a test in fake time, on a list of the clients c0, c1 and so on.
func withFixture(t *testing.T, clients int, test func(*testing.T, *fixture)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) { test(t, newFixture(t, clients)) })
}

func newFixture(t *testing.T, clients int) *fixture {
	f := &fixture{t: t, start: time.Now()}
	list := []byte("id,segment\n")
	for i := range clients {
		list = fmt.Appendf(list, "c%d,s%d\n", i, i%3)
	}
	f.Options = Options{
		Run: "week", Clients: f.writeFile("clients.csv", string(list)), Steps: []Step{{Request: "GET /clients/{{client}}"}}, State: t.TempDir(),
		Recording: capture.Options{Sink: capture.Folder(t.TempDir()), Redactor: redactor("a key for the tests alone")},
		Logger:    slog.New(slog.NewTextHandler(&f.log, nil)),
	}
	return f
}

func redactor(key string) *redact.Redactor {
	return must(redact.New(redact.Options{Key: []byte(key)}))
}

func (f *fixture) writeFile(name, text string) string {
	name = filepath.Join(f.t.TempDir(), name)
	if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
		f.t.Fatal(err)
	}
	return name
}

func (f *fixture) runReplay(ctx context.Context) (*Summary, error) {
	return runWith(ctx, f.Options, func(to *replay) error { to.fork = f; return nil })
}

// mustFinish runs the replay, and fails the test unless it finishes.
func (f *fixture) mustFinish() *Summary {
	f.t.Helper()
	s, err := f.runReplay(f.t.Context())
	if err != nil || !s.Finished {
		f.t.Fatalf("got %+v, %v\n%s", s, err, f.log.String())
	}
	return s
}

// mustFail runs the replay, and expects a one-line error that contains want.
func (f *fixture) mustFail(want string) {
	f.t.Helper()
	if _, err := f.runReplay(f.t.Context()); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") {
		f.t.Fatalf("got %v, want one line with %q", err, want)
	}
}

func (f *fixture) reset() { f.sent, f.pairs, f.manifests = nil, nil, nil }

func (f *fixture) send(req *http.Request, _ bool) (*capture.Pair, bool, error) {
	s := sentRequest{Request: req, line: req.Method + " " + req.URL.RequestURI(), at: time.Since(f.start), info: replayapi.ParseRequestInfo(req.Header.Get(replayapi.ReplayHeader))}
	s.client, _ = strconv.Atoi(strings.TrimPrefix(req.Header.Get(replayapi.ClientHeader), "c"))
	if req.Body != nil {
		s.body = string(must(io.ReadAll(req.Body)))
	}
	p := &capture.Pair{ID: req.Header.Get(replayapi.PairHeader), Client: req.Header.Get(replayapi.ClientHeader), Prod: status(200), Test: status(200)}
	f.mu.Lock()
	f.sent = append(f.sent, s)
	if f.prod != nil {
		p.Prod = f.prod(s)
	}
	if s.info.ProdOnly {
		p.Test = capture.Leg{}
	} else if f.test != nil {
		p.Test = f.test(s)
	}
	f.mu.Unlock()
	select {
	case <-time.After(max(latency, p.Prod.Duration, p.Test.Duration)):
	case <-req.Context().Done():
		p.Prod = capture.Leg{Failure: capture.Timeout}
	}
	return p, false, nil
}

func (f *fixture) submit(_ context.Context, p *capture.Pair) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.pairs = append(f.pairs, p)
	return nil
}

func (f *fixture) writeManifest(_ context.Context, m capture.Manifest) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.manifests = append(f.manifests, m)
	return nil
}

func (f *fixture) flush(ctx context.Context) error {
	if f.onFlush != nil {
		return f.onFlush(ctx)
	}
	return nil
}

func (*fixture) close(context.Context) error { return nil }

func status(code int, header ...string) capture.Leg {
	leg := capture.Leg{Status: code, Header: http.Header{}}
	for pair := range slices.Chunk(header, 2) {
		leg.Header.Add(pair[0], pair[1])
	}
	return leg
}

func okWithBody(body string) capture.Leg { return capture.Leg{Status: 200, Body: []byte(body)} }

// when answers with leg if the condition holds, and otherwise with 200.
func when(holds func(sentRequest) bool, leg capture.Leg) func(sentRequest) capture.Leg {
	return func(s sentRequest) capture.Leg {
		if holds(s) {
			return leg
		}
		return status(200)
	}
}

func during(from, until time.Duration) func(sentRequest) bool {
	return func(s sentRequest) bool { return from <= s.at && s.at < until }
}

func clientsIn(from, until int) func(sentRequest) bool {
	return func(s sentRequest) bool { return from <= s.client && s.client < until }
}

func (f *fixture) count(holds func(sentRequest) bool) int {
	return len(slices.DeleteFunc(slices.Clone(f.sent), func(s sentRequest) bool { return !holds(s) }))
}

func (f *fixture) lines() (lines []string) {
	for _, s := range f.sent {
		lines = append(lines, strings.TrimSpace(s.line+" "+s.body))
	}
	return lines
}

// outcomes counts the recorded pairs by how their legs ended.
func (f *fixture) outcomes() map[string]int {
	counts := map[string]int{}
	for _, p := range f.pairs {
		end := func(leg capture.Leg) string {
			if leg.Failure != "" {
				return string(leg.Failure)
			}
			return strconv.Itoa(leg.Status)
		}
		counts[end(p.Prod)+" "+end(p.Test)]++
	}
	return counts
}

func (f *fixture) clients() (ids []string) {
	for _, p := range f.pairs {
		ids = append(ids, p.Client)
	}
	slices.Sort(ids)
	return ids
}

// doneInManifests returns each client's number of pairs and problem, as the manifests
// report them.
func (f *fixture) doneInManifests() map[string]string {
	byClient := map[string]string{}
	for _, m := range f.manifests {
		for _, d := range m.Done {
			byClient[d.Client] = strings.TrimSpace(fmt.Sprint(d.Pairs, " ", d.Problem))
		}
	}
	return byClient
}

func (f *fixture) finalManifests() int {
	return len(slices.DeleteFunc(slices.Clone(f.manifests), func(m capture.Manifest) bool { return !m.Final }))
}

func (f *fixture) expectLog(want string) {
	f.t.Helper()
	if !strings.Contains(f.log.String(), want) {
		f.t.Errorf("the log does not have %q:\n%s", want, f.log.String())
	}
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func within[T int | time.Duration](t *testing.T, what string, got, least, most T) {
	t.Helper()
	if got < least || got > most {
		t.Errorf("%s: got %v, want from %v to %v", what, got, least, most)
	}
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}
