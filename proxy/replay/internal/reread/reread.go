// Package reread reads a file twice, and guarantees that the second pass sees only the
// bytes that the first one saw.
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

// blockSize is how many bytes are checksummed at a time. No byte of a block is returned
// before the whole block is checked.
const blockSize = 1 << 20

// A File is a local file or an object in S3.
type File struct {
	location string
	size     int64
	sums     [][sha256.Size]byte // of each block
}

// Open returns an error for a location that cannot be read twice, such as a pipe.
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

// FirstPass calls read with the file's content, and records its checksums.
func (f *File) FirstPass(ctx context.Context, read func(io.Reader) error) error {
	file, err := files.Open(ctx, f.location)
	if err != nil {
		return err
	}
	defer file.Close()
	b := newBlockReader(file, func(block []byte) error {
		f.size += int64(len(block))
		f.sums = append(f.sums, sha256.Sum256(block))
		return nil
	})
	if err := read(b); err != nil {
		return err
	}
	_, err = io.Copy(io.Discard, b)
	return err
}

// Sum returns a digest of what FirstPass read.
func (f *File) Sum() string { return fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, f.sums))) }

// SecondPass calls read with the same bytes again, and reports whether the file has
// grown. If the bytes have changed, r ends early and failed returns the reason. read
// should check failed, since a parser may mistake that end for a truncated entry.
func (f *File) SecondPass(ctx context.Context, read func(r io.Reader, failed func() error) error) (grew bool, err error) {
	file, err := files.Open(ctx, f.location)
	if err != nil {
		return false, err
	}
	defer file.Close()
	changed := fmt.Errorf("%s has changed since it was counted: replay a copy, under a new --run", f.location)
	sums := f.sums
	b := newBlockReader(io.LimitReader(file, f.size), func(block []byte) error {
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

// A blockReader reads a block at a time, and returns its bytes only if check accepts it.
type blockReader struct {
	from         io.Reader
	check        func([]byte) error
	buffer, rest []byte
	err          error
}

func newBlockReader(from io.Reader, check func([]byte) error) *blockReader {
	return &blockReader{from: from, check: check, buffer: make([]byte, blockSize)}
}

func (b *blockReader) Read(p []byte) (int, error) {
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

// fill reads and checks the next block. It avoids io.ReadFull, which returns the same
// error for a short last block as an interrupted download does.
func (b *blockReader) fill() {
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
