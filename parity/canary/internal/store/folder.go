package store

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/darkfork/darkfork/internal/files"
)

// A folder is a Store on the local disk. The leader is the process that holds its file lock,
// which the kernel releases if the process dies.
type folder struct {
	path         string
	pollInterval time.Duration
}

func openFolder(path string, lease time.Duration) (*folder, error) {
	f := &folder{path, lease / pollsPerLease}
	if err := os.MkdirAll(path, 0o750); err != nil {
		return nil, err
	}
	lock, err := os.OpenFile(f.lockFile(), os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		return nil, err
	}
	return f, lock.Close()
}

// lockFile cannot collide with a tenant's folder, since no tenant's name starts with a dot.
func (f *folder) lockFile() string { return filepath.Join(f.path, ".leader") }

// A lockedFolder is the Documents of a folder during one leader's term.
type lockedFolder struct {
	*folder
	lock fs.FileInfo
	term context.Context
	end  context.CancelCauseFunc
}

func (f *folder) Lead(ctx context.Context, lead func(context.Context, Documents) error) error {
	lock := flock.New(f.lockFile())
	defer lock.Close()
	if _, err := lock.TryLockContext(ctx, f.pollInterval); err != nil {
		return err
	}
	locked, err := lock.Stat()
	if err != nil {
		return err
	}
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	leader := &lockedFolder{f, locked, ctx, end}
	go func() {
		for tick := time.Tick(f.pollInterval); leader.check() == nil; {
			select {
			case <-tick:
			case <-ctx.Done():
				return
			}
		}
	}()
	return lead(ctx, leader)
}

// check ends the term if the lock file has been removed, because another process could then
// create and lock a new one. It returns why the term has ended, or nil.
func (f *lockedFolder) check() error {
	if current, err := os.Stat(f.lockFile()); err != nil || !os.SameFile(current, f.lock) {
		f.end(fmt.Errorf("%s was removed: it is never stale, so leave it be", f.lockFile()))
	}
	return context.Cause(f.term)
}

var documentName = regexp.MustCompile(`^[0-9A-Z]+\.json$`)

func (f *folder) Load(ctx context.Context, tenant string, limit int) ([]Document, error) {
	names, err := files.List(ctx, filepath.Join(f.path, tenant))
	if err != nil {
		return nil, err
	}
	names = slices.DeleteFunc(names, func(name string) bool { return !documentName.MatchString(name) })
	slices.Sort(names)
	var documents []Document
	for _, name := range names[max(len(names)-limit, 0):] {
		text, err := os.ReadFile(filepath.Join(f.path, tenant, name))
		if err != nil {
			return nil, err
		}
		documents = append(documents, Document{strings.TrimSuffix(name, ".json"), text})
	}
	return documents, nil
}

func (f *lockedFolder) Save(ctx context.Context, tenant string, d Document) error {
	if err := f.check(); err != nil {
		return err
	}
	return files.Write(ctx, filepath.Join(f.path, tenant, d.ID+".json"), func(w io.Writer) error {
		_, err := w.Write(d.JSON)
		return err
	})
}
