//go:build unix

package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/darkfork/darkfork/internal/awstest"
	"github.com/darkfork/darkfork/internal/firehosetest"
)

// A firehoseFixture is a fake Firehose, the lake that it delivers to, and a working folder for a
// sidecar that ships to it.
type firehoseFixture struct {
	*firehosetest.Fake
	t         *testing.T
	dir, lake string
	env       []string
}

func newFirehoseFixture(t *testing.T, faults firehosetest.Faults) *firehoseFixture {
	f := &firehoseFixture{t: t, dir: t.TempDir(), lake: t.TempDir()}
	f.Fake = firehosetest.New(f.lake)
	f.Set(faults)
	server := httptest.NewServer(f)
	t.Cleanup(server.Close)
	f.env = awstest.Env(server.URL)
	return f
}

func (f *firehoseFixture) startSidecar(config string) *process {
	return startSidecar(f.t, f.dir, "firehose: "+firehosetest.Stream+"\n"+config, f.env...)
}

// run runs darkfork in the sidecar's folder, with no redaction key.
func (f *firehoseFixture) run(args ...string) (output string, status int) {
	cmd := command(f.t, args...)
	cmd.Dir, cmd.Env = f.dir, append(append(cmd.Env, f.env...), "DARKFORK_REDACT_KEY=")
	out, err := cmd.CombinedOutput()
	return string(out), exitStatus(err)
}

func (f *firehoseFixture) spooled() string { return readFiles(filepath.Join(f.dir, "spool")) }

// score runs parity on the lake, and returns the value at path in the JSON report.
func (f *firehoseFixture) score(path string) gjson.Result {
	out, _ := command(f.t, "parity", f.lake, "--format", "json").Output()
	return gjson.GetBytes(out, path)
}

// checkCounts checks that the report counts each request as a pair, as not forked or as dropped,
// and returns the number dropped.
func (f *firehoseFixture) checkCounts(forked, skipped int64) (dropped int64) {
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

func TestSIGTERMShipsEverything(t *testing.T) {
	t.Parallel()
	f := newFirehoseFixture(t, firehosetest.Faults{Records: 0.3, Throttled: 0.3})
	s := f.startSidecar(numberedLegs(t) + "lake: s3://bucket/for-parity\n")
	s.mustLoad("/fork", 500)
	s.mustLoad("/skip", 7)
	s.stop()
	if f.checkCounts(500, 7) != 0 || f.score("pairs.duplicate").Raw != "0" || strings.TrimSpace(f.spooled()) != "" {
		t.Errorf("pairs were dropped, repeated or left behind:\n%s", s.log.String())
	}
}

func TestAKillLosesNothingThatWasRecorded(t *testing.T) {
	t.Parallel()
	f := newFirehoseFixture(t, firehosetest.Faults{Down: true})
	config := numberedLegs(t)
	s := f.startSidecar(config)
	s.mustLoad("/fork", 300)
	s.awaitMetric(`darkfork_requests_total\{outcome="recorded"\} 300`)
	s.kill()
	f.checkRestartAfterKill(config, 300)
}

// checkRestartAfterKill ships the spool that a killed sidecar left. It checks that the report
// shows the crash, and that every pair that the sidecar had counted as recorded has arrived.
func (f *firehoseFixture) checkRestartAfterKill(config string, recorded int) {
	f.t.Helper()
	before := f.Stats().Bytes
	f.Set(firehosetest.Faults{})
	s := f.startSidecar(config)
	s.mustLoad("/skip", 1)
	s.stop()
	if got := f.score("{pairs,coverage}"); got.Get("coverage.unclosed").Int() != 1 || got.Get("pairs.unreadable").Int() > 1 || f.Stats().Bytes == before {
		f.t.Errorf("after %+v, the report says %s", f.Stats(), got)
	}
	arrived := map[string]bool{} // a long number is a token
	for line := range strings.Lines(f.Delivered()) {
		if n := gjson.Get(line, "prod.json.n"); n.Exists() {
			arrived[n.Raw] = true
		}
	}
	if len(arrived) < recorded {
		f.t.Errorf("%d pairs were recorded before the kill, and %d arrived", recorded, len(arrived))
	}
}

func TestTwoHugeAnswersFailOnTheirLastField(t *testing.T) {
	t.Parallel()
	f := newFirehoseFixture(t, firehosetest.Faults{Records: 0.3})
	random := rand.New(rand.NewPCG(1, 2))
	var noise []string // of words that redaction leaves alone
	for size := 0; size < 3<<20; size += 1003 {
		text := make([]byte, 1000)
		for i := range text {
			const letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ        "
			text[i] = letters[random.IntN(len(letters))]
		}
		noise = append(noise, string(text))
	}
	answer := func(last int) string {
		return startServer(t, func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprintf(w, `{"noise":%s,"last":%d}`, must(json.Marshal(noise)), last)
		})
	}
	s := f.startSidecar("redact: {readable: [noise]}\n" + legsConfig(answer(100), answer(200)))
	s.get("/big", "X-Client-Id: C1007")
	s.stop()
	f.checkCounts(1, 0)
	if got := f.score("[verdict,results.0.worst.path,results.0.worst.test]").Raw; got != `["fail","$.last",200]` || f.Stats().Bytes < 6<<20 {
		t.Errorf("got %s, from %+v", got, f.Stats())
	}
}

func TestAFullSpoolDropsAndCountsAndProductionGoesOn(t *testing.T) {
	t.Parallel()
	f := newFirehoseFixture(t, firehosetest.Faults{Down: true})
	s := f.startSidecar(numberedLegs(t) + "spool_size: 600KB\n")
	s.mustLoad("/fork", 1000)
	s.mustLoad("/skip", 7)
	s.awaitLog("the spool is full")
	s.awaitMetric(`darkfork_firehose_records_total\{outcome="dropped"\} [1-9].*`)
	s.awaitMetric(`darkfork_spool_size_bytes [3-6]\d{5}`)
	if size := len(f.spooled()); size > 600_000+4096 {
		t.Errorf("the spool has %d bytes", size)
	}
	f.Set(firehosetest.Faults{})
	s.stop()
	if dropped := f.checkCounts(1000, 7); dropped == 0 || dropped == 1000 {
		t.Errorf("%d pairs were dropped", dropped)
	}
}

func TestAMissingStreamIsReportedAndShippingRecovers(t *testing.T) {
	t.Parallel()
	f := newFirehoseFixture(t, firehosetest.Faults{Code: "ResourceNotFoundException"})
	s := f.startSidecar(numberedLegs(t))
	s.awaitLog("cannot write to Firehose.*ResourceNotFoundException.*create the stream")
	s.mustLoad("/fork", 50)
	s.awaitMetric(`darkfork_firehose_errors_total\{error="ResourceNotFoundException"\} \d+`)
	s.awaitMetric(`darkfork_firehose_breaker_open 1`)
	if ready, err := http.Get("http://" + s.admin + "/readyz"); err != nil || ready.Body.Close() != nil || ready.StatusCode != http.StatusOK {
		t.Errorf("/readyz says %v, %v", ready, err)
	}
	f.Set(firehosetest.Faults{})
	s.awaitMetric(`darkfork_spool_size_bytes 0`)
	s.stop()
	if f.checkCounts(50, 0) != 0 {
		t.Error("pairs were dropped")
	}
}

func TestFlushShipsWhatWasDenied(t *testing.T) {
	t.Parallel()
	f := newFirehoseFixture(t, firehosetest.Faults{Code: "AccessDeniedException"})
	s := f.startSidecar(numberedLegs(t))
	s.mustLoad("/fork", 50)
	flush := []string{"flush", "--spool", "./spool", "--firehose", firehosetest.Stream}
	refused := func(why string) {
		t.Helper()
		if out, status := f.run(flush...); status != 2 || !strings.Contains(out, why) || strings.Count(out, "\n") != 1 {
			t.Errorf("flush ended with %d: %s", status, out)
		}
	}
	s.awaitMetric(`darkfork_spool_size_bytes [1-9].*`)
	refused("locked by another darkfork process")
	s.stop()
	s.awaitLog(`AccessDeniedException.* KiB of records stay in the spool.*darkfork ` + strings.Join(flush, " "))
	refused("firehose:PutRecordBatch")

	f.Set(firehosetest.Faults{})
	out, status := f.run(flush...)
	shipped, _ := strconv.Atoi(strings.TrimSpace(out[strings.LastIndex(out, ":")+1:]))
	// A call of the flush that was refused may reach the stream only now, and repeat some lines.
	lines := slices.Sorted(strings.Lines(f.Delivered()))
	most, least := len(lines), len(slices.Compact(lines))
	if status != 0 || shipped < least || shipped > most || f.checkCounts(50, 0) != 0 {
		t.Errorf("the stream has %d lines, %d of them distinct, and flush ended with %d: %s", most, least, status, out)
	}
}

func TestTheLakeVariableOverridesTheConfigsStream(t *testing.T) {
	t.Parallel()
	f := newFirehoseFixture(t, firehosetest.Faults{})
	f.env = append(f.env, "DARKFORK_LAKE=lake")
	s := f.startSidecar(numberedLegs(t))
	s.mustLoad("/fork", 1)
	s.stop()
	if _, err := os.Stat(filepath.Join(f.dir, "spool")); err == nil || f.Stats().Calls > 0 || !strings.Contains(s.lakeText(), `"kind":"pair"`) {
		t.Errorf("the pair is not in the local lake alone:\n%s", s.log.String())
	}
}

func TestNothingPersonalIsSpooled(t *testing.T) {
	t.Parallel()
	f := newFirehoseFixture(t, firehosetest.Faults{Code: "AccessDeniedException"})
	s := f.startSidecar(legsConfig(startServer(t, new(recordingService).ServeHTTP), startServer(t, (&recordingService{suffix: "\n"}).ServeHTTP)) + "reads_only: false\n")
	client := &http.Client{Transport: &http.Transport{DisableCompression: true, DisableKeepAlives: true}}
	var values []string
	sent := 0
	for i, p := range personalCases {
		if strings.HasPrefix(p.place, "a route's") { // this config has no routes
			continue
		}
		method, target, _ := strings.Cut(stripMarks(p.line), " ")
		send(t, client, method, "http://"+s.listen+target, stripMarks(p.body), fmt.Sprint("X-Case: ", i), cmp.Or(stripMarks(p.header), "Accept: */*"))
		values = append(values, p.values()...)
		sent++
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
