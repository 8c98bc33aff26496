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
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/darkfork/darkfork/internal/awstest"
	"github.com/darkfork/darkfork/internal/firehosetest"
	"github.com/darkfork/darkfork/internal/s3test"
)

// A batch is a bank with a login, accounts and holdings, and a folder from which
// to replay its clients. The test path hurts one account of each hundredth client.
type batch struct {
	t      *testing.T
	dir    string
	env    []string
	legs   string
	logins atomic.Int64
	// onLogin, unless nil, is called with the count of logins so far.
	onLogin atomic.Pointer[func(int64)]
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

func newBatch(t *testing.T, clients int) *batch {
	b := &batch{t: t, dir: t.TempDir(), env: []string{"WORD=opensesame"}}
	b.legs = legs(serve(t, b.service(false)), serve(t, b.service(true)))
	list := "\ufeffOur clients\r\n\r\nClient ID;Email\r\n"
	for i := range clients {
		list += fmt.Sprintf("K%05d; kim%[1]d@example.com \r\n", i)
	}
	writeFile(t, filepath.Join(b.dir, "clients.csv"), list)
	writeFile(t, filepath.Join(b.dir, "darkfork.yaml"), b.legs+bankSteps)
	return b
}

func (b *batch) service(isTest bool) http.HandlerFunc {
	mux := http.NewServeMux()
	mux.HandleFunc("POST /login", func(w http.ResponseWriter, _ *http.Request) {
		if isTest {
			b.t.Error("a login reached the test path")
		}
		if n, call := b.logins.Add(1), b.onLogin.Load(); call != nil {
			(*call)(n)
		}
		fmt.Fprint(w, `{"pass":"abracadabra"}`)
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

func (b *batch) command(args ...string) (*exec.Cmd, *bytes.Buffer) {
	cmd, out := command(b.t, args...), new(bytes.Buffer)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = b.dir, append(cmd.Env, b.env...), out, out
	return cmd, out
}

// replay returns all that the command printed.
func (b *batch) replay(status int, args ...string) string {
	b.t.Helper()
	cmd, out := b.command(append([]string{"replay", "--config", "darkfork.yaml"}, args...)...)
	if got := exitStatus(cmd.Run()); got != status {
		b.t.Fatalf("replay ended with %d, want %d:\n%s", got, status, out)
	}
	return out.String()
}

// interrupt starts a replay, and signals it at the first login for which due holds.
func (b *batch) interrupt(signal syscall.Signal, due func(logins int64) bool, args ...string) (output string, status int) {
	cmd, out := b.command(append([]string{"replay", "--config", "darkfork.yaml"}, args...)...)
	if err := cmd.Start(); err != nil {
		b.t.Fatal(err)
	}
	var sent atomic.Bool
	b.onLogin.Store(new(func(n int64) {
		if due(n) && sent.CompareAndSwap(false, true) {
			_ = cmd.Process.Signal(signal)
		}
	}))
	status = exitStatus(cmd.Wait())
	b.onLogin.Store(nil)
	return out.String(), status
}

func (b *batch) score(args ...string) gjson.Result {
	cmd, out := b.command(append([]string{"parity", "--format", "json", "--clients", "clients.csv", "--reveal"}, args...)...)
	cmd.Stderr = nil
	_ = cmd.Run() // the verdict is in the report
	return gjson.Parse(out.String())
}

// whole checks the report of a run that replayed all of 300 clients.
func (b *batch) whole(report gjson.Result) {
	b.t.Helper()
	got := report.Get(`[verdict,clients.pass,results.#(verdict!="pass")#.client,pairs.total,pairs.missing,replay.arrived]`)
	hurt := got.Get("2").String()
	if want := `["pass",297,` + hurt + `,900,0,300]`; got.Raw != want || !regexp.MustCompile(`^\[("K00[012]07",?){3}\]$`).MatchString(hurt) {
		b.t.Errorf("got %s, want three clients that end in 07 to fail, and the rest to pass:\n%.2000s", got, report)
	}
}

func (b *batch) says(output string, wants ...string) {
	b.t.Helper()
	for _, want := range wants {
		if !strings.Contains(output, want) {
			b.t.Errorf("%q is not in:\n%s", want, output)
		}
	}
}

func (b *batch) keepsNothingPersonal(text string) {
	b.t.Helper()
	if found := regexp.MustCompile(`K00\d{3}|kim\d+(@|%40)|opensesame|abracadabra`).FindString(text); found != "" || !strings.Contains(text, `"kind":"pair"`) {
		b.t.Errorf("%q is stored or logged, in %d bytes", found, len(text))
	}
}

func TestAKilledReplayIsInconclusiveAndGoesOnToTheSameReport(t *testing.T) {
	t.Parallel()
	b := newBatch(t, 300)
	b.replay(0, "--run", "week", "--lake", "unbroken")
	unbroken := b.score("unbroken")
	b.whole(unbroken)

	b.logins.Store(0)
	saved := func(int64) bool {
		states, _ := filepath.Glob(filepath.Join(b.dir, "lake", "_state", "run-*.json"))
		return len(states) == 1 && gjson.GetBytes(must(os.ReadFile(states[0])), "next").Int() > 20
	}
	b.interrupt(syscall.SIGKILL, saved, "--run", "week", "--rate", "200")
	// Even a bar that the clients so far would clear does not let it pass.
	half := b.score("lake", "--min-pass-rate", "1%")
	if got := half.Get("[verdict,clients.total,replay.unfinished]").Raw; got != `["inconclusive",300,[1]]` || half.Get("clients.pass").Int() < 10 {
		t.Errorf("after the kill: %.2000s", half)
	}

	b.logins.Store(0)
	output := b.replay(0, "--run", "week")
	b.says(output, "done before this start", "darkfork parity ./lake --config darkfork.yaml --run week\n")
	if n := b.logins.Load(); n > 290 {
		t.Errorf("%d clients were replayed again", n)
	}
	const same = "{verdict,reason,clients,results,causes,replay,pairs.total,pairs.compared}"
	if got, want := b.score("lake").Get(same).Raw, unbroken.Get(same).Raw; got != want {
		t.Errorf("got %.2000s\nwant %.2000s", got, want)
	}
	b.keepsNothingPersonal((&sidecar{lake: filepath.Join(b.dir, "lake")}).stored() + output)
}

func TestAStoppedReplaySaysHowToGoOnAndRepeatsNoLogin(t *testing.T) {
	t.Parallel()
	b := newBatch(t, 300)
	output, status := b.interrupt(syscall.SIGTERM, func(n int64) bool { return n == 20 }, "--rate", "200")
	run := regexp.MustCompile(`To go on:\n.* --rate 200 --run (replay-\S+)\n`).FindStringSubmatch(output)
	if status != 2 || run == nil {
		t.Fatalf("replay ended with %d:\n%s", status, output)
	}
	b.replay(0, "--run", run[1])
	b.whole(b.score("lake"))
	b.says(b.replay(0, "--run", run[1]), "had finished already")
	if n := b.logins.Load(); n != 300 {
		t.Errorf("300 clients logged in %d times", n)
	}
}

func TestShardsWithTheirListAndStateInS3PassOnlyTogether(t *testing.T) {
	b, s3 := newBatch(t, 300), s3test.New(t, "b")
	s3.Put("s3://b/clients.csv", string(must(os.ReadFile(filepath.Join(b.dir, "clients.csv")))))
	b.env = append(b.env, awstest.Env(s3.URL)...)
	shard := func(which string) string {
		return b.replay(0, "--clients", "s3://b/clients.csv", "--state", "s3://b/state", "--run", "week", "--shard", which)
	}
	shard("2/2")
	if got := b.score("lake", "--min-pass-rate", "1%").Get("[verdict,clients.total,replay.unfinished]").Raw; got != `["inconclusive",300,[1]]` {
		t.Errorf("with one shard of two: %s", got)
	}
	shard("1/2")
	b.whole(b.score("lake"))
	b.says(shard("2/2"), "had finished already")
}

func TestAReplayWaitsOnAFullSpoolAndDrainsIt(t *testing.T) {
	f := newStream(t, firehosetest.Faults{Records: 0.3, Latency: 200 * time.Millisecond})
	b := newBatch(t, 300)
	b.env = append(b.env, f.env...)
	b.says(b.replay(0, "--firehose", firehosetest.Stream, "--spool-size", "512KiB"), "s3://BUCKET/PREFIX", "--wait 20m")
	b.whole(b.score(f.lake))
	if left, _ := filepath.Glob(filepath.Join(b.dir, "spool", "*.spool")); len(left) > 0 || f.Stats().Bytes < 600_000 {
		t.Errorf("%v are left, after %+v", left, f.Stats())
	}
}

func TestAReplayToAMissingStreamSendsNothing(t *testing.T) {
	f := newStream(t, firehosetest.Faults{Code: "ResourceNotFoundException"})
	b := newBatch(t, 300)
	b.env = append(b.env, f.env...)
	if b.says(b.replay(2, "--firehose", firehosetest.Stream), "ResourceNotFoundException"); b.logins.Load() > 0 {
		t.Error("production was called")
	}
}

func TestAReplayThroughASidecar(t *testing.T) {
	t.Parallel()
	b := newBatch(t, 300)
	s := startSidecar(t, t.TempDir(), b.legs, "DARKFORK_ADMIN_TOKEN=the sidecar's")
	via := []string{"--via", "http://" + s.listen}
	b.env = append(b.env, "DARKFORK_ADMIN_TOKEN=another")
	if b.says(b.replay(2, via...), "the admin token was not taken"); b.logins.Load() > 0 {
		t.Error("production was called")
	}
	b.env = append(b.env, "DARKFORK_ADMIN_TOKEN=the sidecar's")
	output := b.replay(0, via...)
	b.whole(b.score(s.lake, "--run", "replay", "--wait", "1m"))
	s.stop()
	b.keepsNothingPersonal(s.stored() + s.log.String() + output)
}

func TestARecordingGoesToTheLegsAloneAndWithoutItsWrites(t *testing.T) {
	t.Parallel()
	b := newBatch(t, 0)
	recorded := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("the recorded host was called") })
	entry := func(method, path, client string) string {
		return fmt.Sprintf(`{"request":{"method":%q,"url":%q,"headers":[{"name":"X-Client-Id","value":%q}]}}`, method, recorded+path, client)
	}
	writeFile(t, filepath.Join(b.dir, "day.har"), `{"log":{"entries":[`+
		entry("POST", "/login", "K00001")+","+entry("GET", "/holdings/2", "K00001")+","+entry("GET", "/holdings/15", "K00007")+`]}}`)
	writeFile(t, filepath.Join(b.dir, "clients.csv"), "id\nK00001\nK00007\n")
	b.says(b.replay(0, "--from", "day.har"), "2 requests of 2 clients", "1  skipped: writes")
	if got := b.score("lake").Get("results.#.[client,verdict]").Raw; got != `[["K00007","fail"],["K00001","pass"]]` || b.logins.Load() > 0 {
		t.Errorf("got %s, and %d writes", got, b.logins.Load())
	}
}

func TestRetentionDeletesOldHoursAtTheStart(t *testing.T) {
	t.Parallel()
	b := newBatch(t, 300)
	old := filepath.Join(b.dir, "lake", "2020", "01", "02", "03")
	if err := os.MkdirAll(old, 0o700); err != nil {
		t.Fatal(err)
	}
	writeFile(t, filepath.Join(old, "a.ndjson"), "torn")
	b.replay(0, "--retention", "30d")
	if _, err := os.Stat(old); err == nil {
		t.Error("the old hour is still there")
	}
	b.whole(b.score("lake"))
}
