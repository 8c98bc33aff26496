// Package clitest holds the test helpers that darkfork and darkfork-tables share. Only tests import
// it.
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

// RunScripts runs the testscript files in testdata/script.
func RunScripts(t *testing.T) { RunScriptsIn(t, "testdata/script") }

// RunScriptsIn runs the testscript files in dir.
func RunScriptsIn(t *testing.T, dir string) {
	testscript.Run(t, testscript.Params{
		Dir: dir,
		Setup: func(env *testscript.Env) error {
			env.Setenv("DARKFORK_REDACT_KEY", Key)
			env.Setenv("GORACE", "atexit_sleep_ms=0")
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits},
	})
}

// exits is a script command that runs a program and checks its exit code, as in "exits 2 darkfork
// --wrong". For code 2 it also checks that standard error is one line, not counting the
// progress that a command logs when it runs for several seconds.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	got := ExitStatus(ts.Exec(args[1], args[2:]...))
	if strconv.Itoa(got) != args[0] {
		ts.Fatalf("exit status %d, want %s", got, args[0])
	}
	stderr := ts.ReadFile("stderr")
	if got == 2 && strings.Count(stderr, "\n")-strings.Count(stderr, " level=INFO msg=progress ") != 1 {
		ts.Fatalf("want one line on standard error")
	}
}

// ExitStatus returns the exit code of a command that ended with err, or -1 if it could not start or
// was killed.
func ExitStatus(err error) int {
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return exit.ExitCode()
	}
	if err != nil {
		return -1
	}
	return 0
}

// CheckExamples fails the test for each command whose help has no example.
func CheckExamples(t *testing.T, root *cobra.Command) {
	for _, cmd := range root.Commands() {
		if !strings.Contains(cmd.Example, cmd.CommandPath()) {
			t.Errorf("%s has none", cmd.Name())
		}
	}
}
