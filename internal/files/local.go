package files

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

func writeLocal(name string, fill func(io.Writer) error) error {
	switch info, err := os.Stat(name); {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return err
	case isOpenAs(os.Stdout, info): // reopening it would overwrite other output
		return fill(os.Stdout)
	case isOpenAs(os.Stderr, info):
		return fill(os.Stderr)
	case !info.Mode().IsRegular() || strings.HasPrefix(name, "/dev/fd/") || strings.HasPrefix(name, "/proc/"):
		return overwrite(name, fill)
	}
	target, err := resolve(name)
	if err != nil {
		return err
	}
	return replace(target, fill)
}

func isOpenAs(file *os.File, info fs.FileInfo) bool {
	open, err := file.Stat()
	return err == nil && os.SameFile(open, info)
}

// resolve creates the parent folders of name and follows its symbolic links, even to a file
// that does not exist yet. The caller's Stat has ruled out a cycle.
func resolve(name string) (string, error) {
	folder, base := filepath.Split(name) // not cleaned, since that gets ".." after a symbolic link wrong
	if err := os.MkdirAll(folder+".", 0o750); err != nil {
		return "", err
	}
	folder, err := filepath.EvalSymlinks(folder + ".")
	if err != nil {
		return "", err
	}
	name = filepath.Join(folder, base)
	if link, err := os.Readlink(name); err == nil {
		if !filepath.IsAbs(link) {
			link = folder + string(filepath.Separator) + link
		}
		return resolve(link)
	}
	return name, nil
}

func overwrite(name string, fill func(io.Writer) error) error {
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o666)
	if err != nil {
		return err
	}
	return errors.Join(fill(file), file.Close())
}
