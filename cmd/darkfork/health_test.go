//go:build unix

package main

import (
	"net/http"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/darkfork/darkfork/cmd/internal/cli"
)

// checkHealth runs darkfork health, and checks its exit code and its one line of output.
func checkHealth(t *testing.T, code int, line string, env []string, args ...string) {
	t.Helper()
	cmd := command(t, append([]string{"health"}, args...)...)
	cmd.Env = append(cmd.Env, env...)
	out, err := cmd.CombinedOutput()
	if output := string(out); exitStatus(err) != code || !strings.Contains(output, line) || strings.Count(output, "\n") != 1 {
		t.Errorf("%v %v: exit status %d, want %d and %q: %s", env, args, exitStatus(err), code, line, output)
	}
}

func TestHealthFindsTheAdminPortAsTheProxyDoes(t *testing.T) {
	t.Parallel()
	s := startSidecar(t, t.TempDir(), numberedLegs(t))
	port := s.admin[strings.LastIndex(s.admin, ":"):]
	file := filepath.Join(t.TempDir(), "darkfork.yaml")
	writeFile(t, file, "admin: "+s.admin)

	checkHealth(t, 0, "ok", nil, "--admin", s.admin, "--ready")
	checkHealth(t, 0, "ok", []string{"DARKFORK_ADMIN=" + port})
	checkHealth(t, 0, "ok", []string{"DARKFORK_ADMIN=0.0.0.0" + port, "HTTP_PROXY=http://127.0.0.1:0"})
	checkHealth(t, 0, "ok", []string{"DARKFORK_CONFIG=" + file})
	s.stop()
	checkHealth(t, 1, "/healthz gave no answer", nil, "--config", file)
}

func TestHealthIgnoresMistakesThatTheProxyOutlasts(t *testing.T) {
	t.Parallel()
	s := startSidecar(t, t.TempDir(), numberedLegs(t))
	file := filepath.Join(s.dir, "edited.yaml")
	writeFile(t, file, "share: [a]\nshar: 0%\nparity: [a]\nadmin: "+s.admin)
	checkHealth(t, 0, "ok", nil, "--config", file)
	checkHealth(t, 0, "ok", []string{"DARKFORK_ADMIN=" + s.admin}, "--config", "absent.yaml")

	// With a config that cannot be read, it asks the default port, which this stands in for.
	var a app
	cmd := a.healthCommand()
	cli.ConfigFlag(cmd.Flags())
	a.config.Admin = s.admin
	cmd.SetArgs([]string{"--config", "absent.yaml"})
	if err := cmd.Execute(); err != nil {
		t.Error(err)
	}
}

func TestHealthTellsAliveFromReady(t *testing.T) {
	t.Parallel()
	stopping := strings.TrimPrefix(startServer(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/healthz" {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	}), "http://")
	checkHealth(t, 0, "ok", nil, "--admin", stopping)
	checkHealth(t, 1, "/readyz answered 503", nil, "--admin", stopping, "--ready")
}

func TestHealthGivesUpOnAPortThatHangs(t *testing.T) {
	t.Parallel()
	hung := startServer(t, func(_ http.ResponseWriter, r *http.Request) {
		select {
		case <-r.Context().Done():
		case <-time.After(5 * healthTimeout): // responds with 200, which fails the test
		}
	})
	checkHealth(t, 1, "deadline exceeded", nil, "--admin", strings.TrimPrefix(hung, "http://"))
}

func TestHealthNeverExitsWithTheCodeThatDockerReserves(t *testing.T) {
	t.Parallel()
	checkHealth(t, 1, `--admin: "9901" is not an address`, nil, "--admin", "9901")
	checkHealth(t, 1, "did you mean --ready?", nil, "--redy")
	checkHealth(t, 1, "--config: open absent.yaml", nil, "--config", "absent.yaml")
}
