//go:build unix

package main

import (
	"bytes"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/darkfork/darkfork/internal/awstest"
	"github.com/darkfork/darkfork/internal/firehosetest"
	"github.com/darkfork/darkfork/internal/s3test"
)

// A replayFixture is a fake bank with a login, accounts and holdings, and a working folder with a
// client list and a config to replay it. The test path gets one account wrong for every hundredth
// client.
type replayFixture struct {
	t      *testing.T
	dir    string
	env    []string
	legs   string
	logins atomic.Int64
	// onLogin, unless nil, is called with the count of logins so far.
	onLogin atomic.Pointer[func(int64)]
	// charged has the clients for which production got a write.
	charged sync.Map
}

const bankSteps = `clients: clients.csv
replay:
  steps:
    - request: 'POST /login {"user": "{{client}}", "word": "{{env.WORD}}"}'
      prod_only: true
      extract: {pass: $.pass}
    - request: GET /clients/{{client}}/accounts?for={{email}}
      headers: {X-Ticket: '{{pass}}'}
      extract: {account: '$.accounts[*].n'}
    - request: GET /holdings/{{account}}
      headers: {X-Ticket: '{{pass}}', X-Shop: '{{env.WORD}}'}
      for_each: account
`

func newReplayFixture(t *testing.T, clients int) *replayFixture {
	f := &replayFixture{t: t, dir: t.TempDir(), env: []string{"WORD=opensesame"}}
	f.legs = legsConfig(startServer(t, f.service(false)), startServer(t, f.service(true)))
	list := "\ufeffOur clients\r\n\r\nClient ID;Email\r\n"
	for i := range clients {
		list += fmt.Sprintf("K%05d; kim%[1]d@example.com \r\n", i)
	}
	writeFile(t, filepath.Join(f.dir, "clients.csv"), list)
	writeFile(t, filepath.Join(f.dir, "darkfork.yaml"), f.legs+bankSteps)
	return f
}

func (f *replayFixture) service(isTest bool) http.HandlerFunc {
	mux := http.NewServeMux()
	mux.HandleFunc("POST /login", func(w http.ResponseWriter, _ *http.Request) {
		if isTest {
			f.t.Error("a login reached the test path")
		}
		if n, call := f.logins.Add(1), f.onLogin.Load(); call != nil {
			(*call)(n)
		}
		fmt.Fprint(w, `{"pass":"abracadabra"}`)
	})
	mux.HandleFunc("POST /charge/{id}", func(w http.ResponseWriter, r *http.Request) {
		if !isTest {
			if _, again := f.charged.LoadOrStore(r.PathValue("id"), true); again {
				f.t.Errorf("%s was charged twice", r.PathValue("id"))
			}
		}
		fmt.Fprint(w, `{"total":50}`)
	})
	mux.HandleFunc("GET /clients/{id}/accounts", func(w http.ResponseWriter, r *http.Request) {
		n, _ := strconv.Atoi(r.PathValue("id")[1:])
		fmt.Fprintf(w, `{"owner":%q,"accounts":[{"n":%d},{"n":%d}]}`, r.PathValue("id"), 2*n, 2*n+1)
	})
	mux.HandleFunc("GET /holdings/{n}", func(w http.ResponseWriter, r *http.Request) {
		total := 100
		if n, _ := strconv.Atoi(r.PathValue("n")); isTest && n%200 == 15 {
			total = 106
		}
		fmt.Fprintf(w, `{"total":%d,"echo":"you said %s"}`, total, r.Header.Get("X-Ticket"))
	})
	return mux.ServeHTTP
}

func (f *replayFixture) command(args ...string) (*exec.Cmd, *bytes.Buffer) {
	cmd, out := command(f.t, args...), new(bytes.Buffer)
	cmd.Dir, cmd.Env = f.dir, append(cmd.Env, f.env...)
	cmd.Stdout, cmd.Stderr = out, out
	return cmd, out
}

// replay runs darkfork replay, checks its exit code, and returns its output.
func (f *replayFixture) replay(status int, args ...string) string {
	f.t.Helper()
	cmd, out := f.command(append([]string{"replay", "--config", "darkfork.yaml"}, args...)...)
	if got := exitStatus(cmd.Run()); got != status {
		f.t.Fatalf("replay ended with %d, want %d:\n%s", got, status, out)
	}
	return out.String()
}

// interrupt starts a replay, and sends it signal at the first login for which due returns true.
func (f *replayFixture) interrupt(signal syscall.Signal, due func(logins int64) bool, args ...string) (output string, status int) {
	cmd, out := f.command(append([]string{"replay", "--config", "darkfork.yaml"}, args...)...)
	if err := cmd.Start(); err != nil {
		f.t.Fatal(err)
	}
	var sent atomic.Bool
	f.onLogin.Store(new(func(n int64) {
		if due(n) && sent.CompareAndSwap(false, true) {
			_ = cmd.Process.Signal(signal)
		}
	}))
	status = exitStatus(cmd.Wait())
	f.onLogin.Store(nil)
	return out.String(), status
}

func (f *replayFixture) score(args ...string) gjson.Result {
	cmd, out := f.command(append([]string{"parity", "--format", "json", "--clients", "clients.csv", "--reveal"}, args...)...)
	cmd.Stderr = nil
	_ = cmd.Run() // the verdict is in the report
	return gjson.Parse(out.String())
}

// checkCompleteReport checks the report of a run that replayed all 300 clients.
func (f *replayFixture) checkCompleteReport(report gjson.Result) {
	f.t.Helper()
	got := report.Get(`[verdict,clients.pass,results.#(verdict!="pass")#.client,pairs.total,pairs.missing,replay.arrived]`)
	hurt := got.Get("2").String()
	if want := `["pass",297,` + hurt + `,900,0,300]`; got.Raw != want || !regexp.MustCompile(`^\[("K00[012]07",?){3}\]$`).MatchString(hurt) {
		f.t.Errorf("got %s, want three clients that end in 07 to fail, and the rest to pass:\n%.2000s", got, report)
	}
}

func (f *replayFixture) checkContains(output string, wants ...string) {
	f.t.Helper()
	for _, want := range wants {
		if !strings.Contains(output, want) {
			f.t.Errorf("%q is not in:\n%s", want, output)
		}
	}
}

func (f *replayFixture) checkNothingPersonal(text string) {
	f.t.Helper()
	if found := regexp.MustCompile(`K00\d{3}|kim\d+(@|%40)|opensesame|abracadabra`).FindString(text); found != "" || !strings.Contains(text, `"kind":"pair"`) {
		f.t.Errorf("%q is stored or logged, in %d bytes", found, len(text))
	}
}

func TestAKilledReplayIsInconclusiveAndResumesToTheSameReport(t *testing.T) {
	t.Parallel()
	f := newReplayFixture(t, 300)
	f.replay(0, "--run", "week", "--lake", "unbroken")
	uninterrupted := f.score("unbroken")
	f.checkCompleteReport(uninterrupted)

	f.logins.Store(0)
	saved := func(int64) bool {
		states, _ := filepath.Glob(filepath.Join(f.dir, "lake", "_state", "run-*.json"))
		return len(states) == 1 && gjson.GetBytes(must(os.ReadFile(states[0])), "next").Int() > 20
	}
	f.interrupt(syscall.SIGKILL, saved, "--run", "week", "--rate", "200")
	// The run must not pass, even with a pass rate that the clients so far would meet.
	half := f.score("lake", "--min-pass-rate", "1%")
	if got := half.Get("[verdict,clients.total,replay.unfinished]").Raw; got != `["inconclusive",300,[1]]` || half.Get("clients.pass").Int() < 10 {
		t.Errorf("after the kill: %.2000s", half)
	}

	f.logins.Store(0)
	output := f.replay(0, "--run", "week")
	f.checkContains(output, "done before this start", fmt.Sprintf("darkfork parity %s/lake --config %[1]s/darkfork.yaml --run week\n", f.dir))
	if n := f.logins.Load(); n > 290 {
		t.Errorf("%d clients were replayed again", n)
	}
	const same = "{verdict,reason,clients,results,causes,replay,pairs.total,pairs.compared}"
	if got, want := f.score("lake").Get(same).Raw, uninterrupted.Get(same).Raw; got != want {
		t.Errorf("got %.2000s\nwant %.2000s", got, want)
	}
	f.checkNothingPersonal(readFiles(filepath.Join(f.dir, "lake")) + output)
}

func TestAKilledReplayChargesNoClientTwice(t *testing.T) {
	t.Parallel()
	f := newReplayFixture(t, 100)
	writeFile(t, filepath.Join(f.dir, "darkfork.yaml"), f.legs+`clients: clients.csv
replay:
  steps:
    - request: POST /charge/{{client}}
    - {request: POST /login, prod_only: true, extract: {pass: $.pass}}
`)
	// Each kill comes after a client's charge, and before that client is done.
	for _, login := range []int64{1, 30, 55} {
		f.interrupt(syscall.SIGKILL, func(n int64) bool { return n >= login }, "--run", "week", "--writes")
	}
	output := f.replay(0, "--run", "week", "--writes")
	report := f.score("lake")
	passed, unknown := report.Get("clients.pass").Int(), report.Get("clients.inconclusive").Int()
	if report.Get("verdict").Str != "inconclusive" || passed == 0 || passed+unknown != 100 {
		t.Errorf("got %.2000s", report)
	}
	f.checkContains(output, fmt.Sprintf(" %d  inconclusive: cut short around a write", unknown))
}

func TestWritesToFirehoseAreNotedInTheSpool(t *testing.T) {
	t.Parallel()
	f := newReplayFixture(t, 1)
	f.env = append(f.env, newFirehoseFixture(t, firehosetest.Faults{}).env...)
	args := []string{"--firehose", firehosetest.Stream, "--request", "POST /charge/{{client}}", "--writes", "--run", "week"}
	f.checkContains(f.replay(0, args...), "only this folder notes which writes were sent")
	f.checkContains(f.replay(0, args...), "had finished already")
}

func TestAReplayWithWritesStopsIfItsTestURLLeadsToProduction(t *testing.T) {
	t.Parallel()
	f := newReplayFixture(t, 100)
	same := strings.Replace(strings.Fields(f.legs)[1], "127.0.0.1", "localhost", 1)
	charge := []string{"--request", "POST /charge/{{client}}", "--writes", "--concurrency", "1", "--test"}
	f.checkContains(f.replay(2, append(charge, same)...), "test: it has production's address")
	if _, charged := f.charged.Load("K00000"); charged {
		t.Error("a write was sent")
	}

	// With this Host on both legs, only a request shows that they are the same.
	writeFile(t, filepath.Join(f.dir, "darkfork.yaml"), "clients: clients.csv\nprod: "+same+"\ntest: {headers: {Host: bank.test}}")
	output := f.replay(2, append(charge, same, "--header", "Host: bank.test")...)
	f.checkContains(output, "stopped after 1 of 100")
	f.checkContains(output, "and a new --run")
	if verdict := f.score("lake").Get("verdict").Str; verdict != "inconclusive" {
		t.Errorf("the verdict is %s", verdict)
	}
}

func TestAStoppedReplaySaysHowToResumeAndRepeatsNoLogin(t *testing.T) {
	t.Parallel()
	f := newReplayFixture(t, 300)
	output, status := f.interrupt(syscall.SIGTERM, func(n int64) bool { return n == 20 }, "--rate", "200")
	run := regexp.MustCompile(`To go on:\n.* --rate 200 --run (replay-\S+)\n`).FindStringSubmatch(output)
	if status != 2 || run == nil {
		t.Fatalf("replay ended with %d:\n%s", status, output)
	}
	f.replay(0, "--run", run[1])
	f.checkCompleteReport(f.score("lake"))
	f.checkContains(f.replay(0, "--run", run[1]), "had finished already")
	if n := f.logins.Load(); n != 300 {
		t.Errorf("300 clients logged in %d times", n)
	}
}

func TestShardsWithTheirListAndStateInS3PassOnlyTogether(t *testing.T) {
	t.Parallel()
	f, s3 := newReplayFixture(t, 300), s3test.Start(t, "b")
	s3.Put("s3://b/clients.csv", string(must(os.ReadFile(filepath.Join(f.dir, "clients.csv")))))
	f.env = append(f.env, awstest.Env(s3.URL)...)
	shard := func(which string) string {
		return f.replay(0, "--clients", "s3://b/clients.csv", "--state", "s3://b/state", "--run", "week", "--shard", which)
	}
	shard("2/2")
	if got := f.score("lake", "--min-pass-rate", "1%").Get("[verdict,clients.total,replay.unfinished]").Raw; got != `["inconclusive",300,[1]]` {
		t.Errorf("with one shard of two: %s", got)
	}
	shard("1/2")
	f.checkCompleteReport(f.score("lake"))
	f.checkContains(shard("2/2"), "had finished already")
}

func TestAReplayWaitsOnAFullSpoolAndDrainsIt(t *testing.T) {
	t.Parallel()
	stream := newFirehoseFixture(t, firehosetest.Faults{Records: 0.3, Latency: 200 * time.Millisecond})
	f := newReplayFixture(t, 300)
	f.env = append(f.env, stream.env...)
	f.checkContains(f.replay(0, "--firehose", firehosetest.Stream, "--spool-size", "512KiB"), "s3://BUCKET/PREFIX", "--wait 20m")
	f.checkCompleteReport(f.score(stream.lake))
	if left, _ := filepath.Glob(filepath.Join(f.dir, "spool", "*.spool")); len(left) > 0 || stream.Stats().Bytes < 600_000 {
		t.Errorf("%v are left, after %+v", left, stream.Stats())
	}
}

func TestAReplayToAMissingStreamSendsNothing(t *testing.T) {
	t.Parallel()
	stream := newFirehoseFixture(t, firehosetest.Faults{Code: "ResourceNotFoundException"})
	f := newReplayFixture(t, 300)
	f.env = append(f.env, stream.env...)
	f.checkContains(f.replay(2, "--firehose", firehosetest.Stream), "ResourceNotFoundException")
	if f.logins.Load() > 0 {
		t.Error("production was called")
	}
}

func TestAReplayThroughASidecar(t *testing.T) {
	t.Parallel()
	f := newReplayFixture(t, 300)
	s := startSidecar(t, t.TempDir(), f.legs, "DARKFORK_ADMIN_TOKEN=the sidecar's")
	via := []string{"--via", "http://" + s.listen}
	f.env = append(f.env, "DARKFORK_ADMIN_TOKEN=another")
	f.checkContains(f.replay(2, via...), "the admin token was not taken")
	if f.logins.Load() > 0 {
		t.Error("production was called")
	}
	f.env = append(f.env, "DARKFORK_ADMIN_TOKEN=the sidecar's")
	output := f.replay(0, via...)
	f.checkCompleteReport(f.score(s.lake, "--run", "replay", "--wait", "1m"))
	s.stop()
	f.checkNothingPersonal(s.lakeText() + s.log.String() + output)
}

func TestARecordingGoesToTheLegsAloneAndWithoutItsWrites(t *testing.T) {
	t.Parallel()
	f := newReplayFixture(t, 0)
	recorded := startServer(t, func(http.ResponseWriter, *http.Request) { t.Error("the recorded host was called") })
	entry := func(method, path, client string) string {
		return fmt.Sprintf(`{"request":{"method":%q,"url":%q,"headers":[{"name":"X-Client-Id","value":%q}]}}`, method, recorded+path, client)
	}
	writeFile(t, filepath.Join(f.dir, "day.har"), `{"log":{"entries":[`+
		entry("POST", "/login", "K00001")+","+entry("GET", "/holdings/2", "K00001")+","+entry("GET", "/holdings/15", "K00007")+`]}}`)
	writeFile(t, filepath.Join(f.dir, "clients.csv"), "id\nK00001\nK00007\n")
	f.checkContains(f.replay(0, "--from", "day.har"), "2 requests of 2 clients", "1  skipped: writes")
	if got := f.score("lake").Get("results.#.[client,verdict]").Raw; got != `[["K00007","fail"],["K00001","pass"]]` || f.logins.Load() > 0 {
		t.Errorf("got %s, and %d writes", got, f.logins.Load())
	}
}

func TestRetentionDeletesOldHoursAtTheStart(t *testing.T) {
	t.Parallel()
	f := newReplayFixture(t, 300)
	old := filepath.Join(f.dir, "lake", "2020", "01", "02", "03")
	if err := os.MkdirAll(old, 0o700); err != nil {
		t.Fatal(err)
	}
	writeFile(t, filepath.Join(old, "a.ndjson"), "torn")
	f.replay(0, "--retention", "30d")
	if _, err := os.Stat(old); err == nil {
		t.Error("the old hour is still there")
	}
	f.checkCompleteReport(f.score("lake"))
}
