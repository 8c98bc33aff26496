//go:build unix

package main

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/darkfork/darkfork/internal/awstest"
	"github.com/darkfork/darkfork/internal/firehosetest"
	"github.com/darkfork/darkfork/internal/s3test"
	"github.com/darkfork/darkfork/redact"
)

var (
	codeBlock    = regexp.MustCompile("(?s)```(sh|yaml)\n(.*?)```")
	runnableLine = regexp.MustCompile(`(^|\| |&& |=\S+ )darkfork [a-z]|^curl .*127\.0\.0\.1`)
	serverLine   = regexp.MustCompile(`darkfork (proxy |tap |canary --|serve |demo --serve)`)
)

func manualPages() []string {
	return append(must(filepath.Glob("../../docs/*.md")), "../../README.md")
}

// A manualFixture runs the commands on one page of the manual. It provides what the pages assume: a
// sidecar, a lake, a client list, a stream and a bucket.
type manualFixture struct {
	t            *testing.T
	dir, service string
	env          []string
	exports      string
	sidecar      *process // runs for the whole page
	blockSidecar *process // started by the current code block, if any
	orchestrator *process // once started, runs to the end of the page
	report       *process // the last serve, which does too
	deliver      func()   // copies what the stream has received to the bucket
}

func newManualFixture(t *testing.T) *manualFixture {
	f := &manualFixture{t: t, dir: t.TempDir(), service: startServer(t, func(w http.ResponseWriter, req *http.Request) {
		fmt.Fprint(w, cmp.Or(map[string]string{"/version": "41", "/baseline/version": "41", "/canary/version": "42"}[req.URL.Path], `{"total":100}`))
	})}
	pair := fmt.Sprintf(`{"v":1,"kind":"pair","id":"1","time":%q,"client":%q,"prod":{"status":200,"json":1},"test":{"status":200,"json":2}}`+"\n",
		time.Now().Format(time.RFC3339), must(redact.New(redact.Options{Key: []byte(testKey)})).Client("1234"))
	s3, stream := s3test.Start(t, "my-bucket"), firehosetest.New(t.TempDir())
	toS3 := httputil.NewSingleHostReverseProxy(must(url.Parse(s3.URL)))
	f.deliver = func() { s3.Put("s3://my-bucket/lake/a", pair+stream.Delivered()) }
	f.env = append(awstest.Env(startServer(t, func(w http.ResponseWriter, req *http.Request) {
		if req.Header.Get("X-Amz-Target") != "" {
			stream.ServeHTTP(w, req)
		} else {
			toS3.ServeHTTP(w, req)
		}
	})), "PATH="+os.Getenv("PATH"), "DARKFORK_REDACT_KEY="+testKey, "GORACE=atexit_sleep_ms=0", "DARKFORK_LISTEN=127.0.0.1:0", "DARKFORK_SERVE_LISTEN=127.0.0.1:0", "DARKFORK_ADMIN=127.0.0.1:0")
	f.env = append(f.env, "DARKFORK_CONFIG_YAML=drain: 5ms") // so that a sidecar with no --config stops quickly

	f.sidecar = startSidecar(t, f.dir, legsConfig(f.service, f.service+"/canary")+"test_timeout: 3s", "DARKFORK_ADMIN_TOKEN="+testKey)
	if err := os.MkdirAll(f.sidecar.lake, 0o700); err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{
		"lake/a": pair, "clients.csv": "id,segment\n1234,retail\n", "answers.jsonl": `{"email":"mara@example.com"}`,
		"openapi.yaml":  "openapi: 3.1.0\npaths: {/p: {get: {}}}\n",
		"access.log.gz": `127.0.0.1 - - [25/Dec/2026:10:00:00 +0000] "GET /p?cid=1234 HTTP/1.1" 200 5` + "\n",
	} {
		writeFile(t, filepath.Join(f.dir, name), text)
	}
	return f
}

// localize replaces a page's addresses, paths and secrets with the test's own.
func (f *manualFixture) localize(text string) string {
	s := f.sidecar
	if f.blockSidecar != nil {
		s = f.blockSidecar
	}
	return regexp.MustCompile(`http://127\.0\.0\.1:\d+|/var/lib/darkfork|…|window: 5m`).ReplaceAllStringFunc(text, func(found string) string {
		switch found {
		case "http://127.0.0.1:8080":
			return "http://" + s.listen
		case "http://127.0.0.1:9901":
			return "http://" + s.admin
		case "http://127.0.0.1:8001":
			return f.service + "/canary"
		case "http://127.0.0.1:8002":
			return f.service + "/baseline"
		case "http://127.0.0.1:9920":
			if f.report == nil { // a comment on the line that starts it
				return found
			}
			return "http://" + f.report.listen
		case "http://127.0.0.1:9910":
			return "http://" + f.orchestrator.listen
		case "window: 5m":
			return "window: 1s"
		case "/var/lib/darkfork":
			return f.dir
		case "…":
			return "'" + testKey + "'"
		}
		return f.service
	})
}

// runPage runs a page's commands until one fails, and returns how many the page has.
func (f *manualFixture) runPage(page string) (ran int, err error) {
	_, noCurl := exec.LookPath("curl")
	for _, block := range codeBlock.FindAllStringSubmatch(strings.ReplaceAll(page, "\\\n", ""), -1) {
		if block[1] == "yaml" {
			writeFile(f.t, filepath.Join(f.dir, "darkfork.yaml"), f.localize(block[2]))
			continue
		}
		for line := range strings.Lines(block[2]) {
			switch {
			case strings.HasPrefix(line, "export "):
				f.exports += f.localize(line)
			case strings.HasPrefix(line, "curl ") && noCurl != nil:
				f.t.Skip("this page needs curl")
			case runnableLine.MatchString(line):
				ran++
				if err == nil {
					err = f.run(line)
				}
			}
		}
		if f.blockSidecar != nil {
			f.blockSidecar.stop()
			f.blockSidecar = nil
		}
	}
	return ran, err
}

func (f *manualFixture) run(line string) error {
	ctx, cancel := context.WithTimeout(f.t.Context(), time.Minute)
	f.t.Cleanup(cancel)
	f.deliver()
	script := f.localize(line)
	if serverLine.MatchString(line) {
		script = "exec env " + script
	}
	cmd := exec.CommandContext(ctx, "bash", "-o", "pipefail", "-c", f.exports+script)
	cmd.Dir, cmd.Env = f.dir, f.env
	if serverLine.MatchString(line) {
		s := &process{t: f.t, cmd: cmd}
		s.start()
		if s.admin != "" {
			f.blockSidecar = s
			return nil
		}
		if strings.Contains(line, "serve") {
			f.report = s
			return nil
		}
		f.orchestrator = s
		f.env = append(f.env, "DARKFORK_ORCHESTRATOR=http://"+s.listen)
		return nil
	}
	okCodes := []int{0}
	if regexp.MustCompile(`darkfork (parity|steps merge|canary run) |^grep `).MatchString(line) {
		okCodes = []int{0, 1, 3}
	}
	if out, err := cmd.CombinedOutput(); !slices.Contains(okCodes, exitStatus(err)) {
		return fmt.Errorf("%s%w: %s", line, err, out)
	}
	return nil
}

func TestTheManualsCommandsRun(t *testing.T) {
	t.Parallel()
	for _, name := range manualPages() {
		page := string(must(os.ReadFile(name)))
		if !slices.ContainsFunc(codeBlock.FindAllString(page, -1), regexp.MustCompile(`(?m)^[^#]*\bdarkfork [a-z]`).MatchString) {
			continue
		}
		t.Run(filepath.Base(name), func(t *testing.T) {
			t.Parallel()
			if ran, err := newManualFixture(t).runPage(page); err != nil || ran == 0 {
				t.Errorf("of %d commands: %v", ran, err)
			}
		})
	}
}

func TestAMistakeInTheManualIsFound(t *testing.T) {
	t.Parallel()
	_, err := newManualFixture(t).runPage("```sh\ndarkfork parity ./lake \\\n  --treshold 1% > out\n```")
	if err == nil || !strings.Contains(err.Error(), "unknown flag") {
		t.Errorf("got %v", err)
	}
}

func TestTheManualsLinksLeadSomewhere(t *testing.T) {
	t.Parallel()
	link := regexp.MustCompile(`\]\(([^):#]*)#?([^):]*)\)|(docs/\S+\.md)#([\w-]+)`)
	for _, name := range slices.Concat(manualPages(), must(filepath.Glob("../../deploy/*/*.yaml"))) {
		for _, m := range link.FindAllStringSubmatch(string(must(os.ReadFile(name))), -1) {
			target, anchor := name, m[2]+m[4]
			if m[1] != "" {
				target = filepath.Join(filepath.Dir(name), m[1])
			} else if m[3] != "" {
				target = "../../" + m[3]
			}
			if _, err := os.Stat(target); err != nil || anchor != "" && !slices.Contains(anchorsOf(target), anchor) {
				t.Errorf("%s: %s leads nowhere", name, m[0])
			}
		}
	}
}

func anchorsOf(page string) (anchors []string) {
	for _, m := range regexp.MustCompile(`(?m)^#+ (.*)`).FindAllStringSubmatch(string(must(os.ReadFile(page))), -1) {
		anchors = append(anchors, strings.ReplaceAll(regexp.MustCompile(`[^\w -]`).ReplaceAllString(strings.ToLower(m[1]), ""), " ", "-"))
	}
	return anchors
}
