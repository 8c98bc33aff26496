package lakeread

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// settle is how long after its last write a file that ends in mid-line is given
// to finish that line.
const settle = 250 * time.Millisecond

// A visitor takes the files of a tree.
type visitor interface {
	file(name string) error
	lost(name, problem string) error // nothing of it can be read
}

// walkTree visits the file at root, or every file below it in the order of names.
func walkTree(s visitor, root string, from horizon) error {
	info, err := os.Stat(root)
	if err != nil {
		return err
	}
	if !info.IsDir() {
		return s.file(root) // even a pipe, as the user named it
	}
	return walkFolder(s, root, from, map[string]bool{})
}

// walkFolder skips the folders in entered, so that links cannot lead in circles.
func walkFolder(s visitor, folder string, from horizon, entered map[string]bool) error {
	absolute, err := filepath.Abs(folder) // the root may be a year, a month or a day
	if err != nil {
		return err
	}
	resolved, err := filepath.EvalSymlinks(absolute)
	if err != nil {
		return unopened(s, folder, err)
	}
	if entered[resolved] {
		return nil
	}
	entered[resolved] = true
	entries, err := os.ReadDir(folder)
	if err != nil {
		return unopened(s, folder, err)
	}
	slices.SortFunc(entries, func(a, b fs.DirEntry) int { return strings.Compare(keyOf(a), keyOf(b)) })
	for _, entry := range entries {
		if from.skips(filepath.ToSlash(absolute) + "/" + keyOf(entry)) {
			continue
		}
		name := filepath.Join(folder, entry.Name())
		switch info, statErr := os.Stat(name); {
		case statErr != nil:
			err = unopened(s, name, statErr)
		case info.IsDir():
			err = walkFolder(s, name, from, entered)
		case info.Mode().IsRegular():
			err = s.file(name)
		default:
			err = s.lost(name, "not a regular file") // opening a pipe could wait for good
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// keyOf names an entry as S3 would, so that a lake is read in the same order
// after it is copied there.
func keyOf(entry fs.DirEntry) string {
	if entry.IsDir() {
		return entry.Name() + "/"
	}
	return entry.Name()
}

// unopened passes err on, unless name was deleted since it was listed. A link
// to nowhere is still there, and so is an error.
func unopened(s visitor, name string, err error) error {
	if _, gone := os.Lstat(name); errors.Is(gone, fs.ErrNotExist) {
		return s.lost(name, "deleted while the lake was being read")
	}
	return err
}

func (s *splitter) file(name string) error {
	file, err := os.Open(name)
	if err != nil {
		return unopened(s, name, err)
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() {
		return s.split(name, file)
	}
	return s.split(name, &snapshot{file: file, left: info.Size(), written: info.ModTime()})
}

// A snapshot reads what a file held when it was opened, so that a busy writer
// cannot keep the reader for good, and then the rest of a half-written line.
type snapshot struct {
	file    *os.File
	left    int64
	written time.Time
	started bool
	zipped  bool // it has no lines to finish
	midLine bool
}

func (s *snapshot) Read(p []byte) (int, error) {
	if s.left > 0 {
		n, err := s.file.Read(p[:min(int64(len(p)), s.left)])
		if n > 0 {
			s.zipped = s.zipped || !s.started && bytes.HasPrefix(p[:n], gzipMagic)
			s.left, s.started, s.midLine = s.left-int64(n), true, p[n-1] != '\n'
		}
		return n, err
	}
	for s.midLine && !s.zipped {
		n, err := s.file.Read(p)
		if end := bytes.IndexByte(p[:n], '\n'); end >= 0 {
			n, s.midLine = end+1, false
		}
		if n > 0 || !errors.Is(err, io.EOF) || time.Since(s.written).Abs() > settle {
			return n, err
		}
		time.Sleep(settle / 25)
	}
	return 0, io.EOF
}
