package spool

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"
	"github.com/oklog/ulid/v2"
)

// The version is in a file's name, not its content, so that a crash cannot truncate it and
// writing it needs no free disk space.
const (
	version     = "1"
	versionName = "_spool.v"
	lockName    = "_lock"
	slotName    = "_tally"
	extension   = ".spool"
)

// Check returns an error unless dir holds a spool that this package can read.
func Check(dir string) error {
	found, err := checkVersion(dir)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("there is no folder %s: give the one that the proxy had as --spool", dir)
	case err == nil && !found:
		return fmt.Errorf("%s is not a spool, as it has no file %s: give the folder that the proxy had as --spool", dir, versionName+version)
	}
	return err
}

// checkVersion reports whether dir has a version file. It fails if that names another version.
func checkVersion(dir string) (found bool, err error) {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if v, ok := strings.CutPrefix(entry.Name(), versionName); ok && v != version {
			return false, fmt.Errorf("%s is a spool of version %s, and this darkfork reads version %s: upgrade it, or give another folder", dir, v, version)
		} else if ok {
			found = true
		}
	}
	return found, err
}

// New returns the spool in dir, which may hold up to limit bytes. It does not touch the disk.
func New(dir string, limit int64) *Spool {
	return &Spool{dir: dir, limit: limit, lock: flock.New(filepath.Join(dir, lockName)), changed: make(chan struct{})}
}

// Open creates and locks the folder, and queues what is in it. It does nothing once it has
// succeeded, and can be called again after an error. It does not depend on writing any data, so
// it succeeds on a full disk.
func (s *Spool) Open() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.openFolder()
}

func (s *Spool) openFolder() error {
	switch {
	case s.closed:
		return errClosed
	case s.lock.Locked():
		return nil
	}
	unusable := func(err error) error { return fmt.Errorf("%w: give a folder that this process may write to", err) }
	if err := os.MkdirAll(s.dir, 0o700); err != nil {
		return unusable(err)
	}
	if locked, err := s.lock.TryLock(); err != nil {
		return unusable(err)
	} else if !locked {
		return fmt.Errorf("%s is locked by another darkfork process: stop it, or give each a folder of its own", s.dir)
	}
	if _, err := checkVersion(s.dir); err != nil {
		return errors.Join(err, s.lock.Close())
	}
	if err := s.loadExisting(); err != nil {
		return errors.Join(unusable(err), s.lock.Close())
	}
	return nil
}

// loadExisting queues the files that earlier processes left. They are never appended to, since
// any of them may end in a partial line.
func (s *Spool) loadExisting() error {
	if err := os.WriteFile(filepath.Join(s.dir, versionName+version), nil, 0o600); err != nil {
		return err
	}
	if err := s.loadExistingSlot(); err != nil {
		return err
	}
	entries, err := os.ReadDir(s.dir)
	if err != nil {
		return err
	}
	var found []*Segment
	var size int64
	for _, entry := range entries {
		name, ours := strings.CutSuffix(entry.Name(), extension)
		id, err := ulid.ParseStrict(name)
		if !ours || err != nil {
			continue
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		found = append(found, &Segment{
			Inherited: true, path: filepath.Join(s.dir, entry.Name()), created: id.Timestamp(), size: info.Size(),
		})
		size += info.Size()
	}
	s.segments = append(found, s.segments...) // a tally may be waiting already
	s.size.Add(size)
	s.notify()
	return nil
}

func (s *Spool) newPath() string { return filepath.Join(s.dir, ulid.Make().String()+extension) }

// Sync flushes the spool's files to disk, so that they survive a power cut.
func (s *Spool) Sync() error {
	paths := []string{filepath.Join(s.dir, slotName)}
	s.mu.Lock()
	for _, seg := range s.segments {
		paths = append(paths, seg.path)
	}
	s.mu.Unlock()
	for _, path := range paths {
		file, err := os.OpenFile(path, os.O_WRONLY, 0)
		if err == nil {
			err = errors.Join(file.Sync(), file.Close())
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) { // a missing file has been shipped in the meantime
			return err
		}
	}
	return nil
}

// Close unlocks the spool, and leaves its files for the next process.
func (s *Spool) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.seal()
	s.closed = true
	return s.lock.Close()
}
