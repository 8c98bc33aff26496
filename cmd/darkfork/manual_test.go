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
	codeBlock = regexp.MustCompile("(?s)```(sh|yaml)\n(.*?)```")
	ours      = regexp.MustCompile(`(^|\| |&& |=\S+ )darkfork [a-z]|^curl .*127\.0\.0\.1`)
	serving   = regexp.MustCompile(`darkfork (proxy |tap |canary --)`)
)

func manualPages() []string {
	return append(must(filepath.Glob("../../docs/*.md")), "../../README.md")
}

// A reader follows one page of the manual, with the files and services that pages
// take for granted: a sidecar, a lake, a client list, a stream and a bucket.
type reader struct {
	t             *testing.T
	dir, service  string
	env           []string
	exports       string
	usual, latest *sidecar // latest is the one that the block has started, if any
	orchestrator  *sidecar // it runs to the end of the page
	deliver       func()
}

func newReader(t *testing.T) *reader {
	r := &reader{t: t, dir: t.TempDir(), service: serve(t, func(w http.ResponseWriter, req *http.Request) {
		fmt.Fprint(w, cmp.Or(map[string]string{"/version": "41", "/baseline/version": "41", "/canary/version": "42"}[req.URL.Path], `{"total":100}`))
	})}
	pair := fmt.Sprintf(`{"v":1,"kind":"pair","id":"1","time":%q,"client":%q,"prod":{"status":200,"json":1},"test":{"status":200,"json":2}}`+"\n",
		time.Now().Format(time.RFC3339), must(redact.New(redact.Options{Key: []byte(testKey)})).Client("1234"))
	s3, stream := s3test.New(t, "my-bucket"), firehosetest.New(t.TempDir())
	toS3 := httputil.NewSingleHostReverseProxy(must(url.Parse(s3.URL)))
	r.deliver = func() { s3.Put("s3://my-bucket/lake/a", pair+stream.Delivered()) }
	r.env = append(awstest.Env(serve(t, func(w http.ResponseWriter, req *http.Request) {
		if req.Header.Get("X-Amz-Target") != "" {
			stream.ServeHTTP(w, req)
		} else {
			toS3.ServeHTTP(w, req)
		}
	})), "PATH="+os.Getenv("PATH"), "DARKFORK_REDACT_KEY="+testKey, "GORACE=atexit_sleep_ms=0", "DARKFORK_LISTEN=127.0.0.1:0", "DARKFORK_ADMIN=127.0.0.1:0")

	r.usual = startSidecar(t, r.dir, legs(r.service, r.service+"/canary")+"test_timeout: 3s", "DARKFORK_ADMIN_TOKEN="+testKey)
	if err := os.MkdirAll(r.usual.lake, 0o700); err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{
		"lake/a": pair, "clients.csv": "id,segment\n1234,retail\n", "answers.jsonl": `{"email":"mara@example.com"}`,
		"access.log.gz": `127.0.0.1 - - [25/Dec/2026:10:00:00 +0000] "GET /p?cid=1234 HTTP/1.1" 200 5` + "\n",
	} {
		writeFile(t, filepath.Join(r.dir, name), text)
	}
	return r
}

// local moves a page's addresses, paths and secrets to the test's own.
func (r *reader) local(text string) string {
	s := r.usual
	if r.latest != nil {
		s = r.latest
	}
	return regexp.MustCompile(`http://127\.0\.0\.1:\d+|/var/lib/darkfork|…|window: 5m`).ReplaceAllStringFunc(text, func(found string) string {
		switch found {
		case "http://127.0.0.1:8080":
			return "http://" + s.listen
		case "http://127.0.0.1:9901":
			return "http://" + s.admin
		case "http://127.0.0.1:8001":
			return r.service + "/canary"
		case "http://127.0.0.1:8002":
			return r.service + "/baseline"
		case "http://127.0.0.1:9910":
			return "http://" + r.orchestrator.listen
		case "window: 5m":
			return "window: 1s"
		case "/var/lib/darkfork":
			return r.dir
		case "…":
			return "'" + testKey + "'"
		}
		return r.service
	})
}

// follow returns how many commands it ran, and ends at the first that cannot do its work.
func (r *reader) follow(page string) (ran int, err error) {
	_, noCurl := exec.LookPath("curl")
	for _, block := range codeBlock.FindAllStringSubmatch(strings.ReplaceAll(page, "\\\n", ""), -1) {
		if block[1] == "yaml" {
			writeFile(r.t, filepath.Join(r.dir, "darkfork.yaml"), r.local(block[2]))
			continue
		}
		for line := range strings.Lines(block[2]) {
			switch {
			case strings.HasPrefix(line, "export "):
				r.exports += r.local(line)
			case strings.HasPrefix(line, "curl ") && noCurl != nil:
				r.t.Skip("this page needs curl")
			case ours.MatchString(line):
				if ran++; err == nil {
					err = r.run(line)
				}
			}
		}
		if r.latest != nil {
			r.latest.stop()
			r.latest = nil
		}
	}
	return ran, err
}

func (r *reader) run(line string) error {
	ctx, cancel := context.WithTimeout(r.t.Context(), time.Minute)
	r.t.Cleanup(cancel)
	r.deliver()
	script := r.local(line)
	if serving.MatchString(line) {
		script = "exec env " + script
	}
	cmd := exec.CommandContext(ctx, "bash", "-o", "pipefail", "-c", r.exports+script)
	cmd.Dir, cmd.Env = r.dir, r.env
	if serving.MatchString(line) {
		s := &sidecar{t: r.t, cmd: cmd}
		if s.start(); s.admin != "" {
			r.latest = s
			return nil
		}
		r.orchestrator, r.env = s, append(r.env, "DARKFORK_ORCHESTRATOR=http://"+s.listen)
		return nil
	}
	fine := []int{0}
	if regexp.MustCompile(`darkfork (parity|steps merge|canary run) |^grep `).MatchString(line) {
		fine = []int{0, 1, 3}
	}
	if out, err := cmd.CombinedOutput(); !slices.Contains(fine, exitStatus(err)) {
		return fmt.Errorf("%s%w: %s", line, err, out)
	}
	return nil
}

func TestTheManualsCommandsRun(t *testing.T) {
	for _, name := range manualPages() {
		page := string(must(os.ReadFile(name)))
		if !slices.ContainsFunc(codeBlock.FindAllString(page, -1), regexp.MustCompile(`(?m)^[^#]*\bdarkfork [a-z]`).MatchString) {
			continue
		}
		t.Run(filepath.Base(name), func(t *testing.T) {
			if ran, err := newReader(t).follow(page); err != nil || ran == 0 {
				t.Errorf("of %d commands: %v", ran, err)
			}
		})
	}
}

func TestAMistakeInTheManualIsFound(t *testing.T) {
	_, err := newReader(t).follow("```sh\ndarkfork parity ./lake \\\n  --treshold 1% > out\n```")
	if err == nil || !strings.Contains(err.Error(), "unknown flag") {
		t.Errorf("got %v", err)
	}
}

func TestTheManualsLinksLeadSomewhere(t *testing.T) {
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
