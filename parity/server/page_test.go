package server_test

import (
	"crypto/sha256"
	"encoding/base64"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/darkfork/darkfork/parity/server"
)

func hasVerdict(r reply) bool { return strings.Contains(r.body, `id="summary"`) }

func TestThePageRunsOnlyItsOwnScript(t *testing.T) {
	page := startSite(t, threeClients, server.Options{}).await("/?run=now", hasVerdict)
	scripts := regexp.MustCompile(`(?s)<script>(.*?)</script>`).FindAllStringSubmatch(page.body, -1)
	if len(scripts) != 1 {
		t.Fatalf("the page has %d scripts", len(scripts))
	}
	sum := sha256.Sum256([]byte(scripts[0][1]))
	policy := page.header.Get("Content-Security-Policy")
	for _, want := range []string{"default-src 'none';", "script-src 'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "';", "require-trusted-types-for 'script'", "frame-ancestors 'none'"} {
		if !strings.Contains(policy, want) {
			t.Errorf("the policy is %s, want %s in it", policy, want)
		}
	}
}

func TestThePageTakesTheNewerOfALiveRunAndAReplay(t *testing.T) {
	replayed := strings.NewReplacer(`"now"`, `"again"`, `"live"`, `"replay"`, "T10:", "T11:").Replace(pairLine("z", "1", "1"))
	s := startSite(t, threeClients+replayed, server.Options{})
	for path, want := range map[string]string{"/page/main": `data-name="again"`, "/page/main?run=live": `data-name="now"`} {
		if got := s.await(path, hasVerdict); !strings.Contains(got.body, want) {
			t.Errorf("%s lacks %s:\n%s", path, want, got.body)
		}
	}
	if got := s.get("/?run=%3Cimg%3E"); hasVerdict(got) || !strings.Contains(got.body, "again") || strings.Contains(got.body, "<img") {
		t.Errorf("for a run that is not there:\n%s", got.body)
	}
}

func TestThePagesDataIsNullForAnUnknownID(t *testing.T) {
	s := startSite(t, threeClients, server.Options{})
	for path, field := range map[string]string{"/page/client?id=c": "pairs.0.id", "/page/pair?id=pc": "view.id"} {
		if got := s.get(path); got.field(field).Str != "pc" {
			t.Errorf("%s: got %s", path, got.body)
		}
		if got := s.get(path + "x"); got.status != http.StatusOK || got.body != "null\n" {
			t.Errorf("%sx: got %d %s", path, got.status, got.body)
		}
	}
	if got := s.get("/page/pair"); got.status != http.StatusBadRequest {
		t.Errorf("with no id: got %d", got.status)
	}
}

func TestPlainHTTPFromAnotherMachineGetsNoHeaderThatItWouldRefuse(t *testing.T) {
	s := startSite(t, "", server.Options{})
	const name = "Cross-Origin-Opener-Policy"
	if s.get("/").header.Get(name) == "" || s.get("/", "Host: report.test").header.Get(name) != "" || s.get("/", "Host: report.test", "Sec-Fetch-Site: none").header.Get(name) == "" {
		t.Errorf("%s must be sent on loopback and over HTTPS, and only there", name)
	}
}
