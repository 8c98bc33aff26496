//go:build unix

package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/darkfork/darkfork/internal/awstest"
	"github.com/darkfork/darkfork/internal/firehosetest"
)

// A stream is a fake Firehose with its lake, and the folder of a sidecar that ships to it.
type stream struct {
	*firehosetest.Fake
	t         *testing.T
	dir, lake string
	env       []string
}

func newStream(t *testing.T, faults firehosetest.Faults) *stream {
	t.Parallel()
	f := &stream{t: t, dir: t.TempDir(), lake: t.TempDir()}
	f.Fake = firehosetest.New(f.lake)
	f.Set(faults)
	server := httptest.NewServer(f)
	t.Cleanup(server.Close)
	f.env = awstest.Env(server.URL)
	return f
}

// numbered is legs whose answer has the number at the end of the path.
func numbered(t *testing.T) string {
	service := serve(t, func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, `{"n":%s,"text":"%s"}`, filepath.Base(r.URL.Path), strings.Repeat("word ", 300))
	})
	return legs(service, service) + "client_from: request\nroutes: [{match: 'GET /skip/{n}', fork: false}]\n"
}

func (f *stream) sidecar(config string) *sidecar {
	return startSidecar(f.t, f.dir, "firehose: "+firehosetest.Stream+"\n"+config, f.env...)
}

// run is a command in the sidecar's folder, with no redaction key.
func (f *stream) run(args ...string) (output string, status int) {
	cmd := command(f.t, args...)
	cmd.Dir, cmd.Env = f.dir, append(append(cmd.Env, f.env...), "DARKFORK_REDACT_KEY=")
	out, err := cmd.CombinedOutput()
	return string(out), exitStatus(err)
}

func (f *stream) spooled() string { return (&sidecar{lake: filepath.Join(f.dir, "spool")}).stored() }

// score picks from the JSON report of the lake.
func (f *stream) score(path string) gjson.Result {
	out, _ := command(f.t, "parity", f.lake, "--format", "json").Output()
	return gjson.GetBytes(out, path)
}

// accounts checks that each request that the test sent is a pair, not forked or
// dropped, and returns the number dropped.
func (f *stream) accounts(forked, skipped int64) (dropped int64) {
	f.t.Helper()
	got := f.score("{pairs,coverage}")
	dropped = got.Get("pairs.dropped").Int()
	want := fmt.Sprintf("[%d,%[1]d,%d,%d,0,0]", forked-dropped, skipped, forked+skipped)
	if got.Get("[pairs.total,pairs.compared,coverage.not_forked,coverage.seen,coverage.unclosed,pairs.unreadable]").Raw != want {
		f.t.Errorf("of %d requests forked and %d not, the report says %s", forked, skipped, got)
	}
	if stats := f.Stats(); stats.OverLimit+stats.Split > 0 {
		f.t.Errorf("a call was over a limit, or a line was split: %+v", stats)
	}
	return dropped
}

// load sends GET path/N for N from 1 up to count, or until the sidecar is gone,
// and returns when each answer came.
func (s *sidecar) load(path string, count int64) map[int64]time.Time {
	const callers = 8
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: callers}}
	defer client.CloseIdleConnections()
	answered := map[int64]time.Time{}
	var next atomic.Int64
	var mu sync.Mutex
	var calling sync.WaitGroup
	for range callers {
		calling.Go(func() {
			for n := next.Add(1); n <= count; n = next.Add(1) {
				res, err := client.Get(fmt.Sprint("http://", s.listen, path, "/", n))
				if err != nil {
					return
				}
				body, _ := io.ReadAll(res.Body)
				if res.Body.Close() == nil && gjson.GetBytes(body, "n").Int() == n {
					mu.Lock()
					answered[n] = time.Now()
					mu.Unlock()
				}
			}
		})
	}
	calling.Wait()
	return answered
}

func (s *sidecar) serves(path string, count int64) {
	s.t.Helper()
	if got := len(s.load(path, count)); int64(got) != count {
		s.t.Fatalf("%d of %d requests got production's answer", got, count)
	}
}

// shows waits until the metrics have a line that matches.
func (s *sidecar) shows(pattern string) {
	s.t.Helper()
	line, giveUp := regexp.MustCompile("(?m)^"+pattern+"$"), time.After(3*time.Minute) // hung calls come at random, and each costs 5 s
	for tick := time.Tick(20 * time.Millisecond); ; {
		metrics := send(s.t, http.DefaultClient, http.MethodGet, "http://"+s.admin+"/metrics", "")
		if line.MatchString(metrics) {
			return
		}
		select {
		case <-tick:
		case <-giveUp:
			s.t.Fatalf("%s is not in:\n%s", pattern, metrics)
		}
	}
}

func TestSIGTERMShipsEverything(t *testing.T) {
	f := newStream(t, firehosetest.Faults{Records: 0.3, Throttled: 0.3})
	s := f.sidecar(numbered(t) + "lake: s3://bucket/for-parity\n")
	s.serves("/fork", 500)
	s.serves("/skip", 7)
	s.stop()
	if f.accounts(500, 7) != 0 || f.score("pairs.duplicate").Raw != "0" || strings.TrimSpace(f.spooled()) != "" {
		t.Errorf("pairs were dropped, repeated or left behind:\n%s", s.log.String())
	}
}

func TestAKillLosesAtMostTheLastSecond(t *testing.T) {
	f := newStream(t, firehosetest.Faults{Records: 0.3, Quota: 300_000})
	config := numbered(t)
	s := f.sidecar(config)
	loaded := make(chan map[int64]time.Time)
	go func() { loaded <- s.load("/fork", 1<<30) }()
	s.shows(`darkfork_firehose_records_total\{outcome="shipped"\} \d\d+`)
	s.shows(`darkfork_spool_age_seconds [2-9]\..*`)
	killed := time.Now()
	_ = s.cmd.Process.Kill()
	_ = s.cmd.Wait()
	answered, before := <-loaded, f.Stats().Bytes

	f.Set(firehosetest.Faults{})
	s = f.sidecar(config)
	s.serves("/skip", 1)
	s.stop()
	for line := range strings.Lines(f.Delivered()) {
		delete(answered, gjson.Get(line, "prod.json.n").Int())
	}
	for n, at := range answered {
		if killed.Sub(at) > time.Second {
			t.Fatalf("request %d is lost, though it was answered %s before the kill", n, killed.Sub(at))
		}
	}
	if got := f.score("{pairs,coverage}"); got.Get("coverage.unclosed").Int() != 1 || got.Get("pairs.unreadable").Int() > 1 || f.Stats().Bytes == before {
		t.Errorf("after %+v, the report says %s", f.Stats(), got)
	}
}

func TestTwoHugeAnswersFailOnTheirLastField(t *testing.T) {
	f := newStream(t, firehosetest.Faults{Records: 0.3})
	dice := rand.New(rand.NewPCG(1, 2))
	var noise []string // of words that redaction leaves alone
	for size := 0; size < 3<<20; size += 1003 {
		text := make([]byte, 1000)
		for i := range text {
			const letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ        "
			text[i] = letters[dice.IntN(len(letters))]
		}
		noise = append(noise, string(text))
	}
	answer := func(last int) string {
		return serve(t, func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprintf(w, `{"noise":%s,"last":%d}`, must(json.Marshal(noise)), last)
		})
	}
	s := f.sidecar(legs(answer(100), answer(200)))
	s.get("/big", "X-Client-Id: C1007")
	s.stop()
	f.accounts(1, 0)
	if got := f.score("[verdict,results.0.worst.path,results.0.worst.test]").Raw; got != `["fail","$.last",200]` || f.Stats().Bytes < 6<<20 {
		t.Errorf("got %s, from %+v", got, f.Stats())
	}
}

func TestAFullSpoolDropsAndCountsAndProductionGoesOn(t *testing.T) {
	f := newStream(t, firehosetest.Faults{Down: true})
	s := f.sidecar(numbered(t) + "spool_size: 600KB\n")
	s.serves("/fork", 1000)
	s.serves("/skip", 7)
	s.await("the spool is full")
	s.shows(`darkfork_firehose_records_total\{outcome="dropped"\} [1-9].*`)
	s.shows(`darkfork_spool_size_bytes [3-6]\d{5}`)
	if size := len(f.spooled()); size > 600_000+4096 {
		t.Errorf("the spool has %d bytes", size)
	}
	f.Set(firehosetest.Faults{})
	s.stop()
	if dropped := f.accounts(1000, 7); dropped == 0 || dropped == 1000 {
		t.Errorf("%d pairs were dropped", dropped)
	}
}

func TestAMissingStreamIsLoudAndMendsItself(t *testing.T) {
	f := newStream(t, firehosetest.Faults{Code: "ResourceNotFoundException"})
	s := f.sidecar(numbered(t))
	s.await("cannot write to Firehose.*ResourceNotFoundException.*create the stream")
	s.serves("/fork", 50)
	s.shows(`darkfork_firehose_errors_total\{error="ResourceNotFoundException"\} \d+`)
	s.shows(`darkfork_firehose_breaker_open 1`)
	if ready, err := http.Get("http://" + s.admin + "/readyz"); err != nil || ready.Body.Close() != nil || ready.StatusCode != http.StatusOK {
		t.Errorf("/readyz says %v, %v", ready, err)
	}
	f.Set(firehosetest.Faults{})
	s.shows(`darkfork_spool_size_bytes 0`)
	s.stop()
	if f.accounts(50, 0) != 0 {
		t.Error("pairs were dropped")
	}
}

func TestFlushShipsWhatWasDenied(t *testing.T) {
	f := newStream(t, firehosetest.Faults{Code: "AccessDeniedException"})
	s := f.sidecar(numbered(t))
	s.serves("/fork", 50)
	flush := []string{"flush", "--spool", "./spool", "--firehose", firehosetest.Stream}
	refused := func(why string) {
		t.Helper()
		if out, status := f.run(flush...); status != 2 || !strings.Contains(out, why) || strings.Count(out, "\n") != 1 {
			t.Errorf("flush ended with %d: %s", status, out)
		}
	}
	refused("locked by another darkfork process")
	s.stop()
	s.await(`AccessDeniedException.* KiB of records stay in the spool.*darkfork ` + strings.Join(flush, " "))
	refused("firehose:PutRecordBatch")

	f.Set(firehosetest.Faults{})
	out, status := f.run(flush...)
	if want := fmt.Sprintln(":", strings.Count(f.Delivered(), "\n")); status != 0 || !strings.HasSuffix(out, want) || f.accounts(50, 0) != 0 {
		t.Errorf("flush ended with %d: %s", status, out)
	}
}

func TestALakeFromAHigherLayerBeatsTheFilesStream(t *testing.T) {
	f := newStream(t, firehosetest.Faults{})
	f.env = append(f.env, "DARKFORK_LAKE=lake")
	s := f.sidecar(numbered(t))
	s.serves("/fork", 1)
	s.stop()
	if _, err := os.Stat(filepath.Join(f.dir, "spool")); err == nil || f.Stats().Calls > 0 || !strings.Contains(s.stored(), `"kind":"pair"`) {
		t.Errorf("the pair is not in the local lake alone:\n%s", s.log.String())
	}
}

func TestNothingPersonalIsSpooled(t *testing.T) {
	f := newStream(t, firehosetest.Faults{Code: "AccessDeniedException"})
	s := f.sidecar(legs(serve(t, new(witness).ServeHTTP), serve(t, (&witness{suffix: "\n"}).ServeHTTP)))
	client := &http.Client{Transport: &http.Transport{DisableCompression: true, DisableKeepAlives: true}}
	var values []string
	sent := 0
	for i, p := range plantings {
		if strings.HasPrefix(p.place, "a route's") { // this config has none
			continue
		}
		method, target, _ := strings.Cut(unmark(p.line), " ")
		send(t, client, method, "http://"+s.listen+target, unmark(p.body), fmt.Sprint("X-Planting: ", i), cmp.Or(unmark(p.header), "Accept: */*"))
		values, sent = append(values, p.values()...), sent+1
	}
	s.stop()
	spooled := f.spooled()
	if n := strings.Count(spooled, `"kind":"pair"`); n != sent {
		t.Fatalf("the spool has %d pairs of %d", n, sent)
	}
	for _, value := range values {
		if strings.Contains(spooled+s.log.String(), value) {
			t.Errorf("the spool or the log has %s", value)
		}
	}
}
