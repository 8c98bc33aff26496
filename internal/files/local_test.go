//go:build unix

package files_test

import (
	"errors"
	"fmt"
	"io"
	"os"
	"syscall"
	"testing"
)

func TestWritesThroughLinks(t *testing.T) {
	t.Chdir(t.TempDir())
	must(t, errors.Join(
		os.MkdirAll("real/deep", 0o750), os.WriteFile("real/old", nil, 0o600), os.Symlink("real/deep", "folder"),
		os.Symlink("../old", "folder/a"), os.Symlink("../new", "folder/b"), os.Symlink("folder/b", "c"), os.Symlink("circle", "circle")))
	must(t, errors.Join(write(t, "folder/a", "1"), write(t, "c", "2")))
	expect(t, "real/old", "1")
	expect(t, "real/new", "2")
	if info, err := os.Stat("real/old"); err != nil || info.Mode() != 0o600 {
		t.Errorf("a private file did not stay so: %v, %v", info, err)
	}
	if err := write(t, "circle", "3"); !errors.Is(err, syscall.ELOOP) {
		t.Errorf("got %v", err)
	}
}

func TestWritesIntoANamedPipe(t *testing.T) {
	t.Chdir(t.TempDir())
	must(t, syscall.Mkfifo("pipe", 0o600))
	pipe, err := os.OpenFile("pipe", os.O_RDONLY|syscall.O_NONBLOCK, 0)
	must(t, err)
	defer pipe.Close()
	must(t, write(t, "pipe", "through"))
	if got, err := io.ReadAll(pipe); err != nil || string(got) != "through" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestWritesToAnOpenDescriptor(t *testing.T) {
	file, err := os.CreateTemp(t.TempDir(), "")
	must(t, err)
	defer file.Close()
	must(t, write(t, fmt.Sprint("/dev/fd/", file.Fd()), "same file"))
	got := make([]byte, len("same file"))
	if _, err := file.ReadAt(got, 0); err != nil || string(got) != "same file" {
		t.Errorf("got %q, %v", got, err)
	}
}
