//go:build unix

package main

import (
	"fmt"
	"net/http"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

// A hung test path holds 64 of 256 descriptors when 100 clients arrive, who need 200.
func TestTestLegsGiveProductionTheirOpenFiles(t *testing.T) {
	t.Parallel()
	const hung, clients = 64, 100
	var atTest, atProd sync.WaitGroup
	atTest.Add(hung)
	atProd.Add(clients)
	prod := startServer(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/crowd" {
			atProd.Done()
			atProd.Wait()
		}
		fmt.Fprint(w, "fine")
	})
	test := startServer(t, func(_ http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/hang" {
			atTest.Done()
			<-r.Context().Done()
		}
	})

	dir := t.TempDir()
	writeFile(t, filepath.Join(dir, "darkfork.yaml"), legsConfig(prod, test)+"drain: 5ms\ntest_timeout: 5m\n")
	s := &process{t: t, dir: dir, lake: filepath.Join(dir, "lake")}
	s.cmd = command(t, "proxy", "--config", "darkfork.yaml", "--listen", "127.0.0.1:0", "--admin", "127.0.0.1:0")
	s.cmd.Args = append([]string{"sh", "-c", `ulimit -n 256 && exec "$0" "$@"`, s.cmd.Path}, s.cmd.Args[1:]...)
	s.cmd.Dir, s.cmd.Path = dir, must(exec.LookPath("sh"))
	s.start()

	for range hung {
		s.get("/hang")
	}
	atTest.Wait()
	var crowd sync.WaitGroup
	for range clients {
		crowd.Go(func() {
			if got := s.get("/crowd"); got != "fine" {
				t.Errorf("a client got %q", got)
				atProd.Done()
			}
		})
	}
	crowd.Wait()
	s.awaitLog("raise the limit with ulimit -n")
	s.stop()
	// A leg that was cut for production's sake is not the test path's fault.
	if stored := s.lakeText(); strings.Count(stored, `"test":{"error":"shed"`) < hung || strings.Contains(stored, `"broken"`) {
		t.Errorf("the legs that gave way are not stored as shed:\n%.2000s", stored)
	}
}
