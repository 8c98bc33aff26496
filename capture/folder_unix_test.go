//go:build unix

package capture

import (
	"syscall"
	"testing"
	"testing/synctest"
)

func TestFolderTakesBackPartOfAWrite(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		s := Folder(dir)
		defer s.Close(t.Context())
		write(t, s, "first\n")

		// A limit on file size cuts a write short, as a disk that fills up does.
		var usual syscall.Rlimit
		if err := syscall.Getrlimit(syscall.RLIMIT_FSIZE, &usual); err != nil {
			t.Fatal(err)
		}
		if err := syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 1 << 20, Max: usual.Max}); err != nil {
			t.Fatal(err)
		}
		cut := s.Write(t.Context(), make([]byte, 2<<20))
		if err := syscall.Setrlimit(syscall.RLIMIT_FSIZE, &usual); err != nil {
			t.Fatal(err)
		}

		write(t, s, "second\n")
		if got := hours(t, dir)["2000/01/01/00"]; cut == nil || got != "first\nsecond\n" {
			t.Errorf("the cut write gave %v, and left %d bytes", cut, len(got))
		}
	})
}
