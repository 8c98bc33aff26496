// Package reread reads a file two times, and makes sure that the second reading
// sees only the bytes that the first one saw.
package reread

import (
	"bufio"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/darkfork/darkfork/internal/files"
)

// blockSize is how much is checked before any of it is passed on.
const blockSize = 1 << 20

// A File is a local file or an object in S3.
type File struct {
	location string
	size     int64
	sums     [][sha256.Size]byte // of each block
}

// Open refuses what cannot be read twice.
func Open(location string) (*File, error) {
	if !files.InS3(location) {
		info, err := os.Stat(location)
		switch {
		case err != nil && location != "-":
			return nil, err
		case err != nil || !info.Mode().IsRegular():
			return nil, fmt.Errorf("%s is a pipe or a folder, and the traffic is read twice: save it to one file", location)
		}
	}
	return &File{location: location}, nil
}

// First gives read the file's bytes.
func (f *File) First(ctx context.Context, read func(io.Reader) error) error {
	file, err := files.Open(ctx, f.location)
	if err != nil {
		return err
	}
	defer file.Close()
	b := newBlocks(file, func(block []byte) error {
		f.size, f.sums = f.size+int64(len(block)), append(f.sums, sha256.Sum256(block))
		return nil
	})
	if err := read(b); err != nil {
		return err
	}
	_, err = io.Copy(io.Discard, b)
	return err
}

// Sum is a digest of what First read.
func (f *File) Sum() string { return fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, f.sums))) }

// Second gives read the same bytes again, and reports whether more follow them. The
// bytes end early if they have changed, and failed then says so: a parser might
// take that end for a torn entry.
func (f *File) Second(ctx context.Context, read func(r io.Reader, failed func() error) error) (grew bool, err error) {
	file, err := files.Open(ctx, f.location)
	if err != nil {
		return false, err
	}
	defer file.Close()
	changed, sums := fmt.Errorf("%s has changed since it was counted: replay a copy, under a new --run", f.location), f.sums
	b := newBlocks(io.LimitReader(file, f.size), func(block []byte) error {
		if sha256.Sum256(block) != sums[0] {
			return changed
		}
		sums = sums[1:]
		return nil
	})
	failed := func() error {
		switch {
		case !errors.Is(b.err, io.EOF):
			return b.err
		case len(sums) > 0:
			return changed
		}
		return nil
	}
	if err := read(b, failed); err != nil {
		return false, err
	}
	_, err = bufio.NewReader(file).Peek(1)
	return err == nil && len(sums) == 0, nil
}

// blocks passes on each block of from that check has seen and not refused.
type blocks struct {
	from         io.Reader
	check        func([]byte) error
	buffer, rest []byte
	err          error
}

func newBlocks(from io.Reader, check func([]byte) error) *blocks {
	return &blocks{from: from, check: check, buffer: make([]byte, blockSize)}
}

func (b *blocks) Read(p []byte) (int, error) {
	if len(b.rest) == 0 && b.err == nil {
		b.fill()
	}
	if len(b.rest) == 0 {
		return 0, b.err
	}
	n := copy(p, b.rest)
	b.rest = b.rest[n:]
	return n, nil
}

// fill does without io.ReadFull, whose error for a short last block is also that
// of a download that was cut.
func (b *blocks) fill() {
	size := 0
	for size < len(b.buffer) && b.err == nil {
		var n int
		n, b.err = b.from.Read(b.buffer[size:])
		size += n
	}
	if size == 0 || b.err != nil && !errors.Is(b.err, io.EOF) {
		return
	}
	if err := b.check(b.buffer[:size]); err != nil {
		b.err = err
		return
	}
	b.rest = b.buffer[:size]
}
