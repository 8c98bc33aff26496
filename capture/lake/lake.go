// Package lake reads stored records from a tree of files, one file, or a stream, each plain or
// gzipped.
//
// A damaged line or file is reported, and the rest is read. A file that cannot be opened is an
// error, since skipping it could turn a failing verdict into a pass.
package lake

import (
	"context"
	"io"
	"time"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/internal/lakeread"
)

// A Lake is a place that holds records.
type Lake lakeread.Lake

// A Batch is consecutive lines of one file.
type Batch struct {
	File    string
	Records []capture.Record // records of known kinds whose ids have not been seen before
	Repeats []capture.Record // records whose ids have been seen before
	Damage  []Damage
}

// Damage is a line that could not be read, or the point at which a file is truncated.
// Its fields are:
//
//	File    string
//	Line    int    // from 1, after decompression; 0 for the file as a whole
//	Problem string // never quotes the line
type Damage = lakeread.Damage

// Open returns the lake at location: a folder, a file, or either of them as
// s3://bucket/prefix. Below a folder, names that start with . or _ are skipped,
// and symbolic links are followed. Each Read lists the files again.
//
// S3 access uses the standard AWS settings. No request is made before the first Read.
func Open(location string) (*Lake, error) {
	l, err := lakeread.Open(location)
	return (*Lake)(l), err
}

// FromReader returns a lake that reads from r. Errors and Damage refer to it by name. It can
// be read only once.
func FromReader(name string, r io.Reader) *Lake { return (*Lake)(lakeread.FromReader(name, r)) }

// Since returns l without the hour folders (YYYY/MM/DD/HH, in UTC) that ended an
// hour or more before t, which hold no record from t on. Earlier records may
// still be read.
func (l *Lake) Since(t time.Time) *Lake { return (*Lake)((*lakeread.Lake)(l).Since(t)) }

// Read calls visit with every batch of the lake, concurrently from one goroutine per core. If
// records share an id, the first by file name and line is in Records and the rest are in
// Repeats, however the goroutines are scheduled. A record that was stored in parts is in the
// batch of its last part. A record of a newer version ends the read with
// [capture.ErrNewerRecord].
func (l *Lake) Read(ctx context.Context, visit func(Batch)) error {
	return (*lakeread.Lake)(l).Read(ctx, func(b lakeread.Batch) { visit(Batch(b)) })
}
