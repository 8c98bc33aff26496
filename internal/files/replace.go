//go:build !windows

package files

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
)

// replace writes a hidden temporary file next to name, syncs it and renames it to name.
func replace(name string, fill func(io.Writer) error) error {
	pending, err := renameio.NewPendingFile(name,
		renameio.WithTempDir(filepath.Dir(name)), renameio.WithPermissions(0o666), renameio.WithExistingPermissions())
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		pathErr.Path = name // the temporary file's name would confuse the user
	}
	if err != nil {
		return err
	}
	if err = fill(pending); err == nil {
		err = pending.CloseAtomicallyReplace()
	}
	return errors.Join(err, pending.Cleanup())
}

// syncReplaced makes a replace survive a power cut. The new name is part of the folder.
func syncReplaced(name string) error {
	folder, err := os.Open(filepath.Dir(name))
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}
