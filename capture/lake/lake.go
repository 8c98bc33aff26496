// Package lake reads records back from where they were stored: a tree of files,
// one file, or a stream, each plain or gzipped.
//
// A damaged line or file is reported, and the rest is read. A file that cannot be
// opened is an error, since a smaller lake could give a better verdict.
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
	Repeats []capture.Record // records whose ids have
	Damage  []Damage
}

// Damage is a line that could not be read, or the point at which a file broke off.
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
// S3 is reached with the standard AWS settings, and not before the first Read.
func Open(location string) (*Lake, error) {
	l, err := lakeread.Open(location)
	return (*Lake)(l), err
}

// FromReader returns the lake that r holds, which messages call name. It can be
// read only once.
func FromReader(name string, r io.Reader) *Lake { return (*Lake)(lakeread.FromReader(name, r)) }

// Since returns l without the hour folders (YYYY/MM/DD/HH, in UTC) that ended an
// hour or more before t, which hold no record from t on. Earlier records may
// still be read.
func (l *Lake) Since(t time.Time) *Lake { return (*Lake)((*lakeread.Lake)(l).Since(t)) }

// Read calls visit with every batch of the lake, from one goroutine per core at
// once. Of records that share an id, the first in the order of file names and
// lines is the one that counts, however the goroutines run. A record that came in
// parts is in the batch of the last of them. A record of a newer version
// ends the read with [capture.ErrNewerRecord].
func (l *Lake) Read(ctx context.Context, visit func(Batch)) error {
	return (*lakeread.Lake)(l).Read(ctx, func(b lakeread.Batch) { visit(Batch(b)) })
}
