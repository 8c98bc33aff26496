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
	"github.com/darkfork/darkfork/proxy/internal/via"
	"github.com/darkfork/darkfork/redact"
)

// The list's compressor makes channels when it is first used, which must not be
// inside one test's fake time.
func TestMain(m *testing.M) {
	for range must(clients.Read(context.Background(), "testdata/clients.csv", clients.Options{})).All() {
		break
	}
	m.Run()
}

// latency is how long a rig's services take.
const latency = 10 * time.Millisecond

// A rig is a fork with no sockets, so that a run can take days of fake time.
type rig struct {
	Options
	t     *testing.T
	start time.Time
	log   lockedBuffer

	// prod and test answer a request. Nil means 200.
	prod, test func(sent) capture.Leg
	// flushing, unless nil, stands for a sink that is slow or fails.
	flushing func(context.Context) error

	mu        sync.Mutex
	sent      []sent
	pairs     []*capture.Pair
	manifests []capture.Manifest
}

// A sent request is what reached production.
type sent struct {
	*http.Request
	line, body string // the method and target
	client     int    // the number in its id
	at         time.Duration
	note       via.Note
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

// inRig runs a test in fake time, on a list of the clients c0, c1 and so on.
func inRig(t *testing.T, clients int, test func(*testing.T, *rig)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) { test(t, newRig(t, clients)) })
}

func newRig(t *testing.T, clients int) *rig {
	r := &rig{t: t, start: time.Now()}
	list := "id,segment\n"
	for i := range clients {
		list += fmt.Sprintf("c%d,s%d\n", i, i%3)
	}
	r.Options = Options{
		Run: "week", Clients: r.file("clients.csv", list), Steps: []Step{{Request: "GET /clients/{{client}}"}}, State: t.TempDir(),
		Recording: capture.Options{Sink: capture.Folder(t.TempDir()), Redactor: redactor("a key for the tests alone")},
		Logger:    slog.New(slog.NewTextHandler(&r.log, nil)),
	}
	return r
}

func redactor(key string) *redact.Redactor {
	return must(redact.New(redact.Options{Key: []byte(key)}))
}

func (r *rig) file(name, text string) string {
	name = filepath.Join(r.t.TempDir(), name)
	if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
		r.t.Fatal(err)
	}
	return name
}

func (r *rig) try(ctx context.Context) (*Summary, error) {
	return runWith(ctx, r.Options, func(to *replay) error { to.fork = r; return nil })
}

// finish runs to the end.
func (r *rig) finish() *Summary {
	r.t.Helper()
	s, err := r.try(r.t.Context())
	if err != nil || !s.Finished {
		r.t.Fatalf("got %+v, %v\n%s", s, err, r.log.String())
	}
	return s
}

// fails runs until an error that holds want.
func (r *rig) fails(want string) {
	r.t.Helper()
	if _, err := r.try(r.t.Context()); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") {
		r.t.Fatalf("got %v, want one line with %q", err, want)
	}
}

func (r *rig) forget() { r.sent, r.pairs, r.manifests = nil, nil, nil }

func (r *rig) send(req *http.Request) (*capture.Pair, bool, error) {
	s := sent{Request: req, line: req.Method + " " + req.URL.RequestURI(), at: time.Since(r.start), note: via.ParseNote(req.Header.Get(via.Replay))}
	s.client, _ = strconv.Atoi(strings.TrimPrefix(req.Header.Get(via.Client), "c"))
	if req.Body != nil {
		s.body = string(must(io.ReadAll(req.Body)))
	}
	p := &capture.Pair{ID: req.Header.Get(via.Pair), Client: req.Header.Get(via.Client), Prod: status(200), Test: status(200)}
	r.mu.Lock()
	if r.sent = append(r.sent, s); r.prod != nil {
		p.Prod = r.prod(s)
	}
	if s.note.ProdOnly {
		p.Test = capture.Leg{}
	} else if r.test != nil {
		p.Test = r.test(s)
	}
	r.mu.Unlock()
	select {
	case <-time.After(max(latency, p.Prod.Duration, p.Test.Duration)):
	case <-req.Context().Done():
		p.Prod = capture.Leg{Failure: capture.Timeout}
	}
	return p, false, nil
}

func (r *rig) submit(_ context.Context, p *capture.Pair) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.pairs = append(r.pairs, p)
	return nil
}

func (r *rig) writeManifest(_ context.Context, m capture.Manifest) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.manifests = append(r.manifests, m)
	return nil
}

func (r *rig) flush(ctx context.Context) error {
	if r.flushing != nil {
		return r.flushing(ctx)
	}
	return nil
}

func (*rig) close(context.Context) error { return nil }

func status(code int, header ...string) capture.Leg {
	leg := capture.Leg{Status: code, Header: http.Header{}}
	for pair := range slices.Chunk(header, 2) {
		leg.Header.Add(pair[0], pair[1])
	}
	return leg
}

func says(body string) capture.Leg { return capture.Leg{Status: 200, Body: []byte(body)} }

// when answers with leg where the condition holds, and otherwise with 200.
func when(holds func(sent) bool, leg capture.Leg) func(sent) capture.Leg {
	return func(s sent) capture.Leg {
		if holds(s) {
			return leg
		}
		return status(200)
	}
}

func during(from, until time.Duration) func(sent) bool {
	return func(s sent) bool { return from <= s.at && s.at < until }
}

func among(from, until int) func(sent) bool {
	return func(s sent) bool { return from <= s.client && s.client < until }
}

func (r *rig) count(holds func(sent) bool) int {
	return len(slices.DeleteFunc(slices.Clone(r.sent), func(s sent) bool { return !holds(s) }))
}

func (r *rig) lines() (lines []string) {
	for _, s := range r.sent {
		lines = append(lines, strings.TrimSpace(s.line+" "+s.body))
	}
	return lines
}

// outcomes counts the recorded pairs by how their legs ended.
func (r *rig) outcomes() map[string]int {
	counts := map[string]int{}
	for _, p := range r.pairs {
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

func (r *rig) clients() (ids []string) {
	for _, p := range r.pairs {
		ids = append(ids, p.Client)
	}
	slices.Sort(ids)
	return ids
}

// done is what the manifests say of each client.
func (r *rig) done() map[string]string {
	said := map[string]string{}
	for _, m := range r.manifests {
		for _, d := range m.Done {
			said[d.Client] = strings.TrimSpace(fmt.Sprint(d.Pairs, " ", d.Problem))
		}
	}
	return said
}

func (r *rig) finals() int {
	return len(slices.DeleteFunc(slices.Clone(r.manifests), func(m capture.Manifest) bool { return !m.Final }))
}

func (r *rig) logged(want string) {
	r.t.Helper()
	if !strings.Contains(r.log.String(), want) {
		r.t.Errorf("the log does not have %q:\n%s", want, r.log.String())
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
