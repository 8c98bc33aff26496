//go:build linux

package main

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/tidwall/gjson"
)

const adminToken = "a token for the benchmark alone"

// A sidecar is a darkfork proxy with its three services. They answer /large with a shape, and any
// other path with a small JSON object. The test path takes a second over /large?slow.
type sidecar struct {
	shape      shape
	bodies     [3][]byte
	services   [3]*httptest.Server
	cmd        *exec.Cmd
	url, admin string
	lake       string
}

var client = &http.Client{Timeout: time.Minute, Transport: &http.Transport{MaxIdleConnsPerHost: 256, DisableCompression: true}}

// startSidecar runs the proxy behind prefix, a command such as env or taskset.
func startSidecar(binary string, s shape, prefix ...string) *sidecar {
	c := &sidecar{shape: s, lake: must(os.MkdirTemp(filepath.Dir(binary), "lake"))}
	listen, admin := freeAddress(), freeAddress()
	c.url, c.admin = "http://"+listen, "http://"+admin
	args := slices.Concat(prefix[1:], []string{binary, "proxy", "--listen", listen, "--admin", admin, "--lake", c.lake})
	for leg, name := range [...]string{"--prod", "--test", "--control"} {
		c.bodies[leg] = s.body(leg)
		c.services[leg] = httptest.NewServer(c.service(leg))
		args = append(args, name, c.services[leg].URL)
	}
	c.cmd = exec.Command(prefix[0], args...)
	c.cmd.Env = []string{"DARKFORK_REDACT_KEY=a key for the benchmark alone", "DARKFORK_ADMIN_TOKEN=" + adminToken, "PATH=" + os.Getenv("PATH")}
	c.cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	check(c.cmd.Start())
	waitUntil(func() bool {
		res, err := client.Get(c.admin + "/readyz")
		return err == nil && res.Body.Close() == nil
	})
	return c
}

func freeAddress() string {
	l := must(net.Listen("tcp", "127.0.0.1:0"))
	defer l.Close()
	return l.Addr().String()
}

func waitUntil(done func() bool) {
	for start := time.Now(); !done(); time.Sleep(20 * time.Millisecond) {
		if time.Since(start) > 2*time.Minute {
			panic("the proxy is stuck")
		}
	}
}

func (c *sidecar) service(leg int) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		if r.URL.Path != "/large" {
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprintf(w, `{"name":"Mara Lindqvist","total":100.%d}`, leg)
			return
		}
		if leg == 1 && r.URL.RawQuery == "slow" {
			time.Sleep(time.Second)
		}
		c.describe(w.Header())
		w.Header().Set("Content-Length", strconv.Itoa(len(c.bodies[leg])))
		_, _ = w.Write(c.bodies[leg]) // the proxy hangs up on a leg that it sheds
	}
}

func (c *sidecar) describe(h http.Header) {
	h.Set("Content-Type", c.shape.media)
	if c.shape.encoding != "" {
		h.Set("Content-Encoding", c.shape.encoding)
	}
}

// ask sends a GET, with a body unless that is nil, and checks that all of the answer arrives.
func (c *sidecar) ask(path string, body []byte) {
	r := must(http.NewRequest(http.MethodGet, c.url+path, bytes.NewReader(body)))
	r.Header.Set("X-Client-Id", "C10042")
	if body != nil {
		c.describe(r.Header)
	}
	res, err := client.Do(r)
	check(err)
	defer res.Body.Close()
	if n := must(io.Copy(io.Discard, res.Body)); res.StatusCode != http.StatusOK || path != "/small" && int(n) != len(c.bodies[0]) {
		panic(fmt.Sprint("an answer has status ", res.StatusCode, " and ", n, " bytes"))
	}
}

// metric returns the sum of the series whose names start with prefix.
func (c *sidecar) metric(prefix string) (sum float64) {
	res, err := client.Get(c.admin + "/metrics")
	check(err)
	defer res.Body.Close()
	for line := range strings.Lines(string(must(io.ReadAll(res.Body)))) {
		if fields := strings.Fields(line); strings.HasPrefix(line, prefix) {
			sum += must(strconv.ParseFloat(fields[len(fields)-1], 64))
		}
	}
	return sum
}

// awaitIdle waits until this many requests are accounted for, and no memory is held for them.
func (c *sidecar) awaitIdle(requests int) {
	waitUntil(func() bool {
		return int(c.metric("darkfork_requests_total")) == requests && c.metric("darkfork_held_bytes") == 0
	})
}

// peakMiB returns the most memory that the proxy has had.
func (c *sidecar) peakMiB() int {
	_, after, _ := strings.Cut(string(must(os.ReadFile(fmt.Sprintf("/proc/%d/status", c.cmd.Process.Pid)))), "VmHWM:")
	return must(strconv.Atoi(strings.Fields(after)[0])) >> 10
}

// stop ends the proxy, and returns how many pairs of each route have all their answers in the lake.
func (c *sidecar) stop() (whole map[string]int) {
	check(c.cmd.Process.Kill())
	_ = c.cmd.Wait() // it says only that the process was killed
	for _, s := range c.services {
		s.Close()
	}
	whole = map[string]int{}
	for _, name := range must(filepath.Glob(c.lake + "/*/*/*/*/*")) {
		file := must(os.Open(name))
		lines := bufio.NewScanner(file)
		lines.Buffer(nil, 1<<30)
		for lines.Scan() {
			if bytes.Count(lines.Bytes(), []byte(`{"status":200,`)) == len(c.services) {
				whole[gjson.GetBytes(lines.Bytes(), "route").Str]++
			}
		}
		check(lines.Err())
		check(file.Close())
	}
	check(os.RemoveAll(c.lake))
	return whole
}
