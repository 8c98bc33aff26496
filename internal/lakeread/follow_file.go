package lakeread

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"time"

	"github.com/cespare/xxhash/v2"
)

// sumSize is how many bytes before the point at which a file is read on must be what they were.
const sumSize = 4 << 10

// isAtRest reports whether a file's writer has had the time to finish its line.
func isAtRest(info fs.FileInfo) bool { return time.Since(info.ModTime()).Abs() > partialLineWait }

// readOn passes to s what a local file has gained.
func (f *followedFile) readOn(s *splitter, e entry) error {
	if e.problem != "" {
		if f.offset > 0 {
			return ErrRewritten
		}
		f.entry, f.open = e, &Damage{File: e.name, Problem: e.problem}
		return nil
	}
	file, err := os.Open(e.name)
	if errors.Is(err, fs.ErrNotExist) { // the next listing will lack it
		return nil
	} else if err != nil {
		return err
	}
	defer file.Close()
	if e.info, err = file.Stat(); err != nil {
		return err
	}
	if grew, err := f.hasGrown(file, e.info); !grew {
		return err
	}
	end, open, err := f.endOfRecords(file, e)
	if err != nil {
		return err
	}
	sum, err := sumBefore(file, end)
	if err != nil {
		return err
	}
	if end > f.offset {
		if err := f.splitTo(s, e.name, file, end); err != nil {
			return err
		}
	}
	if open != nil && open.Problem != EmptyFile {
		open.Line = f.lines + 1
	}
	if !f.gzipped { // endAt has noted a cut
		f.open = open
	}
	f.entry, f.offset, f.sum = e, end, sum
	return nil
}

// splitTo passes to s the lines from the offset to end. A gzip file that was cut is decompressed from its start.
func (f *followedFile) splitTo(s *splitter, name string, file *os.File, end int64) error {
	from, skip, digest := f.offset, 0, f.digest
	if f.gzipped && (f.open != nil || !isGzipAt(file, from, end)) {
		from, skip = 0, f.lines
	}
	if from == 0 {
		digest.Reset()
	}
	if err := s.splitAfter(name, io.TeeReader(io.NewSectionReader(file, from, end-from), &digest), skip); err != nil {
		return err
	}
	f.digest = digest
	return nil
}

// hasGrown reports whether a changed file can be read on. It returns ErrRewritten if what was read has changed.
func (f *followedFile) hasGrown(file *os.File, now fs.FileInfo) (bool, error) {
	var sum, want uint64
	var err error
	switch isSame := os.SameFile(now, f.info); {
	case f.offset == 0:
		return true, nil
	case f.sealed || now.Size() < f.offset:
		return false, ErrRewritten
	case isSame && now.Size() != f.info.Size():
		sum, err = sumBefore(file, f.offset)
		want = f.sum
	case isSame && !isAtRest(now): // an append sets the time before the size
		return false, nil
	default: // a copy may have taken its place or set its time, or a sidecar on a full disk written over its last tally
		digest := xxhash.New()
		_, err = io.Copy(digest, io.NewSectionReader(file, 0, f.offset))
		sum, want = digest.Sum64(), f.digest.Sum64()
	}
	if err == nil && sum != want {
		err = ErrRewritten
	}
	return err == nil, err
}

func isGzipAt(file *os.File, from, end int64) bool {
	magic := make([]byte, min(int64(len(gzipMagic)), end-from))
	_, _ = file.ReadAt(magic, from) // the read that follows fails too
	return bytes.Equal(magic, gzipMagic)
}

func sumBefore(file *os.File, end int64) (uint64, error) {
	text := make([]byte, min(end, sumSize))
	_, err := file.ReadAt(text, end-int64(len(text)))
	return xxhash.Sum64(text), err
}

// endOfRecords returns how far a file can be read now, and what is wrong with the rest.
func (f *followedFile) endOfRecords(file *os.File, e entry) (end int64, open *Damage, err error) {
	size := e.info.Size()
	if f.offset == 0 {
		f.gzipped = isGzipAt(file, 0, size)
	}
	if size == 0 && isSidecarFile(e.name) {
		return 0, &Damage{File: e.name, Problem: EmptyFile}, nil
	}
	if f.gzipped {
		return size, nil, nil
	}
	var last []byte // the line with no line feed
	for from := size; from > f.offset; {
		if len(last) > maxLine {
			return size, nil, nil
		}
		piece := make([]byte, min(from-f.offset, max(sumSize, int64(len(last)))))
		from -= int64(len(piece))
		if _, err := file.ReadAt(piece, from); err != nil {
			return 0, nil, err
		}
		feed := bytes.LastIndexByte(piece, '\n')
		if last = append(piece[feed+1:], last...); feed >= 0 {
			break
		}
	}
	if batch, _, _ := (&chunk{file: e.name, text: string(last)}).parse(); len(batch.Damage) > 0 {
		return size - int64(len(last)), &batch.Damage[0], nil
	}
	return size, nil, nil
}
