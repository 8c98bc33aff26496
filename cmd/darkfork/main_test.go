package main

import (
	"os/exec"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/darkfork/darkfork/cmd/internal/clitest"
)

const testKey = clitest.Key

// TestMain puts a real darkfork command on the PATH of the tests.
func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"darkfork": main})
}

func TestScripts(t *testing.T) { clitest.RunScripts(t) }

var exitStatus = clitest.ExitStatus

// command is darkfork with the tests' key, and none of the user's settings.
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

func TestEveryCommandHasAnExample(t *testing.T) { clitest.CheckExamples(t, newRoot()) }
