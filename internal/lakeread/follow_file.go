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
		if err := s.split(e.name, io.NewSectionReader(file, f.offset, end-f.offset)); err != nil {
			return err
		}
	}
	if open != nil && open.Problem != EmptyFile {
		open.Line = f.lines + 1
	}
	f.entry, f.offset, f.sum, f.open = e, end, sum, open
	return nil
}

// hasGrown reports whether a changed file can be read on. It returns ErrRewritten if what was read has changed.
func (f *followedFile) hasGrown(file *os.File, now fs.FileInfo) (bool, error) {
	switch {
	case f.offset == 0:
		return true, nil
	case f.sealed || !os.SameFile(now, f.info) || now.Size() < f.offset:
		return false, ErrRewritten
	case now.Size() != f.info.Size():
	case isAtRest(now): // as when a sidecar on a full disk writes over its last tally
		return false, ErrRewritten
	default: // an append sets the time before the size
		return false, nil
	}
	sum, err := sumBefore(file, f.offset)
	if err == nil && sum != f.sum {
		err = ErrRewritten
	}
	return err == nil, err
}

func sumBefore(file *os.File, end int64) (uint64, error) {
	text := make([]byte, min(end, sumSize))
	_, err := file.ReadAt(text, end-int64(len(text)))
	return xxhash.Sum64(text), err
}

// endOfRecords returns how far a file can be read now, and what is wrong with the rest.
func (f *followedFile) endOfRecords(file *os.File, e entry) (end int64, open *Damage, err error) {
	size := e.info.Size()
	if size == 0 && isSidecarFile(e.name) {
		return 0, &Damage{File: e.name, Problem: EmptyFile}, nil
	}
	if f.offset == 0 && size >= int64(len(gzipMagic)) {
		magic := make([]byte, len(gzipMagic))
		if _, err := file.ReadAt(magic, 0); err != nil {
			return 0, nil, err
		}
		f.gzipped = bytes.Equal(magic, gzipMagic)
	}
	if f.gzipped { // if it is cut, it is read anew once it changes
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
