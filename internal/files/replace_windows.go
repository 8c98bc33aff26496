package files

import (
	"errors"
	"io"
	"os"
)

// replace writes in place, as Windows does not guarantee an atomic rename.
func replace(name string, fill func(io.Writer) error) error { return overwrite(name, fill) }

// syncReplaced makes a replace survive a power cut.
func syncReplaced(name string) error {
	file, err := os.OpenFile(name, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}
