//go:build unix

package main

import (
	"bufio"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/tidwall/gjson"
)

// A process is a running darkfork command, usually a sidecar, whose log the test reads.
type process struct {
	t             *testing.T
	cmd           *exec.Cmd
	dir, lake     string
	listen, admin string
	lines         *bufio.Scanner
	log           strings.Builder
}

// startSidecar runs the proxy in dir, with the config and variables given.
func startSidecar(t *testing.T, dir, config string, env ...string) *process {
	t.Helper()
	return startCommand(t, "proxy", dir, config, env...)
}

func startCommand(t *testing.T, name, dir, config string, env ...string) *process {
	t.Helper()
	s := &process{t: t, dir: dir, lake: filepath.Join(dir, "lake")}
	writeFile(t, filepath.Join(dir, "darkfork.yaml"), "drain: 5ms\n"+config)
	s.cmd = command(t, name, "--config", "darkfork.yaml", "--listen", "127.0.0.1:0", "--admin", "127.0.0.1:0")
	s.cmd.Dir, s.cmd.Env = dir, append(s.cmd.Env, env...)
	s.start()
	return s
}

func (s *process) start() {
	s.t.Helper()
	s.launch()
	s.awaitServing()
}

func (s *process) launch() {
	t := s.t
	t.Helper()
	s.lines = bufio.NewScanner(must(s.cmd.StderrPipe()))
	if err := s.cmd.Start(); err != nil {
		t.Fatal(err)
	}
	watchdog := time.AfterFunc(5*time.Minute, func() { _ = s.cmd.Process.Kill() })
	t.Cleanup(func() { watchdog.Stop(); _ = s.cmd.Wait() })
}

func (s *process) awaitServing() {
	s.t.Helper()
	s.listen = s.awaitLog(`listen=(\S+)`)
	if strings.Contains(s.log.String(), "admin=") { // an orchestrator has no admin port
		s.admin = s.awaitLog(`admin=(\S+)`)
	}
}

// awaitLog reads the log until it matches pattern, and returns the last submatch.
func (s *process) awaitLog(pattern string) string {
	s.t.Helper()
	for {
		if m := regexp.MustCompile(pattern).FindStringSubmatch(s.log.String()); m != nil {
			return m[len(m)-1]
		}
		if !s.lines.Scan() {
			s.t.Fatalf("the log ended without %s:\n%s", pattern, s.log.String())
		}
		s.log.WriteString(s.lines.Text() + "\n")
	}
}

// stop sends SIGTERM, reads the rest of the log, and fails the test unless the exit code is 0.
func (s *process) stop() {
	s.t.Helper()
	_ = s.cmd.Process.Signal(syscall.SIGTERM)
	for s.lines.Scan() {
		s.log.WriteString(s.lines.Text() + "\n")
	}
	if err := s.cmd.Wait(); err != nil {
		s.t.Fatalf("after SIGTERM: %v\n%s", err, s.log.String())
	}
}

func (s *process) get(path string, header ...string) string {
	s.t.Helper()
	return send(s.t, http.DefaultClient, http.MethodGet, "http://"+s.listen+path, "", header...)
}

// scrape returns the text of /metrics.
func (s *process) scrape() string {
	s.t.Helper()
	return send(s.t, http.DefaultClient, http.MethodGet, "http://"+s.admin+"/metrics", "")
}

// send makes a request with header lines such as "Accept: */*", and returns the response body.
func send(t *testing.T, client *http.Client, method, url, body string, header ...string) string {
	t.Helper()
	r := must(http.NewRequest(method, url, strings.NewReader(body)))
	for _, line := range header {
		name, value, _ := strings.Cut(line, ": ")
		r.Header.Add(name, value)
	}
	res, err := client.Do(r)
	if err != nil {
		t.Fatal(err)
	}
	defer res.Body.Close()
	return string(must(io.ReadAll(res.Body)))
}

func (s *process) lakeText() string { return readFiles(s.lake) }

// readFiles returns the contents of all files under dir, concatenated.
func readFiles(dir string) string {
	var all strings.Builder
	_ = filepath.WalkDir(dir, func(path string, d fs.DirEntry, err error) error {
		if err == nil && !d.IsDir() {
			all.Write(must(os.ReadFile(path)))
		}
		return err
	})
	return all.String()
}

func startServer(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func legsConfig(prod, test string) string { return fmt.Sprintf("prod: %s\ntest: %s\n", prod, test) }

// twinLegs starts two services with one handler, and returns a config with them as the legs.
func twinLegs(t *testing.T, handler http.HandlerFunc) string {
	return legsConfig(startServer(t, handler), startServer(t, handler))
}

// numberedLegs returns a config whose legs echo the number at the end of the path.
// Requests for /skip/N are not forked.
func numberedLegs(t *testing.T) string {
	legs := twinLegs(t, func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, `{"n":%s,"text":"%s"}`, filepath.Base(r.URL.Path), strings.Repeat("word ", 300))
	})
	return legs + "client_from: request\nroutes: [{match: 'GET /skip/{n}', fork: false}]\n"
}

// load sends GET path/N for N from 1 to count, or until the sidecar is gone. It returns how many
// got the right response.
func (s *process) load(path string, count int64) int64 {
	const callers = 8
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: callers}}
	defer client.CloseIdleConnections()
	var next, answered atomic.Int64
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
					answered.Add(1)
				}
			}
		})
	}
	calling.Wait()
	return answered.Load()
}

// mustLoad is load, but fails the test unless every request gets the right response.
func (s *process) mustLoad(path string, count int64) {
	s.t.Helper()
	if got := s.load(path, count); got != count {
		s.t.Fatalf("%d of %d requests got production's answer", got, count)
	}
}

// awaitMetric waits until a whole line of /metrics matches pattern.
func (s *process) awaitMetric(pattern string) {
	s.t.Helper()
	line := regexp.MustCompile("(?m)^" + pattern + "$")
	giveUp := time.After(3 * time.Minute) // calls to Firehose may hang at random, for 5 s each
	for tick := time.Tick(50 * time.Millisecond); ; {
		metrics := s.scrape()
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

// kill sends SIGKILL and waits for the process to end. It then binds the process's port without
// listening, so that callers are still refused, and cannot reach another test that takes the port.
func (s *process) kill() {
	s.t.Helper()
	must(0, s.cmd.Process.Kill())
	_ = s.cmd.Wait() // it reports the signal

	address := netip.MustParseAddrPort(s.listen)
	socket := must(syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM, 0))
	syscall.CloseOnExec(socket)
	s.t.Cleanup(func() { _ = syscall.Close(socket) })
	must(0, syscall.SetsockoptInt(socket, syscall.SOL_SOCKET, syscall.SO_REUSEADDR, 1))
	if err := syscall.Bind(socket, &syscall.SockaddrInet4{Port: int(address.Port()), Addr: address.Addr().As4()}); err != nil {
		s.t.Logf("the port of the killed process cannot be held: %v", err)
	}
}
