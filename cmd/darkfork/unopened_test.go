//go:build unix

package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/darkfork/darkfork/internal/firehosetest"
)

func TestARollingRestartOnOneSpoolServesAndCountsItsDrops(t *testing.T) {
	t.Parallel()
	f := newFirehoseFixture(t, firehosetest.Faults{})
	config := numberedLegs(t)
	old := f.startSidecar(config)
	old.mustLoad("/fork", 5)
	old.awaitMetric(`darkfork_requests_total\{outcome="recorded"\} 5`)

	s := f.startSidecar(config)
	s.awaitLog("cannot store records.*locked by another darkfork process")
	s.mustLoad("/fork", 3)
	s.awaitMetric(`darkfork_requests_total\{outcome="dropped"\} 3`)
	if out, status := f.run("health", "--ready", "--admin", s.admin); status != 0 {
		t.Errorf("it is not ready: %s", out)
	}

	old.stop()
	s.awaitLog(`storing records again" dropped=3`)
	s.mustLoad("/fork", 2)
	s.stop()
	if dropped := f.checkCounts(10, 0); dropped != 3 {
		t.Errorf("the lake counts %d drops", dropped)
	}
}

func TestFilesThatHangDoNotKeepProductionFromBeingServed(t *testing.T) {
	t.Parallel()
	f := newFirehoseFixture(t, firehosetest.Faults{})
	awsConfig := filepath.Join(f.dir, "aws-config")
	must(0, os.Mkdir(filepath.Join(f.dir, "spool"), 0o700))
	must(0, syscall.Mkfifo(filepath.Join(f.dir, "spool", "_tally"), 0o600)) // opening it blocks
	must(0, syscall.Mkfifo(awsConfig, 0o600))
	f.env = append(f.env, "AWS_CONFIG_FILE="+awsConfig)
	s := f.startSidecar(numberedLegs(t))
	s.mustLoad("/fork", 3)
	s.awaitMetric(`darkfork_spool_size_bytes 0`)
	s.kill()
}

func TestNothingIsStoredUnderAKeyThatIsNotKept(t *testing.T) {
	t.Parallel()
	home, config := filepath.Join(t.TempDir(), "home"), numberedLegs(t)
	writeFile(t, home, "a file, where a folder should be")
	start := func() *process { return startSidecar(t, t.TempDir(), config, "DARKFORK_REDACT_KEY=", "HOME="+home) }
	first, second := start(), start()
	first.awaitLog("cannot store records.*cannot keep a redaction key")
	first.mustLoad("/fork", 1)
	first.awaitMetric(`darkfork_requests_total\{outcome="dropped"\} 1`)

	must(0, os.Remove(home))
	first.mustLoad("/fork", 1)
	first.awaitLog("storing records again")
	first.stop()
	if out, err := command(t, "parity", first.lake).Output(); exitStatus(err) != 3 || !strings.Contains(string(out), "1 dropped") {
		t.Errorf("parity says:\n%s", out)
	}

	second.mustLoad("/fork", 1)
	second.awaitLog("holds another redaction key.*restart")
	second.stop()

	restarted := start()
	restarted.mustLoad("/fork", 1)
	restarted.stop()
	keyField := regexp.MustCompile(`"key":"\w+"`)
	keys := func(s *process) string {
		return strings.Join(keyField.FindAllString(s.lakeText(), -1), " ")
	}
	if keys(first) == "" || keys(first) != keys(restarted) || keys(second) != "" {
		t.Errorf("the pairs have the keys %q, %q and %q", keys(first), keys(second), keys(restarted))
	}
}
