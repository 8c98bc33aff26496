package lakeread

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"sync/atomic"
	"time"

	"github.com/darkfork/darkfork/internal/files"
)

// A Lake is a place that holds records.
type Lake struct {
	// feed passes each of the lake's files to s, always in the same order. It may skip files
	// that hold only records from before since.
	feed  func(ctx context.Context, s *splitter, since time.Time) error
	since time.Time

	location string // empty for a stream
}

// ErrNoLake is wrapped by the error of Open for a path that does not exist.
var ErrNoLake = errors.New("there is no lake")

// Open returns the lake at a path or an s3:// location.
func Open(location string) (*Lake, error) {
	if err := files.Check(location); err != nil {
		return nil, err
	}
	if files.InS3(location) {
		return &Lake{location: location, feed: func(ctx context.Context, s *splitter, since time.Time) error {
			return feedS3(ctx, s, location, cutoffFor(since))
		}}, nil
	}
	if _, err := os.Stat(location); errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%w at %s: name the folder or file that the records were written to", ErrNoLake, location)
	} else if err != nil {
		return nil, fmt.Errorf("open the lake: %w", err)
	}
	return Folder(location), nil
}

// Folder returns the lake at a path, which need not exist yet if the lake is only followed.
func Folder(path string) *Lake {
	return &Lake{location: path, feed: func(_ context.Context, s *splitter, since time.Time) error {
		return walkTree(s, path, cutoffFor(since))
	}}
}

// FromReader returns a lake that reads from r. Errors and Damage refer to it by name. It can
// be read only once.
func FromReader(name string, r io.Reader) *Lake {
	var consumed atomic.Bool
	return &Lake{feed: func(_ context.Context, s *splitter, _ time.Time) error {
		if consumed.Swap(true) {
			return fmt.Errorf("%s can be read only once", name)
		}
		return s.split(name, r)
	}}
}

// Since returns l without the hour folders that can hold no record from t on.
func (l *Lake) Since(t time.Time) *Lake { return &Lake{l.feed, t, l.location} }

// Location returns what l was opened with, or "" for a stream.
func (l *Lake) Location() string { return l.location }
