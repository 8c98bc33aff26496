// Package files reads and writes by location: a path on this machine, or
// s3://bucket/key.
package files

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/darkfork/darkfork/internal/files/bucket"
)

// scheme matches the start of a URL, even a mistyped one. A single letter is a Windows drive,
// not a scheme.
var scheme = regexp.MustCompile(`^(?i:s3:/*|[a-z][a-z0-9+.-]+:/+)`)

// InS3 reports whether location names a place in S3.
func InS3(location string) bool { return strings.HasPrefix(location, bucket.Scheme) }

// Join returns the location of name in the folder at location.
func Join(location, name string) string {
	if scheme.MatchString(location) { // keep a malformed location as typed, so that Check rejects it
		return strings.TrimSuffix(location, "/") + "/" + name
	}
	return filepath.Join(location, name)
}

// Check returns an error if location is neither a valid path nor a valid S3 location. It
// checks only the syntax.
func Check(location string) error {
	if InS3(location) {
		_, _, err := bucket.Parse(location)
		return err
	}
	if start := scheme.FindString(location); start != "" { // quote only the scheme: the rest may hold a password
		return fmt.Errorf("a location cannot start with %q: write s3://bucket/key, or a path on this machine", start)
	}
	return nil
}

// CheckFile is like Check, for a location that must name a file.
func CheckFile(location string) error {
	if err := Check(location); err != nil {
		return err
	}
	if strings.HasSuffix(location, "/") || InS3(location) && strings.Count(location, "/") == 2 {
		return fmt.Errorf("%s names a folder: add the name of a file", location)
	}
	return nil
}

// Open opens the file at location. The error matches fs.ErrNotExist for a missing file, but
// not for a missing bucket. If an S3 object changes after Open, reading fails instead of
// mixing versions. ctx applies to the reads too.
func Open(ctx context.Context, location string) (io.ReadCloser, error) {
	if err := CheckFile(location); err != nil {
		return nil, err
	}
	if !InS3(location) {
		return os.Open(location)
	}
	b, key, err := bucket.Open(ctx, location)
	if err != nil {
		return nil, err
	}
	r, err := b.Get(ctx, key)
	if err != nil {
		return nil, err
	}
	return r, nil
}

// List returns the names of the files directly in the folder at location. A missing folder is
// treated as empty.
func List(ctx context.Context, location string) (names []string, err error) {
	if !InS3(location) {
		entries, err := os.ReadDir(location)
		if errors.Is(err, fs.ErrNotExist) {
			return nil, nil
		}
		for _, e := range entries {
			if !e.IsDir() {
				names = append(names, e.Name())
			}
		}
		return names, err
	}
	b, prefix, err := bucket.Open(ctx, Join(location, ""))
	if err != nil {
		return nil, err
	}
	for query := (&bucket.Query{Prefix: prefix, Folders: true}); query != nil; {
		page, err := b.List(ctx, *query)
		if err != nil {
			return nil, err
		}
		for _, e := range page.Entries {
			if !e.Folder {
				names = append(names, strings.TrimPrefix(e.Key, prefix))
			}
		}
		query = page.Next
	}
	return names, nil
}

// Write stores what fill writes at location, creating parent folders. It is atomic: on any
// error, the previous content stays. The exceptions are pipes, devices, open descriptors and
// all files on Windows, which are written in place.
//
// fill is called at most once, with a buffered writer. At most 16 MiB of what it writes is
// held in memory.
func Write(ctx context.Context, location string, fill func(io.Writer) error) error {
	if err := CheckFile(location); err != nil {
		return err
	}
	buffered := func(to io.Writer) error {
		w := bufio.NewWriterSize(to, 64<<10)
		if err := fill(w); err != nil {
			return err
		}
		return w.Flush()
	}
	if !InS3(location) {
		return writeLocal(location, buffered)
	}
	b, key, err := bucket.Open(ctx, location)
	if err != nil {
		return err
	}
	return b.Put(ctx, key, buffered)
}
