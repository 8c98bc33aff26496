// Package clitest holds both commands to the same habits. Only tests import it.
package clitest

import (
	"errors"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/spf13/cobra"
)

// Key is the redaction key of the scripts.
const Key = "a key for the tests alone"

// RunScripts runs those in testdata/script.
func RunScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata/script",
		Setup: func(env *testscript.Env) error {
			env.Setenv("DARKFORK_REDACT_KEY", Key)
			env.Setenv("GORACE", "atexit_sleep_ms=0")
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits},
	})
}

// exits runs a command and checks its exit code: exits 2 darkfork --wrong. With
// 2, it also holds the command to one line on standard error.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	got := ExitStatus(ts.Exec(args[1], args[2:]...))
	if strconv.Itoa(got) != args[0] {
		ts.Fatalf("exit status %d, want %s", got, args[0])
	}
	if said := ts.ReadFile("stderr"); got == 2 && strings.Count(said, "\n") != 1 {
		ts.Fatalf("want one line on standard error")
	}
}

// ExitStatus is that of a command that ended with err.
func ExitStatus(err error) int {
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return exit.ExitCode()
	}
	if err != nil {
		return -1
	}
	return 0
}

// CheckExamples fails for each command whose help has none.
func CheckExamples(t *testing.T, root *cobra.Command) {
	for _, cmd := range root.Commands() {
		if !strings.Contains(cmd.Example, cmd.CommandPath()) {
			t.Errorf("%s has none", cmd.Name())
		}
	}
}
