package lake

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"sync/atomic"
	"time"
)

// A Lake is a place that holds records.
type Lake struct {
	// feed hands each of the lake's files to s, in an order that never varies.
	// It may leave out files that hold nothing from since on.
	feed  func(ctx context.Context, s *splitter, since time.Time) error
	since time.Time
}

// Open returns the lake at location, a folder or a file. Below a folder, names
// that start with . or _ are skipped, and symbolic links are followed.
func Open(location string) (*Lake, error) {
	if _, err := os.Stat(location); errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("there is no lake at %s: name the folder or file that the records were written to", location)
	} else if err != nil {
		return nil, fmt.Errorf("open the lake: %w", err)
	}
	return &Lake{feed: func(_ context.Context, s *splitter, _ time.Time) error { return feedTree(s, location) }}, nil
}

// FromReader returns the lake that r holds, which messages call name. It can be
// read only once.
func FromReader(name string, r io.Reader) *Lake {
	var spent atomic.Bool
	return &Lake{feed: func(_ context.Context, s *splitter, _ time.Time) error {
		if spent.Swap(true) {
			return fmt.Errorf("%s can be read only once", name)
		}
		return s.split(name, r)
	}}
}

// Since returns l less the hour folders that hold no record from t on. Earlier
// records may still be read.
func (l *Lake) Since(t time.Time) *Lake { return &Lake{feed: l.feed, since: t} }
