//go:build unix

package spool

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func add(s *Spool, chunks ...[]byte) error { return s.Append(slices.Values(chunks)) }

func TestItWritesVersion1ForItsOwnerAlone(t *testing.T) {
	const golden = "../../testdata/spool-v1/"
	dir := filepath.Join(t.TempDir(), "spool")
	s := New(dir, 1<<20)
	defer s.Close()
	first := must(os.ReadDir(golden))[0].Name()
	tally := append(bytes.TrimSpace(must(os.ReadFile(golden+"_tally"))), '\n')
	if add(s, must(os.ReadFile(golden+first))) != nil || s.PutTally(tally) != nil {
		t.Fatal("it took no lines")
	}
	entries := must(os.ReadDir(dir))
	if len(entries) != 4 || must(os.Stat(dir)).Mode().Perm() != 0o700 {
		t.Fatalf("the spool is %v, with mode %s", entries, must(os.Stat(dir)).Mode())
	}
	for _, entry := range entries {
		name := entry.Name()
		if len(name) == len(first) && filepath.Ext(name) == filepath.Ext(first) {
			name = first
		}
		if !bytes.Equal(must(os.ReadFile(filepath.Join(dir, entry.Name()))), must(os.ReadFile(golden+name))) || must(entry.Info()).Mode() != 0o600 {
			t.Errorf("%s differs from the golden file, or has mode %s", name, must(entry.Info()).Mode())
		}
	}
}

func TestAWriteThatTheDiskCutsShortIsTakenBack(t *testing.T) {
	line := func(size int) []byte { return []byte(strings.Repeat("x", size-1) + "\n") }
	for name, chunks := range map[string][][]byte{
		"in the open segment": {line(300_000), line(800_000)},
		"in a later one":      {line(900_000), line(900_000), line(1_100_000)},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			s := New(dir, 1<<30)
			defer s.Close()
			before := add(s, []byte("before\n"))
			// A limit on file size cuts writes short, as a disk that fills up does.
			var usual syscall.Rlimit
			if syscall.Getrlimit(syscall.RLIMIT_FSIZE, &usual) != nil || syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 1e6, Max: usual.Max}) != nil {
				t.Fatal("cannot limit the size of files")
			}
			cut := add(s, chunks...)
			if err := syscall.Setrlimit(syscall.RLIMIT_FSIZE, &usual); err != nil {
				t.Fatal(err)
			}
			after := add(s, []byte("after\n"))
			var got []byte
			for _, path := range must(filepath.Glob(filepath.Join(dir, "*"+extension))) {
				got = append(got, must(os.ReadFile(path))...)
			}
			if before != nil || cut == nil || after != nil || string(got) != "before\nafter\n" || s.Size() != int64(len(got)) {
				t.Errorf("the writes gave %v, %v and %v, and left %d bytes of which %d are counted", before, cut, after, len(got), s.Size())
			}
		})
	}
}
