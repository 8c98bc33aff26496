package files

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/darkfork/darkfork/internal/files/bucket"
)

// ErrChanged is matched by WriteIf's error if the file does not have the given version.
var ErrChanged = bucket.ErrChanged

// maxVersioned is how much of a file ReadVersion reads.
const maxVersioned = 16 << 20

// ReadVersion returns the content of a small file, and its version for WriteIf. A missing file
// is not an error: its content is nil, and its version is "".
func ReadVersion(ctx context.Context, location string) (data []byte, version string, err error) {
	file, err := Open(ctx, location)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, "", nil
	}
	if err != nil {
		return nil, "", err
	}
	defer file.Close()
	data, err = io.ReadAll(io.LimitReader(file, maxVersioned))
	if object, ok := file.(*bucket.Reader); ok {
		return data, object.ETag(), err
	}
	return data, localVersion(data), err
}

func localVersion(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }

// WriteIf stores data at location if the file there still has the given version, and returns
// the new version. Once it has returned, the file survives a power cut.
//
// In S3 the check and the write are one step. On this machine they are two, so writers must
// also hold a lock. ErrChanged can mean that this very write arrived, and its answer did not.
func WriteIf(ctx context.Context, location, version string, data []byte) (string, error) {
	if InS3(location) {
		b, key, err := bucket.Open(ctx, location)
		if err != nil {
			return "", err
		}
		return b.PutIf(ctx, key, version, data)
	}
	_, current, err := ReadVersion(ctx, location)
	if err != nil {
		return "", err
	}
	if current != version {
		return "", &fs.PathError{Op: "write", Path: location, Err: ErrChanged}
	}
	err = writeLocal(location, func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	})
	if err != nil {
		return "", err
	}
	return localVersion(data), syncReplaced(location)
}
