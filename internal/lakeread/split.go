package lakeread

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"

	"github.com/klauspost/compress/gzip"

	"github.com/darkfork/darkfork/capture"
)

const (
	// maxLine is well above a request and three answers of 4 MiB each, even if
	// every byte of them takes six to escape.
	maxLine = 128 << 20

	bufferSize = 64 << 10
	chunkSize  = 256 << 10
	chunkLines = 512
)

var gzipMagic = []byte{0x1f, 0x8b}

// A splitter cuts files into chunks, one file after another.
type splitter struct {
	emit          func(*chunk) error
	stored, plain *bufio.Reader
	unzip         gzip.Reader
	text          strings.Builder
}

func newSplitter(emit func(*chunk) error) *splitter {
	return &splitter{emit: emit, stored: bufio.NewReaderSize(nil, bufferSize), plain: bufio.NewReaderSize(nil, bufferSize)}
}

// lost reports a file of which nothing can be read.
func (s *splitter) lost(name, problem string) error {
	return s.emit(&chunk{file: name, damage: []Damage{{File: name, Problem: problem}}})
}

// split emits the lines of r. Gzip is known by its content, since objects that
// Firehose writes may have no extension.
func (s *splitter) split(name string, r io.Reader) error {
	source := &watchedReader{Reader: r}
	s.stored.Reset(source)
	lines := s.stored
	var err error
	if magic, _ := s.stored.Peek(len(gzipMagic)); bytes.Equal(magic, gzipMagic) {
		if s.unzip.Reset(s.stored) != nil {
			err = gzip.ErrHeader // also in place of io.EOF, which would pass for a clean end
		}
		s.plain.Reset(&s.unzip)
		lines = s.plain
	}

	c := &chunk{file: name, first: 1}
	for {
		var line []byte
		var tooLong bool
		if err == nil {
			line, tooLong, err = readLine(lines)
		}
		if named, ok := errors.AsType[*fs.PathError](source.err); ok {
			return named
		} else if source.err != nil {
			return fmt.Errorf("read %s: %w", name, source.err)
		}
		switch number := c.first + c.lines; {
		case err != nil && !errors.Is(err, io.EOF):
			c.damage = append(c.damage, Damage{name, number, "gzip is cut or corrupt; the rest of the file is lost"})
			if _, torn := capture.ParseRecord(string(line)); torn != nil {
				line = nil // one cut is counted once
			}
		case tooLong:
			c.damage = append(c.damage, Damage{name, number, fmt.Sprintf("a line over %d MiB", maxLine>>20)})
			line = []byte("\n")
		}
		s.text.Write(line)
		c.lines++
		if err == nil && s.text.Len() < chunkSize && c.lines < chunkLines {
			continue
		}
		c.text = s.text.String()
		s.text.Reset()
		next := &chunk{file: name, first: c.first + c.lines}
		if stopped := s.emit(c); stopped != nil || err != nil {
			return stopped
		}
		s.text.Grow(min(len(c.text), chunkSize) * 9 / 8) // the next is likely as long
		c = next
	}
}

// readLine returns the next line, which is valid until the next read. One over
// maxLine is skipped without being held.
func readLine(r *bufio.Reader) (line []byte, tooLong bool, err error) {
	var pieces [][]byte
	for size := 0; ; {
		line, err = r.ReadSlice('\n')
		size += len(line)
		more := errors.Is(err, bufio.ErrBufferFull)
		switch {
		case size > maxLine && more:
			pieces = nil
		case size > maxLine:
			return nil, true, err
		case more:
			pieces = append(pieces, bytes.Clone(line))
		case pieces == nil:
			return line, false, err
		default:
			return bytes.Join(append(pieces, line), nil), false, err
		}
	}
}

// A watchedReader tells a failure to read, which is an error, from a failure to
// decompress what was read, which is damage.
type watchedReader struct {
	io.Reader
	err error
}

func (w *watchedReader) Read(p []byte) (int, error) {
	if w.err != nil {
		return 0, w.err
	}
	n, err := w.Reader.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		w.err = err
	}
	return n, err
}
