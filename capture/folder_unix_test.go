//go:build unix

package capture

import (
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"
)

// withFullDisk runs f under a file size limit, which cuts writes short as a full disk does.
func withFullDisk(t *testing.T, size uint64, f func()) {
	t.Helper()
	var usual syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_FSIZE, &usual); err != nil {
		t.Fatal(err)
	}
	if err := syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: size, Max: usual.Max}); err != nil {
		t.Fatal(err)
	}
	defer func() {
		if err := syscall.Setrlimit(syscall.RLIMIT_FSIZE, &usual); err != nil {
			t.Error(err)
		}
	}()
	f()
}

func TestFolderTakesBackPartOfAWrite(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		s := Folder(dir)
		defer s.Close(t.Context())
		write(t, s, "first\n")
		var cut error
		withFullDisk(t, 1<<20, func() { cut = s.Write(t.Context(), make([]byte, 2<<20)) })
		write(t, s, "second\n")
		if got := readHours(t, dir)["2000/01/01/00"]; cut == nil || got != "first\nsecond\n" {
			t.Errorf("the cut write gave %v, and left %d bytes", cut, len(got))
		}
	})
}

func TestADiskThatStaysFullStillGetsTheTally(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		r := newRecorder(t, Options{Sink: Folder(dir), Run: "für später"})
		time.Sleep(time.Second)
		r.Record(newPair(okLeg(strings.Repeat("word ", 200_000)), okLeg("")))
		time.Sleep(time.Second)
		withFullDisk(t, uint64(len(readHours(t, dir)["2000/01/01/00"])), func() {
			for range 1000 {
				r.Record(newPair(okLeg("1"), okLeg("2")))
			}
			closeRecorder(t, r)
		})
		lake := memorySink{lines: []byte(readHours(t, dir)["2000/01/01/00"])}
		if got := lake.lastTally(t); got != "[1001,0,1,1000,true]" || len(lake.records(t, "pair")) != 1 {
			t.Errorf("the tally is %s", got)
		}
	})
}
