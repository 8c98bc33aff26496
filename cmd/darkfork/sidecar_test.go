//go:build unix

package main

import (
	"bufio"
	"compress/gzip"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/darkfork/darkfork/redact"
)

// A sidecar is a darkfork process that serves.
type sidecar struct {
	t             *testing.T
	cmd           *exec.Cmd
	dir, lake     string
	listen, admin string
	lines         *bufio.Scanner
	log           strings.Builder
}

// startSidecar runs the proxy in dir, with the config and variables given.
func startSidecar(t *testing.T, dir, config string, env ...string) *sidecar {
	t.Helper()
	return startServing(t, "proxy", dir, config, env...)
}

func startServing(t *testing.T, name, dir, config string, env ...string) *sidecar {
	t.Helper()
	s := &sidecar{t: t, dir: dir, lake: filepath.Join(dir, "lake")}
	writeFile(t, filepath.Join(dir, "darkfork.yaml"), "drain: 5ms\n"+config)
	s.cmd = command(t, name, "--config", "darkfork.yaml", "--listen", "127.0.0.1:0", "--admin", "127.0.0.1:0")
	s.cmd.Dir, s.cmd.Env = dir, append(s.cmd.Env, env...)
	s.start()
	return s
}

func (s *sidecar) start() {
	t := s.t
	t.Helper()
	s.lines = bufio.NewScanner(must(s.cmd.StderrPipe()))
	if err := s.cmd.Start(); err != nil {
		t.Fatal(err)
	}
	watchdog := time.AfterFunc(5*time.Minute, func() { _ = s.cmd.Process.Kill() })
	t.Cleanup(func() { watchdog.Stop(); _ = s.cmd.Wait() })
	if s.listen = s.await(`listen=(\S+)`); strings.Contains(s.log.String(), "admin=") { // an orchestrator has no admin port
		s.admin = s.await(`admin=(\S+)`)
	}
}

// await reads the log until it matches, and returns the last group.
func (s *sidecar) await(pattern string) string {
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

func (s *sidecar) stop() {
	s.t.Helper()
	_ = s.cmd.Process.Signal(syscall.SIGTERM)
	for s.lines.Scan() {
		s.log.WriteString(s.lines.Text() + "\n")
	}
	if err := s.cmd.Wait(); err != nil {
		s.t.Fatalf("after SIGTERM: %v\n%s", err, s.log.String())
	}
}

func (s *sidecar) get(path string, header ...string) string {
	s.t.Helper()
	return send(s.t, http.DefaultClient, http.MethodGet, "http://"+s.listen+path, "", header...)
}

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

// stored is every byte of the lake.
func (s *sidecar) stored() string {
	var all strings.Builder
	_ = filepath.WalkDir(s.lake, func(path string, d fs.DirEntry, err error) error {
		if err == nil && !d.IsDir() {
			all.Write(must(os.ReadFile(path)))
		}
		return err
	})
	return all.String()
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func legs(prod, test string) string { return fmt.Sprintf("prod: %s\ntest: %s\n", prod, test) }

func TestTheOneClientThatIsHurtFails(t *testing.T) {
	portfolio := string(must(os.ReadFile("../../redact/testdata/portfolio.json")))
	prod := serve(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, portfolio) })
	test := serve(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Encoding", "gzip")
		packed := gzip.NewWriter(w)
		defer packed.Close()
		if r.URL.Path == "/v2/clients/C1007" {
			fmt.Fprint(packed, strings.Replace(portfolio, "59616.3", "63193.28", 1))
		} else {
			fmt.Fprint(packed, portfolio)
		}
	})
	s := startSidecar(t, t.TempDir(), legs(prod, test+"/v2")+`
client_from: route
routes:
  - {match: 'GET /get.do?cid={client}', test_url: '/clients/{client}'}
  - {match: GET /health, fork: false}
`)
	for i := range 20 {
		if s.get(fmt.Sprint("/get.do?cid=C", 1000+i)) != portfolio {
			t.Fatal("a client did not get production's answer")
		}
	}
	s.get("/health")
	s.stop()

	out, err := command(t, "parity", s.lake, "--format", "json").Output()
	hurt := must(redact.New(redact.Options{Key: []byte(testKey)})).Client("C1007")
	got := gjson.GetBytes(out, "[clients.pass,clients.fail,results.0.client,results.0.worst.path]").Raw
	if want := `[19,1,"` + hurt + `","$.holdings[2].value"]`; got != want || exitStatus(err) != 1 {
		t.Errorf("got %s (%v), want %s", got, err, want)
	}
	if !strings.Contains(s.stored(), `"seen":21,"not_forked":1,"recorded":20,"dropped":0,"final":true}`) {
		t.Error("the lake has no final tally of 21 requests")
	}
}

func TestALakeThatCannotBeWrittenFailsNoRequest(t *testing.T) {
	dir := t.TempDir()
	writeFile(t, filepath.Join(dir, "lake"), "a file, where a folder should be")
	service := serve(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "fine") })
	s := startSidecar(t, dir, legs(service, service))
	s.await("cannot store records")
	if got := s.get("/a"); got != "fine" {
		t.Errorf("the client got %q", got)
	}
	giveUp := time.Now().Add(20 * time.Second)
	for metrics := ""; !strings.Contains(metrics, `darkfork_requests_total{outcome="dropped"} 1`); {
		if metrics = send(t, http.DefaultClient, http.MethodGet, "http://"+s.admin+"/metrics", ""); time.Now().After(giveUp) {
			t.Fatalf("the drop is not in:\n%s", metrics)
		}
	}
	s.stop()
	s.await("seen=1 not_forked=0 recorded=0 dropped=1")
}

func TestTheKeyIsMadeOnceOutsideTheLake(t *testing.T) {
	home, service := t.TempDir(), serve(t, func(http.ResponseWriter, *http.Request) {})
	var clients [2]string
	for i := range clients {
		s := startSidecar(t, t.TempDir(), legs(service, service), "DARKFORK_REDACT_KEY=", "HOME="+home)
		s.get("/a", "X-Client-Id: C1007")
		s.stop()
		clients[i] = regexp.MustCompile(`\[client:\w+\]`).FindString(s.stored())
		if i == 0 {
			file := strings.Trim(s.await(`made a redaction key.* file=(.+)`), `"`)
			if mode := must(os.Stat(file)).Mode(); mode != 0o600 || !strings.HasPrefix(file, home) {
				t.Errorf("the key is in %s, with mode %s", file, mode)
			}
		}
	}
	if clients[0] == "" || clients[0] != clients[1] {
		t.Errorf("one client has the tokens %q", clients)
	}
}

func TestTLSFromTheConfig(t *testing.T) {
	service := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, r.TLS.ServerName, " ", r.Header.Get("Authorization"))
	}))
	service.TLS = &tls.Config{ClientAuth: tls.RequireAnyClientCert}
	service.StartTLS()
	defer service.Close()
	dir := t.TempDir()
	writeFile(t, filepath.Join(dir, "cert.pem"), string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: service.Certificate().Raw})))
	key := must(x509.MarshalPKCS8PrivateKey(service.TLS.Certificates[0].PrivateKey))
	writeFile(t, filepath.Join(dir, "key.pem"), string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))

	s := startSidecar(t, dir, `
tls: {cert: cert.pem, key: key.pem}
prod: &leg
  url: `+service.URL+`
  tls: {ca: cert.pem, cert: cert.pem, key: key.pem, server_name: example.com}
  headers: {Authorization: 'Bearer {{env.SERVICE_TOKEN}}'}
test: *leg
`, "SERVICE_TOKEN=t0ken")
	if got := send(t, service.Client(), http.MethodGet, "https://"+s.listen, ""); got != "example.com Bearer t0ken" {
		t.Errorf("the client got %q", got)
	}
	s.stop()
	if !strings.Contains(s.stored(), `"same":true`) {
		t.Errorf("the test leg did not get the same answer:\n%s", s.stored())
	}
}

func TestSettingsThatAreLikelyMistakesAreWarnedOf(t *testing.T) {
	service := serve(t, func(http.ResponseWriter, *http.Request) {})
	s := startSidecar(t, t.TempDir(), legs(service, service)+"max_legs: 2000000000",
		"DARKFORK_READ_ONLY=true", "DARKFORK_THRESHOLD=1%", "DARKFORK_SERVICE_HOST=set by Kubernetes")
	s.await("--test is the same as --prod")
	s.await("max_legs is lowered")
	if got := regexp.MustCompile(`variable=\S+`).FindAllString(s.log.String(), -1); len(got) != 1 || got[0] != "variable=DARKFORK_READ_ONLY" {
		t.Errorf("it warned of %q", got)
	}
}
