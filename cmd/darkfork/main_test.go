package main

import (
	"flag"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/darkfork/darkfork/cmd/internal/clitest"
)

const testKey = clitest.Key

// TestMain puts a real darkfork command on the PATH of the tests.
func TestMain(m *testing.M) {
	// Many of these tests wait on a child process's timers and use little CPU, so more of them
	// run at once than there are cores. A -parallel flag still overrides this.
	must(0, flag.Set("test.parallel", strconv.Itoa(max(8, runtime.GOMAXPROCS(0)))))
	testscript.Main(m, map[string]func(){"darkfork": main})
}

func TestScripts(t *testing.T) {
	t.Parallel()
	clitest.RunScripts(t)
}

var exitStatus = clitest.ExitStatus

// command returns a darkfork command with the tests' key and none of the user's variables. GORACE
// keeps a build with -race from sleeping for a second at exit.
func command(t *testing.T, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), "darkfork", args...)
	cmd.Env = []string{"DARKFORK_REDACT_KEY=" + testKey, "GORACE=atexit_sleep_ms=0"}
	return cmd
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func writeFile(t *testing.T, name, text string) {
	t.Helper()
	if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestEveryCommandHasAnExample(t *testing.T) { clitest.CheckExamples(t, newRoot()) }
