//go:build unix && (django || jsonserver || redis)

package main

import (
	"bufio"
	"io"
	"net/http"
	"net/http/cookiejar"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/tidwall/gjson"
)

const forkWrites = "reads_only: false\n"

// startProgram starts a service that prints its port, and returns a function that waits for its URL.
func startProgram(t *testing.T, name string, args ...string) (url func() string) {
	cmd := exec.CommandContext(t.Context(), name, args...)
	var log strings.Builder
	cmd.Stderr = &log
	lines := bufio.NewScanner(must(cmd.StdoutPipe()))
	must(0, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() })
	return func() string {
		if !lines.Scan() {
			t.Fatalf("%s did not start: %v\n%s", args[0], cmd.Wait(), &log)
		}
		return "http://127.0.0.1:" + lines.Text()
	}
}

// A visitor is one client, which keeps cookies and follows redirects.
type visitor struct {
	t      *testing.T
	client http.Client
	id     string
	urls   []string // it takes them in turn
	sent   int64    // with the redirects that it followed
}

func newVisitor(t *testing.T, id string, sidecars ...*process) *visitor {
	v := &visitor{t: t, id: id}
	v.client.Jar = must(cookiejar.New(nil))
	v.client.CheckRedirect = func(*http.Request, []*http.Request) error { v.sent++; return nil }
	for _, s := range sidecars {
		v.urls = append(v.urls, "http://"+s.listen)
	}
	return v
}

// ask sends a JSON object or a form, if body has one. It fails the test unless production's answer is a success.
func (v *visitor) ask(method, path, body string) string {
	v.t.Helper()
	r := must(http.NewRequest(method, v.urls[v.sent%int64(len(v.urls))]+path, strings.NewReader(body)))
	v.sent++
	r.Header.Set("X-Client-Id", v.id)
	if strings.HasPrefix(body, "{") {
		r.Header.Set("Content-Type", "application/json")
	} else if body != "" {
		r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	}
	res, err := v.client.Do(r)
	if err != nil {
		v.t.Fatal(err)
	}
	defer res.Body.Close()
	answer := string(must(io.ReadAll(res.Body)))
	if res.StatusCode >= http.StatusMultipleChoices {
		v.t.Fatalf("%s %s: %s\n%s", method, path, res.Status, answer)
	}
	return answer
}

// A finding is what these tests check of a report. Its lists are sorted.
type finding struct {
	Verdict    string
	Compared   int64
	Causes     []string // each is a route, a path and a kind
	Uncompared []string // the reasons
}

// judgeLake scores the lake of a sidecar that has stopped, with no settings.
func judgeLake(s *process) finding {
	out, _ := command(s.t, "parity", s.lake, "--format", "json").Output() // the exit code repeats the verdict
	report := gjson.ParseBytes(out)
	f := finding{Verdict: report.Get("verdict").Str, Compared: report.Get("pairs.compared").Int()}
	for _, cause := range report.Get("causes").Array() {
		f.Causes = append(f.Causes, cause.Get("route").Str+" "+cause.Get("path").Str+" "+cause.Get("kind").Str)
	}
	for _, reason := range report.Get("uncompared.#.reason").Array() {
		f.Uncompared = append(f.Uncompared, reason.Str)
	}
	slices.Sort(f.Causes)
	slices.Sort(f.Uncompared)
	return f
}

func expectFinding(s *process, want finding) {
	s.t.Helper()
	if diff := cmp.Diff(want, judgeLake(s)); diff != "" {
		report, _ := command(s.t, "parity", s.lake).CombinedOutput()
		s.t.Errorf("(-want +got):\n%s\n%s\n%s", diff, report, &s.log)
	}
}

func expectUnreadable(t *testing.T, place, text string, secrets ...string) {
	t.Helper()
	for _, secret := range secrets {
		if strings.Contains(text, secret) {
			t.Errorf("%s holds %q", place, secret)
		}
	}
}
