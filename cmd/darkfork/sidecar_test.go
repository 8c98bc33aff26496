//go:build unix

package main

import (
	"compress/gzip"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/darkfork/darkfork/redact"
)

func TestTheOneClientThatIsHurtFails(t *testing.T) {
	t.Parallel()
	portfolio := string(must(os.ReadFile("../../redact/testdata/portfolio.json")))
	prod := startServer(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, portfolio) })
	test := startServer(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Encoding", "gzip")
		w.Header().Set("Content-Type", "text/plain") // as Go guesses for production
		packed := gzip.NewWriter(w)
		defer packed.Close()
		if r.URL.Path == "/v2/clients/C1007" {
			fmt.Fprint(packed, strings.Replace(portfolio, "59616.3", "63193.28", 1))
		} else {
			fmt.Fprint(packed, portfolio)
		}
	})
	s := startSidecar(t, t.TempDir(), legsConfig(prod, test+"/v2")+`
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
	if !strings.Contains(s.lakeText(), `"seen":21,"not_forked":1,"recorded":20,"dropped":0,"final":true}`) {
		t.Error("the lake has no final tally of 21 requests")
	}
}

func TestALakeThatCannotBeWrittenFailsNoRequest(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	writeFile(t, filepath.Join(dir, "lake"), "a file, where a folder should be")
	s := startSidecar(t, dir, twinLegs(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "fine") }))
	s.awaitLog("cannot store records")
	if got := s.get("/a"); got != "fine" {
		t.Errorf("the client got %q", got)
	}
	s.awaitMetric(`darkfork_requests_total\{outcome="dropped"\} 1`)
	s.stop()
	s.awaitLog("seen=1 not_forked=0 recorded=0 dropped=1")
}

func TestTheKeyIsMadeOnceOutsideTheLake(t *testing.T) {
	t.Parallel()
	home, legs := t.TempDir(), twinLegs(t, func(http.ResponseWriter, *http.Request) {})
	var clients [2]string
	for i := range clients {
		s := startSidecar(t, t.TempDir(), legs, "DARKFORK_REDACT_KEY=", "HOME="+home)
		s.get("/a", "X-Client-Id: C1007")
		s.stop()
		clients[i] = regexp.MustCompile(`\[client:\w+\]`).FindString(s.lakeText())
		if i == 0 {
			file := strings.Trim(s.awaitLog(`made a redaction key.* file=(.+)`), `"`)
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
	t.Parallel()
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
test:
  <<: *leg
  headers: {Authorization: 'Bearer {{env.SERVICE_TOKEN}}', Host: test.example}
`, "SERVICE_TOKEN=t0ken")
	if got := send(t, service.Client(), http.MethodGet, "https://"+s.listen, ""); got != "example.com Bearer t0ken" {
		t.Errorf("the client got %q", got)
	}
	s.stop()
	if !strings.Contains(s.lakeText(), `"same":true`) {
		t.Errorf("the test leg did not get the same answer:\n%s", s.lakeText())
	}
}

func TestSettingsThatAreLikelyMistakesAreWarnedOf(t *testing.T) {
	t.Parallel()
	service := startServer(t, func(http.ResponseWriter, *http.Request) {})
	s := startSidecar(t, t.TempDir(), legsConfig(service, service)+"max_legs: 2000000000",
		"DARKFORK_READ_ONLY=true", "DARKFORK_THRESHOLD=1%", "DARKFORK_SERVICE_HOST=set by Kubernetes")
	s.awaitLog("the test URL leads to production")
	s.awaitLog("max_legs is lowered")
	if got := regexp.MustCompile(`variable=\S+`).FindAllString(s.log.String(), -1); len(got) != 1 || got[0] != "variable=DARKFORK_READ_ONLY" {
		t.Errorf("it warned of %q", got)
	}
}
