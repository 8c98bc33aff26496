//go:build !windows

package files

import (
	"errors"
	"io"
	"io/fs"
	"path/filepath"

	"github.com/google/renameio/v2"
)

// replace fills a hidden file beside name, syncs it and renames it.
func replace(name string, fill func(io.Writer) error) error {
	pending, err := renameio.NewPendingFile(name,
		renameio.WithTempDir(filepath.Dir(name)), renameio.WithPermissions(0o666), renameio.WithExistingPermissions())
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		failed.Path = name // the hidden file's name would only puzzle
	}
	if err != nil {
		return err
	}
	if err = fill(pending); err == nil {
		err = pending.CloseAtomicallyReplace()
	}
	return errors.Join(err, pending.Cleanup())
}
