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

// partialLineWait is how long after its last write a file that ends in a partial line is given
// to finish that line.
const partialLineWait = 250 * time.Millisecond

const (
	deletedFile   = "deleted while the lake was being read"
	irregularFile = "not a regular file"
)

// A visitor is called for each file of a tree.
type visitor interface {
	file(name string) error
	unreadable(name, problem string) error // the file cannot be read at all
}

// walkTree visits the file at root, or every file below it in the order of names.
func walkTree(v visitor, root string, oldest cutoff) error {
	info, err := os.Stat(root)
	if err != nil {
		return err
	}
	if !info.IsDir() {
		return v.file(root) // even a pipe, since the user named it
	}
	return walkFolder(v, root, oldest, map[string]bool{})
}

// walkFolder skips the folders in visited, so that symbolic links cannot cause a cycle.
func walkFolder(v visitor, folder string, oldest cutoff, visited map[string]bool) error {
	absolute, err := filepath.Abs(folder) // the root may be a year, a month or a day
	if err != nil {
		return err
	}
	resolved, err := filepath.EvalSymlinks(absolute)
	if err != nil {
		return handleOpenError(v, folder, err)
	}
	if visited[resolved] {
		return nil
	}
	visited[resolved] = true
	entries, err := os.ReadDir(folder)
	if err != nil {
		return handleOpenError(v, folder, err)
	}
	slices.SortFunc(entries, func(a, b fs.DirEntry) int { return strings.Compare(sortKey(a), sortKey(b)) })
	for _, entry := range entries {
		if oldest.skips(filepath.ToSlash(absolute) + "/" + sortKey(entry)) {
			continue
		}
		name := filepath.Join(folder, entry.Name())
		switch info, statErr := os.Stat(name); {
		case statErr != nil:
			err = handleOpenError(v, name, statErr)
		case info.IsDir():
			err = walkFolder(v, name, oldest, visited)
		case info.Mode().IsRegular():
			err = v.file(name)
		default:
			err = v.unreadable(name, irregularFile) // opening a pipe could block forever
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// sortKey returns an entry's name as S3 would list it, so that a lake is read in the same
// order after it is copied there.
func sortKey(entry fs.DirEntry) string {
	if entry.IsDir() {
		return entry.Name() + "/"
	}
	return entry.Name()
}

// handleOpenError reports name as unreadable if it was deleted after it was listed, and
// otherwise returns err. A dangling link still exists, so it is an error.
func handleOpenError(v visitor, name string, err error) error {
	if _, statErr := os.Lstat(name); errors.Is(statErr, fs.ErrNotExist) {
		return v.unreadable(name, deletedFile)
	}
	return err
}

func (s *splitter) file(name string) error {
	file, err := os.Open(name)
	if err != nil {
		return handleOpenError(s, name, err)
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() {
		return s.split(name, file)
	}
	if info.Size() == 0 && isSidecarFile(name) {
		// A sidecar may be about to write its first line, or to remove the file.
		time.Sleep(partialLineWait - min(time.Since(info.ModTime()).Abs(), partialLineWait))
		if info, err = os.Stat(name); errors.Is(err, fs.ErrNotExist) {
			return nil
		} else if err != nil {
			return err
		} else if info.Size() == 0 {
			return s.unreadable(name, EmptyFile)
		}
	}
	return s.split(name, &snapshot{file: file, left: info.Size(), written: info.ModTime()})
}

// A snapshot reads what a file held when it was opened, plus the rest of a partly written last
// line. It stops there, so that a busy writer cannot keep the reader going forever.
type snapshot struct {
	file    *os.File
	left    int64
	written time.Time
	started bool
	gzipped bool // a gzip file has no line to finish
	midLine bool
}

func (s *snapshot) Read(p []byte) (int, error) {
	if s.left > 0 {
		n, err := s.file.Read(p[:min(int64(len(p)), s.left)])
		if n > 0 {
			s.gzipped = s.gzipped || !s.started && bytes.HasPrefix(p[:n], gzipMagic)
			s.left -= int64(n)
			s.started = true
			s.midLine = p[n-1] != '\n'
		}
		return n, err
	}
	for s.midLine && !s.gzipped {
		n, err := s.file.Read(p)
		if end := bytes.IndexByte(p[:n], '\n'); end >= 0 {
			n = end + 1
			s.midLine = false
		}
		if n > 0 || !errors.Is(err, io.EOF) || time.Since(s.written).Abs() > partialLineWait {
			return n, err
		}
		time.Sleep(partialLineWait / 25)
	}
	return 0, io.EOF
}
