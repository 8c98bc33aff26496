package lakeread

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/darkfork/darkfork/internal/files"
	"github.com/darkfork/darkfork/internal/files/bucket"
)

// ErrRewritten says that lines which a Follower has read are no longer what the lake holds.
var ErrRewritten = errors.New("a file of the lake was rewritten")

// A Follower reads a lake as it grows, and reads each line once. It is not safe for concurrent use.
type Follower struct {
	reader
	lake   *Lake
	bucket *bucket.Bucket // nil for a folder
	root   string         // a path, or a prefix in the bucket
	files  map[string]*followedFile

	nextFullListing time.Time
	hourParents     map[string]bool // what stands before the hour folders of the lake's files
	deleted         bool
	renamed         map[string]bool // the old and the new names of the files that were read on under a new one
	unread          error           // why files of the last listing are still to be read
	broken          error

	mu      sync.Mutex
	damaged map[string]bool // the files of the damage that Read has reported
}

// A followedFile is a file that has been listed, and how much of it has been read.
type followedFile struct {
	entry // as it was when it was last read

	offset  int64         // in bytes
	lines   int           // the line feeds before offset
	sum     uint64        // of the bytes just before offset
	digest  xxhash.Digest // of all bytes before offset
	gzipped bool
	sealed  bool    // it cannot be read on from offset
	open    *Damage // what is wrong with the rest of it, for now
}

// An entry is one file of a listing.
type entry struct {
	name    string
	info    fs.FileInfo  // of a local file
	object  bucket.Entry // in S3
	problem string       // set if it cannot be read at all
}

// Follow returns a Follower that has read nothing yet.
func (l *Lake) Follow() (*Follower, error) {
	info, err := os.Stat(l.location)
	if l.location == "" || err == nil && !info.IsDir() && !info.Mode().IsRegular() {
		return nil, errors.New("a stream cannot be followed: name a folder, a file or s3://bucket/prefix")
	}
	return &Follower{
		reader: newReader(), lake: l, root: filepath.Clean(l.location), files: map[string]*followedFile{},
		hourParents: map[string]bool{}, renamed: map[string]bool{}, damaged: map[string]bool{},
	}, nil
}

// Interval is how long to wait between two calls of Read.
func (f *Follower) Interval() time.Duration {
	if files.InS3(f.lake.location) { // each listing is paid for
		return 500 * time.Millisecond
	}
	return 100 * time.Millisecond
}

// Deleted reports whether lines that were read have left the lake with their file. A renamed file counts
// only if it has damage, which is held against the runs that were read under the same name.
func (f *Follower) Deleted() bool {
	if f.deleted || len(f.renamed) == 0 {
		return f.deleted
	}
	for name := range f.damaged {
		if f.renamed[name] {
			return true
		}
	}
	return slices.ContainsFunc(f.OpenDamage(), func(d Damage) bool { return f.renamed[d.File] })
}

// Broken reports whether the last error of Read was one after which only a new Follower can go on.
func (f *Follower) Broken() bool { return f.broken != nil }

// Read calls visit with the batches that the lake has gained since the last call, as [Lake.Read] does.
// After an error, some have not been visited yet.
func (f *Follower) Read(ctx context.Context, visit func(Batch)) error {
	if f.broken != nil {
		return f.broken
	}
	if f.unread != nil && time.Now().Before(f.nextFullListing) { // the newest hours may lack the files that are left
		return f.unread
	}
	listed, err := f.list(ctx)
	if err != nil {
		return err
	}
	f.unread = nil
	changed := slices.DeleteFunc(listed, func(e entry) bool { return f.files[e.name].isUnchanged(e) })
	if len(changed) == 0 {
		return nil
	}
	// The feed's error is held back, so that every chunk that it has counted as read is also visited.
	var feedErr error
	f.broken = f.read(ctx, func(ctx context.Context, s *splitter) error {
		feedErr = f.feed(ctx, s, changed)
		if errors.Is(feedErr, ErrRewritten) {
			return feedErr
		}
		return nil
	}, func(b Batch) {
		f.mu.Lock()
		for _, d := range b.Damage {
			f.damaged[d.File] = true
		}
		f.mu.Unlock()
		visit(b)
	})
	if f.broken != nil {
		return f.broken
	}
	if partly, ok := errors.AsType[partlyRead](feedErr); ok {
		f.broken = partly.error
	}
	f.unread = feedErr
	return feedErr
}

// partlyRead is the error of a file that failed after some of its new lines were read.
type partlyRead struct{ error }

func (e partlyRead) Unwrap() error { return e.error }

// feed passes what is new in each of the files to s.
func (f *Follower) feed(ctx context.Context, s *splitter, changed []entry) (err error) {
	emit, midFile := s.emit, false
	s.emit = func(c *chunk) error {
		file := f.files[c.file]
		c.first += file.lines
		for i := range c.damage {
			c.damage[i].Line += file.lines
		}
		if midFile = !c.last; c.last {
			file.endAt(c)
		}
		return emit(c)
	}
	if f.bucket != nil {
		err = f.feedObjects(ctx, s, changed)
	} else {
		err = f.feedFiles(s, changed)
	}
	if err != nil && midFile {
		return partlyRead{err}
	}
	return err
}

// endAt notes the last chunk of what a file holds for now. It takes a cut in a local gzip file out of the
// chunk, since the rest may yet be written.
func (f *followedFile) endAt(c *chunk) {
	f.lines, f.open = c.first+c.lines-2, nil
	isCut := len(c.damage) > 0 && c.damage[len(c.damage)-1].Problem == cutGzip
	if !f.gzipped {
		f.sealed = isCut || f.object != bucket.Entry{}
		return
	}
	f.sealed = c.text != "" && !strings.HasSuffix(c.text, "\n") // it is read on by whole lines
	if isCut {
		last := len(c.damage) - 1
		f.open, c.damage = new(c.damage[last]), c.damage[:last]
	}
}

func (f *Follower) feedFiles(s *splitter, changed []entry) error {
	for _, e := range changed {
		if err := f.file(e.name).readOn(s, e); err != nil {
			return err
		}
	}
	return nil
}

// feedObjects reads each object whole, since none can be appended to.
func (f *Follower) feedObjects(ctx context.Context, s *splitter, changed []entry) error {
	var objects []bucket.Entry
	for _, e := range changed {
		file := f.file(e.name)
		if file.sealed {
			return ErrRewritten
		}
		if file.entry, file.open = e, nil; e.object.Size == 0 {
			file.open = &Damage{File: e.name, Problem: EmptyFile}
		} else {
			objects = append(objects, e.object)
		}
	}
	return feedObjects(ctx, s, f.bucket, allOf(objects))
}

func (f *Follower) file(name string) *followedFile {
	if f.files[name] == nil {
		f.files[name] = new(followedFile)
	}
	return f.files[name]
}

// isUnchanged reports whether a file has nothing new since it was read. f may be nil.
func (f *followedFile) isUnchanged(e entry) bool {
	switch {
	case f == nil || f.name == "":
		return false
	case e.info == nil || f.info == nil:
		return e.info == f.info && e.problem == f.problem && e.object == f.object && (f.sealed || e.object.Size == 0)
	}
	return os.SameFile(e.info, f.info) && e.info.Size() == f.info.Size() && e.info.ModTime().Equal(f.info.ModTime())
}

// OpenDamage returns the damage that may yet go away, which Read does not report: an unfinished last line,
// a cut gzip file, an empty file, or a record with a part missing. It is sorted.
func (f *Follower) OpenDamage() (damage []Damage) {
	for file := range maps.Values(f.files) {
		if file.open != nil && (file.info == nil || file.gzipped || isAtRest(file.info)) {
			damage = append(damage, *file.open)
		}
	}
	f.parts.reportIncomplete(f.seen.hasPair, func(b Batch) { damage = append(damage, b.Damage...) })
	slices.SortFunc(damage, func(a, b Damage) int {
		return cmp.Or(strings.Compare(a.File, b.File), a.Line-b.Line, strings.Compare(a.Problem, b.Problem))
	})
	return damage
}
