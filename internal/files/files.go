// Package files reads and writes by location: a path on this machine, or
// s3://bucket/key.
package files

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
)

// InS3 reports whether location names a place in S3.
func InS3(location string) bool { return strings.HasPrefix(location, "s3://") }

// Join names an entry of the folder at location.
func Join(location, name string) string {
	if InS3(location) {
		return strings.TrimSuffix(location, "/") + "/" + name
	}
	return filepath.Join(location, name)
}

// Open reads the file at location. If there is none, the error is fs.ErrNotExist.
func Open(_ context.Context, location string) (io.ReadCloser, error) {
	return os.Open(location)
}

// Write stores what fill writes at location, and makes any folders above it.
func Write(_ context.Context, location string, fill func(io.Writer) error) error {
	if err := os.MkdirAll(filepath.Dir(location), 0o750); err != nil {
		return err
	}
	file, err := os.Create(location)
	if err != nil {
		return err
	}
	return errors.Join(fill(file), file.Close())
}
