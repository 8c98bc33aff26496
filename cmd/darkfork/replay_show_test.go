//go:build unix

package main

import (
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/darkfork/darkfork/internal/grpctest"
)

const showConfig = `clients: clients.csv
redact: {strict: true, fields: [motto], normalize: [case]}
parity:
  threshold: 2%
  history: ./history
  rules: [{route: 'GET /people/{id}', path: $.motto, ignore: true}, {path: $.elsewhere, ignore: true}]
replay:
  steps:
    - {request: POST /login, prod_only: true, extract: {pass: $.pass}}
    - request: GET /people/{{client}}?for={{email}}&word={{env.WORD}}
      headers: {X-Ticket: '{{pass}}', Authorization: Bearer fixed-bearer, Cookie: sid=chocolate-chip}
`

// newShowFixture starts three legs that agree but for the client K1. It counts their requests.
func newShowFixture(t *testing.T) (*replayFixture, *atomic.Int64) {
	f, requests := &replayFixture{t: t, dir: t.TempDir(), env: []string{"WORD=opensesame", "DOOR=back-door"}}, new(atomic.Int64)
	leg := func(name string) string {
		return startServer(t, func(w http.ResponseWriter, r *http.Request) {
			requests.Add(1)
			terms := strings.Repeat("Lorem ipsum. ", 100)
			switch {
			case r.URL.Path == "/login":
				fmt.Fprint(w, `{"pass":"abracadabra"}`)
			case name != "test" || !strings.HasSuffix(r.URL.Path, "K1"):
				fmt.Fprintf(w, `{"lastName":"Lind","firstName":"Mara","email":"mara.lindqvist@example.com","accountId":80200112349876,"total":100,`+
					`"terms":"%sDue monthly.","motto":"Onward","echo":"none","trace":"on %s","by":{"tom@example.com":1}}`, terms, name)
			default:
				echo := fmt.Sprint("got ", r.URL.RawQuery, r.Header["X-Ticket"], r.Header["Authorization"], r.Header["Cookie"], r.Header["X-Door"])
				fmt.Fprintf(w, `{"lastName":"Berg\u001b[2J","firstName":"MARA","email":"mara.lindqvist@example.org","accountId":80200112349877,"total":103,`+
					`"terms":"%sDue weekly.","motto":"Upward","echo":%q,"trace":"on test","by":{"tom@example.com":2}}`, terms, echo)
			}
		})
	}
	f.legs = fmt.Sprintf("prod: %s\ncontrol: %s\ntest: {url: '%s', headers: {X-Door: '{{env.DOOR}}'}}\n", leg("prod"), leg("control"), leg("test"))
	writeFile(t, filepath.Join(f.dir, "clients.csv"), "id,email\nK1,kim@example.com\nK2,lee@example.com\n")
	writeFile(t, filepath.Join(f.dir, "darkfork.yaml"), f.legs+showConfig)
	return f, requests
}

func checkOutput(t *testing.T, out string, want, unwanted []string) {
	t.Helper()
	for _, text := range want {
		if !strings.Contains(out, text) {
			t.Errorf("%q is missing", text)
		}
	}
	for _, text := range unwanted {
		if strings.Contains(out, text) {
			t.Errorf("%q is printed", text)
		}
	}
	if t.Failed() {
		t.Fatal(out)
	}
}

func TestShowExplainsAReportWithRealValues(t *testing.T) {
	t.Parallel()
	f, _ := newShowFixture(t)
	f.replay(0)
	parity, report := f.command("parity", "--config", "darkfork.yaml", "--client", "K1")
	if status := exitStatus(parity.Run()); status != 1 || strings.Contains(report.String(), "Berg") {
		t.Fatalf("parity ended with %d:\n%s", status, report)
	}
	token := regexp.MustCompile(`\[client:\w+\]`).FindString(report.String())

	out := f.replay(1, "--only", token, "--show")
	checkOutput(t, out, []string{
		"K1 " + token, "GET /people/K1?for=kim@example.com&word=[secret:", `"Berg\u001b[2J"`, `"mara.lindqvist@example.com"`, `"mara.lindqvist@example.org"`,
		" 80200112349876", " 80200112349877", "Due monthly.", "Due weekly.", `"Upward"`, "excused: rule 1", "excused as noise", "$.by['tom@example.com']",
		`"got for=kim%40example.com&word=[secret:`,
	}, []string{"opensesame", "abracadabra", "fixed-bearer", "chocolate-chip", "back-door", "\x1b", "matched nothing", "--run", "--show", "firstName"})
	causes := regexp.MustCompile(`(?m)^  [0-9a-f]{8}  .*`)
	if got, want := causes.FindAllString(out, -1), causes.FindAllString(report.String(), -1); len(want) != 7 || !slices.Equal(got, want) {
		t.Errorf("the causes are %q, and those of the stored run %q", got, want)
	}
	checkOutput(t, f.replay(0, "--only", "K2", "--show"), []string{"PASS"}, nil)
}

// backdate makes everything under dir old, and returns when each was last changed before that. So a
// file that comes and goes between two calls shows in its folder's time.
func backdate(dir string) map[string]int64 {
	changed, old := map[string]int64{}, time.Unix(1e9, 0)
	must(0, filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		must(0, err)
		changed[path] = info.ModTime().Unix()
		return os.Chtimes(path, old, old)
	}))
	return changed
}

func TestShowStoresNothing(t *testing.T) {
	t.Parallel()
	f, _ := newShowFixture(t)
	f.replay(0, "--run", "week-52")
	sidecar := startServer(t, func(http.ResponseWriter, *http.Request) { t.Error("the sidecar or Firehose was asked") })
	now := time.Now().UTC()
	closed := "  timezone: UTC\n  window: " + now.Add(2*time.Hour).Format("15:04") + now.Add(3*time.Hour).Format("-15:04") + "\n"
	writeFile(t, filepath.Join(f.dir, "darkfork.yaml"), f.legs+showConfig+closed+"  state: ./lake/_state\n  via: "+sidecar+"\nrun: week-52\nlake: ./lake\nfirehose: pairs\n")
	f.env = append(f.env, "DARKFORK_REDACT_KEY=", "AWS_ENDPOINT_URL="+sidecar, "AWS_EC2_METADATA_DISABLED=true")
	for _, variable := range []string{"HOME", "XDG_CONFIG_HOME", "XDG_CACHE_HOME", "TMPDIR"} {
		must(0, os.Mkdir(filepath.Join(f.dir, variable), 0o700))
		f.env = append(f.env, variable+"="+filepath.Join(f.dir, variable))
	}
	backdate(f.dir)
	before := backdate(f.dir)

	cmd, out := f.command("replay", "--config", "darkfork.yaml", "--only", "K1", "--show")
	var log strings.Builder
	cmd.Stderr = &log
	if status := exitStatus(cmd.Run()); status != 1 {
		t.Fatalf("it ended with %d:\n%s%s", status, &log, out)
	}
	checkOutput(t, out.String(), []string{"Berg"}, []string{"week-52"})
	checkOutput(t, log.String(), nil, []string{"K1", "Berg", "example.", "opensesame"})
	if after := backdate(f.dir); !maps.Equal(before, after) {
		t.Errorf("the folders had %v, and now have %v", before, after)
	}
}

func TestShowRefusesBeforeAnyRequest(t *testing.T) {
	t.Parallel()
	f, requests := newShowFixture(t)
	sidecar := startServer(t, func(http.ResponseWriter, *http.Request) { requests.Add(1) })
	writeFile(t, filepath.Join(f.dir, "bad.yaml"), f.legs+strings.Replace(showConfig, "2%", "most", 1))
	for args, want := range map[string]string{
		"":                            "name it with --only",
		"--only K1 --lake out":        "stores nothing: leave out --lake",
		"--only K1 --dry-run":         "leave out --dry-run",
		"--only K1 --via " + sidecar:  "leave out --via",
		"--only K1 --test=":           "add the --config, or the --prod, --test",
		"--only K3":                   "no client with that id",
		"--only K1 --config bad.yaml": "threshold",
	} {
		checkOutput(t, f.replay(2, append(strings.Fields(args), "--show")...), []string{want}, nil)
	}
	checkOutput(t, f.replay(2, "--only", "K1", "--show", "--request", "POST /pay"), []string{"give --writes"}, nil)
	f.env = append(f.env, "DARKFORK_SHOW=true", "DARKFORK_REDACT_KEY=")
	checkOutput(t, f.replay(2, "--only", "K1"), []string{"only for --show on the command line"}, nil)
	checkOutput(t, f.replay(2, "--only", "[client:0123456789abcdef]", "--show"), []string{"needs the redaction key"}, nil)
	if n := requests.Load(); n > 0 {
		t.Errorf("%d requests were sent", n)
	}
}

func TestShowOfARecording(t *testing.T) {
	t.Parallel()
	f, _ := newShowFixture(t)
	const entry = `127.0.0.1 - - [25/Dec/2026:10:00:00 +0000] "%s /people/%[2]s?cid=%[2]s&api_key=recorded-key HTTP/1.1" 200 5` + "\n"
	writeFile(t, filepath.Join(f.dir, "access.log"), fmt.Sprintf(entry, "GET", "K1")+fmt.Sprintf(entry, "GET", "K2")+fmt.Sprintf(entry, "DELETE", "K1"))
	args := []string{"--from", "access.log", "--client-from", "query:cid", "--only", "K1", "--show"}
	checkOutput(t, f.replay(1, args...), []string{"Berg", "need --writes"}, []string{"K2", "DELETE", "recorded-key"})
	checkOutput(t, f.replay(1, append(args, "--writes")...), []string{"DELETE /people/K1"}, []string{"need --writes"})
}

func TestShowOfGRPC(t *testing.T) {
	t.Parallel()
	f, _ := newShowFixture(t)
	prod := (&grpctest.Server{Account: `{"ownerName":"Mara Lind","cursor":"bmV4dA=="}`, Reflection: "v1"}).Start(t)
	test := (&grpctest.Server{Account: `{"ownerName":"Tom Berg","cursor":"/wA="}`}).Start(t)
	writeFile(t, filepath.Join(f.dir, "darkfork.yaml"), legsConfig(prod.URL, test.URL))
	out := f.replay(1, "--clients", "clients.csv", "--request", "GRPC "+grpctest.Path+`Get {"clientId":"{{client}}"}`, "--only", "K1", "--show")
	checkOutput(t, out, []string{`{"clientId":"K1"`, `"Mara Lind"`, `"Tom Berg"`, `"next"`, `"base64:/wA="`}, nil)
}
