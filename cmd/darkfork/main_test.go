package main

import (
	"errors"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

const testKey = "a key for the tests alone"

// TestMain puts a real darkfork command on the PATH of the tests.
func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"darkfork": main})
}

func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata/script",
		Setup: func(env *testscript.Env) error {
			env.Setenv("DARKFORK_REDACT_KEY", testKey)
			env.Setenv("GORACE", "atexit_sleep_ms=0")
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits},
	})
}

// exits runs a command and checks its exit code: exits 2 darkfork --wrong. With
// 2, it also holds darkfork to one line on standard error.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	got := exitStatus(ts.Exec(args[1], args[2:]...))
	if strconv.Itoa(got) != args[0] {
		ts.Fatalf("exit status %d, want %s", got, args[0])
	}
	if said := ts.ReadFile("stderr"); got == 2 && strings.Count(said, "\n") != 1 {
		ts.Fatalf("want one line on standard error")
	}
}

func exitStatus(err error) int {
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return exit.ExitCode()
	}
	if err != nil {
		return -1
	}
	return 0
}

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

func TestEveryCommandHasAnExample(t *testing.T) {
	for _, cmd := range newRoot().Commands() {
		if !strings.Contains(cmd.Example, "darkfork "+cmd.Name()) {
			t.Errorf("%s has none", cmd.Name())
		}
	}
}
