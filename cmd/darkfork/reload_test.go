//go:build unix

package main

import (
	"bufio"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/darkfork/darkfork/internal/awstest"
	"github.com/darkfork/darkfork/internal/s3test"
)

var reloadEnd = regexp.MustCompile(`reloaded the config|the config is rejected`)

// reload replaces the config, sends SIGHUP, and returns what the reload logs.
func (s *process) reload(config string) string {
	s.t.Helper()
	s.replace("darkfork.yaml", "drain: 5ms\n"+config)
	return s.hangUp()
}

func (s *process) replace(name, text string) {
	writeFile(s.t, filepath.Join(s.dir, "new"), text)
	must(0, os.Rename(filepath.Join(s.dir, "new"), filepath.Join(s.dir, name)))
}

// hangUp sends SIGHUP, and returns what the reload logs.
func (s *process) hangUp() string {
	s.t.Helper()
	must(0, s.cmd.Process.Signal(syscall.SIGHUP))
	from := s.log.Len()
	for s.lines.Scan() {
		s.log.WriteString(s.lines.Text() + "\n")
		if reloadEnd.MatchString(s.lines.Text()) {
			return s.log.String()[from:]
		}
	}
	s.t.Fatalf("the log ended:\n%s", &s.log)
	return ""
}

func checkMatch(t *testing.T, text string, patterns ...string) {
	t.Helper()
	for _, pattern := range patterns {
		if !regexp.MustCompile(pattern).MatchString(text) {
			t.Errorf("%s is not in:\n%s", pattern, text)
		}
	}
}

// named starts a service that answers with its name, and with the X-Forwarded-For that it got.
func named(t *testing.T, name string) string {
	return startServer(t, func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, `{"status":%q,"total":7,"for":%q}`, name, r.Header.Get("X-Forwarded-For"))
	})
}

// pairs returns query's result for each stored pair, in the order of their paths.
func (s *process) pairs(query string) string {
	var all []string
	for _, pair := range gjson.Get(s.lakeText(), `..#(kind=="pair")#`).Array() {
		all = append(all, pair.Get("request.url").Str+" "+pair.Get(query).String())
	}
	slices.Sort(all)
	return strings.Join(all, ", ")
}

func TestAHundredReloadsUnderLoadFailNoRequest(t *testing.T) {
	t.Parallel()
	prod, tests := named(t, "prod"), []string{named(t, "one"), named(t, "two")}
	s := startSidecar(t, t.TempDir(), legsConfig(prod, tests[0]))

	var done atomic.Bool
	var clients sync.WaitGroup
	answered := make(chan struct{})
	for i := range 4 {
		clients.Go(func() {
			// One connection each, and a POST, which no library sends again: a cut cannot hide.
			conn := must(net.Dial("tcp", s.listen))
			defer conn.Close()
			for answers := bufio.NewReader(conn); !done.Load(); {
				fmt.Fprintf(conn, "POST /a HTTP/1.1\r\nHost: a\r\nX-Client-Id: %d\r\nContent-Length: 2\r\n\r\n{}", i)
				res, err := http.ReadResponse(answers, nil)
				if err != nil {
					t.Error(err)
					return
				}
				body, err := io.ReadAll(res.Body)
				res.Body.Close()
				if err != nil || gjson.GetBytes(body, "status").Str != "prod" {
					t.Errorf("a client got %s: %s (%v)", res.Status, body, err)
					return
				}
				select {
				case answered <- struct{}{}:
				default:
				}
			}
		})
	}
	go func() { clients.Wait(); close(answered) }()
	for i := range 100 {
		config := legsConfig(prod, tests[i/2%2]) + fmt.Sprintf("share: %d%%\nreads_only: %t\nredact: {fields: [f%[1]d]}\n", 100-i, i%8 == 0)
		if i%2 == 1 {
			config += []string{"routes: [", "client_from: nowhere", "shar: 0%", "control: ftp://a", "tls: {cert: absent, key: absent}"}[i%5]
		}
		s.reload(config)
		<-answered
	}
	done.Store(true)
	clients.Wait()
	checkMatch(t, s.scrape(), `reloads_total\{outcome="applied"\} 50\n`, `reloads_total\{outcome="rejected"\} 50\n`, `darkfork_config_stale 1\n`)
	s.stop()
	checkMatch(t, s.pairs("test.json.status"), "one", "two")
}

func TestAnEditChangesWhatIsForkedAndStored(t *testing.T) {
	t.Parallel()
	prod, one, two := named(t, "prod"), named(t, "one"), named(t, "two")
	s := startSidecar(t, t.TempDir(), legsConfig(prod, one)+"share: 0%\nparity: {treshold: 1%}")
	s.awaitLog(`mistake in a part.*line 5: unknown key`)
	get := func(path string) string { return s.get(path, "X-Client-Id: C1007", "X-Forwarded-For: 192.0.2.1") }
	checkMatch(t, get("/a"), `"192.0.2.1, 127.0.0.1"`)

	checkMatch(t, s.reload(legsConfig(prod, one)+"keep_forwarded_for: true"), `changed=keep_forwarded_for,share\n`) // share has its default again
	checkMatch(t, get("/b"), `"192.0.2.1"`)
	s.awaitMetric(`darkfork_requests_total\{outcome="recorded"\} 1`)

	checkMatch(t, s.reload(legsConfig(prod, two)+"redact: {paths: [$.total]}\nclient_from: nowhere"), `rejected.*client_from`)
	checkMatch(t, s.reload(legsConfig(prod, "http://"+s.listen)), `rejected.*requests would loop`)
	checkMatch(t, s.reload("share: 0%"), `rejected.*needs both --prod and --test`)
	get("/c")
	s.awaitMetric(`darkfork_requests_total\{outcome="recorded"\} 2`)

	checkMatch(t, s.reload(legsConfig(prod, two)+"max_legs: 9\nredact: {paths: [$.total]}\nroutes: [{match: GET /e, fork: false}]\nreplay: [a]"),
		`mistake in a part.*line 7: replay`, `need a restart.*keys=max_legs\n`, `changed=keep_forwarded_for,redact.paths,routes,test.url\n`)
	checkMatch(t, get("/d")+get("/e"), `"prod".*"prod"`)
	checkMatch(t, s.scrape(), `reloads_total\{outcome="needs_restart"\} 1\n`, `darkfork_config_stale 1\n`)
	s.stop()
	checkMatch(t, s.pairs("test.json.[status,total]"), `^/b \["one",7\], /c \["one",7\], /d \["two","\[\w+:\w+\]"\]$`)
}

func TestAnEditOpensAndHidesAField(t *testing.T) {
	t.Parallel()
	legs := twinLegs(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"a":[{"b":"Bond Fund"}]}`) })
	s := startSidecar(t, t.TempDir(), legs+"redact: {readable: [$]}")
	for i, edit := range []struct{ config, logged string }{
		{"redact: {readable: ['a[*].b']}", `rejected.*redact.readable.*is neither`},
		{"", `changed=redact.readable\n`},
		{"redact: {readable: ['$.a[*].b']}", `changed=redact.readable\n`},
	} {
		checkMatch(t, s.reload(legs+edit.config), edit.logged)
		s.get("/"+"abc"[i:i+1], "X-Client-Id: C1007")
		s.awaitMetric(fmt.Sprintf(`darkfork_requests_total\{outcome="recorded"\} %d`, i+1))
	}
	s.stop()
	checkMatch(t, s.pairs("prod.json.a.0.b"), `^/a Bond Fund, /b \[text:\w+\], /c Bond Fund$`)
}

func TestFlagsAndVariablesStillBeatTheFile(t *testing.T) {
	t.Parallel()
	legs := legsConfig(named(t, "prod"), named(t, "test"))
	s := startSidecar(t, t.TempDir(), legs, "DARKFORK_SHARE=100%")
	checkMatch(t, s.reload(legs+"share: 0%\nlisten: 127.0.0.2:0"), `key=share by=DARKFORK_SHARE\n`, `key=listen by=--listen\n`, `changed=""`)
	s.get("/a", "X-Client-Id: C1007")
	checkMatch(t, s.scrape(), `darkfork_config_stale 0\n`)
	s.stop()
	checkMatch(t, s.pairs("test.json.status"), `^/a test$`)
}

func TestATapReloads(t *testing.T) {
	t.Parallel()
	to := named(t, "to")
	s := startCommand(t, "tap", t.TempDir(), "tap: {to: '"+to+"'}\nshare: [a]")
	checkMatch(t, s.reload("tap: {to: '"+named(t, "other")+"', keep_forwarded_for: true, routes: [{match: 'GET /a/{n}'}]}"),
		`keys=tap.to.url\n`, `changed=tap.keep_forwarded_for,tap.routes\n`)
	checkMatch(t, s.get("/a/b", "X-Darkfork-Pair: p", "X-Darkfork-Leg: test", "X-Forwarded-For: 192.0.2.1"), `"to".*"192.0.2.1"`)
	s.stop()
	checkMatch(t, s.lakeText(), `"route":"GET /a/\{n\}"`)
}

// newCertificate returns a self-signed certificate for 127.0.0.1, and it and its key as PEM.
func newCertificate() (pair tls.Certificate, text string) {
	public, private, _ := ed25519.GenerateKey(nil)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	both := append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: must(x509.CreateCertificate(rand.Reader, template, template, public, private))}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(private))})...)
	return must(tls.X509KeyPair(both, both)), string(both)
}

func TestCertificatesChangeWhileTheConfigDoesNot(t *testing.T) {
	t.Parallel()
	first, firstPEM := newCertificate()
	second, secondPEM := newCertificate()
	var peers sync.Map
	prod := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, reused := peers.LoadOrStore(r.RemoteAddr, true); reused {
			fmt.Fprint(w, "again ")
		}
		fmt.Fprint(w, "prod saw the second: ", r.TLS.PeerCertificates[0].Equal(second.Leaf))
	}))
	prod.TLS = &tls.Config{Certificates: []tls.Certificate{first}, ClientAuth: tls.RequireAnyClientCert}
	prod.StartTLS()
	defer prod.Close()
	dir := t.TempDir()
	writeFile(t, filepath.Join(dir, "prod.pem"), firstPEM)
	writeFile(t, filepath.Join(dir, "own.pem"), firstPEM)
	config := "tls: {cert: own.pem, key: own.pem, client_ca: own.pem}\ntest: " + named(t, "test") +
		"\nprod: {url: '" + prod.URL + "', http1_only: true, idle_timeout: 1m, tls: {ca: prod.pem, cert: own.pem, key: own.pem}}"
	s := startSidecar(t, dir, config)

	roots, sessions := x509.NewCertPool(), tls.NewLRUClientSessionCache(1)
	roots.AddCert(first.Leaf)
	roots.AddCert(second.Leaf)
	connect := func(as tls.Certificate) string {
		transport := &http.Transport{ForceAttemptHTTP2: true, TLSClientConfig: &tls.Config{RootCAs: roots, Certificates: []tls.Certificate{as}, ClientSessionCache: sessions}}
		defer transport.CloseIdleConnections()
		res, err := (&http.Client{Transport: transport}).Get("https://" + s.listen)
		if err != nil {
			return "refused"
		}
		defer res.Body.Close()
		return fmt.Sprintf("%s; the client saw the second: %t; %s", res.Proto, res.TLS.PeerCertificates[0].Equal(second.Leaf), must(io.ReadAll(res.Body)))
	}
	checkMatch(t, connect(first), `^HTTP/2.0; the client saw the second: false; prod saw the second: false$`)
	s.reload(config + "\nshare: 0%")
	checkMatch(t, connect(first), `again prod`) // a leg whose certificates are the same keeps its connections
	s.replace("own.pem", secondPEM)
	checkMatch(t, s.hangUp(), `changed=prod.tls.cert,prod.tls.key,tls.cert,tls.client_ca,tls.key\n`)
	checkMatch(t, connect(first), `^refused$`) // although it has a session to resume
	checkMatch(t, connect(second), `^HTTP/2.0; the client saw the second: true; prod saw the second: true$`)
	s.stop()
}

func TestTheKillSwitchNeedsNoCertificate(t *testing.T) {
	t.Parallel()
	_, certificate := newCertificate()
	dir := t.TempDir()
	writeFile(t, filepath.Join(dir, "ca.pem"), certificate)
	config := "prod: " + named(t, "prod") + "\ntest: {url: '" + named(t, "test") + "', tls: {ca: ca.pem}}\n"
	s := startSidecar(t, dir, config)
	s.replace("ca.pem", "half of a renewal")
	checkMatch(t, s.reload(config+"share: 0%"), `rejected in part.*ca.pem holds no certificate`)
	s.awaitLog(`changed=share\n`)
	s.get("/a")
	checkMatch(t, s.scrape(), `darkfork_config_stale 1\n`, `outcome="not_forked"\} 1\n`)

	// A pipe is not opened again, since that would wait for a writer.
	must(0, errors.Join(os.Remove(filepath.Join(dir, "ca.pem")), syscall.Mkfifo(filepath.Join(dir, "ca.pem"), 0o600)))
	s.reload(config + "share: 0%\nbaggage: true")
	s.awaitLog(`changed=baggage`)
	s.stop()
}

func TestAConfigInS3IsPolledAndOutlastsAnOutage(t *testing.T) {
	t.Parallel()
	const location = "s3://b/darkfork.yaml"
	s3, dir := s3test.Start(t, "b"), t.TempDir()
	config := legsConfig(named(t, "prod"), named(t, "test")) + "drain: 5ms\nlisten: 127.0.0.1:0\nadmin: 127.0.0.1:0\nlake: " + dir + "\n"
	s3.Put(location, config)
	s := &process{t: t, lake: dir, cmd: command(t, "proxy", "--config", location)}
	s.cmd.Env = append(s.cmd.Env, awstest.Env(s3.URL)...)
	s.start()

	deny(s3, "darkfork.yaml")
	must(0, s.cmd.Process.Signal(syscall.SIGHUP))
	s.awaitLog(`cannot read the config.*allow s3:GetObject`)
	checkMatch(t, s.scrape(), `reloads_total\{outcome="unreadable"\} [1-9]`, `darkfork_config_stale 1\n`)
	s.get("/a", "X-Client-Id: C1007")
	checkHealth(t, 0, "ok", append(awstest.Env(s3.URL), "DARKFORK_ADMIN="+s.admin), "--config", location)

	s3.Put(location, config+"share: 0%")
	s3.Inject(nil)
	s.awaitLog(`changed=share`)
	s.get("/b", "X-Client-Id: C1007")
	checkMatch(t, s.scrape(), `darkfork_config_stale 0\n`)
	s.stop()
	checkMatch(t, s.pairs("test.json.status"), `^/a test$`)

	parityOnS3(t, s3, 1, "", "--config", location) // it finds the lake, in which the legs differ
}

func TestSIGHUPKillsNoProxyThatStartsOrStops(t *testing.T) {
	t.Parallel()
	var hold sync.WaitGroup
	arrived := make(chan struct{})
	slow := startServer(t, func(w http.ResponseWriter, _ *http.Request) {
		close(arrived)
		hold.Wait()
		fmt.Fprint(w, "whole")
	})
	// The config is a pipe, so the proxy is still starting until it is written.
	s := &process{t: t, dir: t.TempDir()}
	pipe := filepath.Join(s.dir, "pipe")
	must(0, syscall.Mkfifo(pipe, 0o600))
	s.cmd = command(t, "proxy", "--config", pipe, "--listen", "127.0.0.1:0", "--admin", "127.0.0.1:0")
	s.cmd.Dir = s.dir
	config := legsConfig(slow, named(t, "test")) + "drain: 5ms"
	started := make(chan *os.Process)
	go func() {
		w := must(os.OpenFile(pipe, os.O_WRONLY, 0))
		defer w.Close()
		must(0, (<-started).Signal(syscall.SIGHUP))
		must(w.WriteString(config))
	}()
	s.launch()
	started <- s.cmd.Process
	s.awaitServing()
	s.awaitLog(`reloaded the config" changed=""`)

	hold.Add(1)
	go func() {
		defer hold.Done()
		<-arrived
		must(0, s.cmd.Process.Signal(syscall.SIGTERM))
		for send(t, http.DefaultClient, http.MethodGet, "http://"+s.admin+"/readyz", "") != "stopping\n" {
			runtime.Gosched()
		}
		must(0, s.cmd.Process.Signal(syscall.SIGHUP))
	}()
	checkMatch(t, s.get("/a"), `^whole$`)
	s.awaitLog("msg=stopped")
	must(0, s.cmd.Wait())
}

func TestSIGHUPWithNoConfigFile(t *testing.T) {
	t.Parallel()
	s := &process{t: t, cmd: command(t, "tap", "--to", named(t, "to"), "--listen", "127.0.0.1:0", "--admin", "127.0.0.1:0", "--lake", t.TempDir())}
	s.start()
	checkMatch(t, s.hangUp(), `changed=""`)
	checkMatch(t, s.get("/a"), `"to"`)
}

func TestAnOrchestratorOutlivesSIGHUP(t *testing.T) {
	t.Parallel()
	service, dir := named(t, "any"), t.TempDir()
	s := &process{t: t, cmd: command(t, "canary", "--listen", "127.0.0.1:0", "--store", dir)}
	s.cmd.Env = append(s.cmd.Env, canaryToken, fmt.Sprintf("DARKFORK_CONFIG_YAML=canary: {tenants: {shop: {proxies: %q, baseline: %[1]q, canary: '%[1]s/b'}}}", service))
	s.start()
	must(0, s.cmd.Process.Signal(syscall.SIGHUP))
	s.awaitLog("SIGHUP is ignored")
	s.stop()
}

func TestSIGHUPStopsAReplayInGoodOrderExceptUnderNohup(t *testing.T) {
	t.Parallel()
	f := newReplayFixture(t, 60)
	output, status := f.interrupt(syscall.SIGHUP, func(n int64) bool { return n == 1 }, "--rate", "200")
	if status != 2 || !strings.Contains(output, "To go on:") {
		t.Errorf("replay ended with %d:\n%s", status, output)
	}

	cmd, out := f.command("replay", "--config", "darkfork.yaml")
	cmd.Path, cmd.Args = must(exec.LookPath("nohup")), append([]string{"nohup", cmd.Path}, cmd.Args[1:]...)
	must(0, cmd.Start())
	f.onLogin.Store(new(func(int64) { _ = cmd.Process.Signal(syscall.SIGHUP) }))
	if err := cmd.Wait(); err != nil {
		t.Errorf("under nohup: %v\n%s", err, out)
	}
}
