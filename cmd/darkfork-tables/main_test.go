package main

import (
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/darkfork/darkfork/cmd/internal/clitest"
)

// TestMain puts a real darkfork-tables command on the PATH of the tests.
func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"darkfork-tables": main})
}

func TestScripts(t *testing.T) {
	t.Parallel()
	clitest.RunScripts(t)
}

func TestEveryCommandHasAnExample(t *testing.T) { clitest.CheckExamples(t, newRoot()) }
