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
	// maxLine is well above a request and three responses of 4 MiB each, even if escaping
	// turns every byte into six.
	maxLine = 128 << 20

	bufferSize = 64 << 10
	chunkSize  = 256 << 10
	chunkLines = 512

	cutGzip = "gzip is cut or corrupt; the rest of the file is lost"
)

var gzipMagic = []byte{0x1f, 0x8b}

// A splitter splits files into chunks, one file at a time.
type splitter struct {
	emit          func(*chunk) error
	raw, unzipped *bufio.Reader
	unzip         gzip.Reader
	text          strings.Builder
}

func newSplitter(emit func(*chunk) error) *splitter {
	return &splitter{emit: emit, raw: bufio.NewReaderSize(nil, bufferSize), unzipped: bufio.NewReaderSize(nil, bufferSize)}
}

// unreadable reports a file that cannot be read at all.
func (s *splitter) unreadable(name, problem string) error {
	return s.emit(&chunk{file: name, damage: []Damage{{File: name, Problem: problem}}})
}

// split emits the lines of r. It detects gzip by content, since objects that Firehose writes
// may have no extension.
func (s *splitter) split(name string, r io.Reader) error { return s.splitAfter(name, r, 0) }

// splitAfter is split without the first skip lines. It numbers the others from 1.
func (s *splitter) splitAfter(name string, r io.Reader, skip int) error {
	source := &errorTrackingReader{Reader: r}
	s.raw.Reset(source)
	lines := s.raw
	var err error
	if magic, _ := s.raw.Peek(len(gzipMagic)); bytes.Equal(magic, gzipMagic) {
		if s.unzip.Reset(s.raw) != nil {
			err = gzip.ErrHeader // also replaces io.EOF, which would look like a clean end
		}
		s.unzipped.Reset(&s.unzip)
		lines = s.unzipped
	}
	for ; skip > 0 && err == nil; skip-- {
		_, _, err = readLine(lines)
	}

	c := &chunk{file: name, first: 1}
	for {
		var line []byte
		var tooLong bool
		if err == nil {
			line, tooLong, err = readLine(lines)
		}
		if pathErr, ok := errors.AsType[*fs.PathError](source.err); ok {
			return pathErr
		} else if source.err != nil {
			return fmt.Errorf("read %s: %w", name, source.err)
		}
		switch number := c.first + c.lines; {
		case err != nil && !errors.Is(err, io.EOF):
			c.damage = append(c.damage, Damage{name, number, cutGzip})
			if _, parseErr := capture.ParseRecord(string(line)); parseErr != nil {
				line = nil // do not report the partial line as damage too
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
		c.text, c.last = s.text.String(), err != nil
		s.text.Reset()
		next := &chunk{file: name, first: c.first + c.lines}
		if emitErr := s.emit(c); emitErr != nil || err != nil {
			return emitErr
		}
		s.text.Grow(min(len(c.text), chunkSize) * 9 / 8) // the next chunk is probably about as long
		c = next
	}
}

// readLine returns the next line, which is valid until the next read. A line over maxLine is
// skipped without being kept in memory.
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

// An errorTrackingReader remembers the source's read error. That distinguishes a failure to
// read, which is an error, from a failure to decompress, which is damage.
type errorTrackingReader struct {
	io.Reader
	err error
}

func (w *errorTrackingReader) Read(p []byte) (int, error) {
	if w.err != nil {
		return 0, w.err
	}
	n, err := w.Reader.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		w.err = err
	}
	return n, err
}
