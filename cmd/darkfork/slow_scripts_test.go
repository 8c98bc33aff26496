//go:build slow

package main

import (
	"testing"

	"github.com/darkfork/darkfork/cmd/internal/clitest"
)

func TestSlowScripts(t *testing.T) {
	t.Parallel()
	clitest.RunScriptsIn(t, "testdata/slow")
}
