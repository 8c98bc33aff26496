//go:build unix

package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/darkfork/darkfork/cmd/internal/clitest"
	"github.com/darkfork/darkfork/internal/strictyaml"
	"github.com/darkfork/darkfork/parity/table"
)

// In the docs, a suite or a join is in a code block marked yml, and darkfork's config in one marked yaml.
var (
	suiteBlock  = regexp.MustCompile("(?s)```yml\n(.*?)```")
	commandLine = regexp.MustCompile(`(?m)^darkfork-tables [a-z].*`)
)

// manual returns the text of all pages.
func manual(t *testing.T) (text string) {
	pages, _ := filepath.Glob("../../docs/*.md")
	for _, name := range append(pages, "../../README.md") {
		page, err := os.ReadFile(name)
		if err != nil {
			t.Fatal(err)
		}
		text += strings.ReplaceAll(string(page), "\\\n", "")
	}
	return text
}

func TestTheManualsSuitesAreValid(t *testing.T) {
	blocks := suiteBlock.FindAllStringSubmatch(manual(t), -1)
	for _, block := range blocks {
		var into any = new(table.Suite)
		if strings.HasPrefix(block[1], "events:") {
			into = new(table.AsOf)
		}
		if err := strictyaml.Decode("the manual", []byte(block[1]), into); err != nil {
			t.Errorf("%v in\n%s", err, block[1])
		}
	}
	if len(blocks) == 0 {
		t.Error("the manual has no suite")
	}
}

// Without the build tag slow, only the commands' flags are checked: running them all takes several seconds
// of CPU, and the scripts run most of the same commands.
func TestTheManualsCommandsRunOnTheDemosFiles(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	lines := commandLine.FindAllString(manual(t), -1)
	for _, line := range slices.Concat([]string{"darkfork-tables demo --out ."}, lines) {
		if !slow || strings.Contains(line, "sc://") { // there is no cluster to run on
			command, _, _ := strings.Cut(line, " #")
			line = command + " --help"
		}
		cmd := exec.CommandContext(t.Context(), "sh", "-c", line)
		cmd.Dir, cmd.Env = dir, []string{"PATH=" + os.Getenv("PATH"), "DARKFORK_REDACT_KEY=" + clitest.Key, "GORACE=atexit_sleep_ms=0"}
		if out, err := cmd.CombinedOutput(); !slices.Contains([]int{0, 1}, clitest.ExitStatus(err)) {
			t.Errorf("%s: %v: %s", line, err, out)
		}
	}
	if len(lines) == 0 {
		t.Error("the manual has no command")
	}
}
