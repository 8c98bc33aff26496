// Package traffic reads recorded requests from a HAR, a GoReplay file or an access log.
// A recording is untrusted input: an entry cannot choose the host that it is sent to,
// and problems and errors never quote it, since they are logged.
package traffic

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"

	"github.com/klauspost/compress/gzip"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// sniffSize is how many bytes are used to detect the format.
const sniffSize = 64 << 10

// A parser reads one format, and calls emit for each entry until emit returns false.
type parser func(in io.Reader, emit func(Entry) bool) error

// errStopped ends a parser after emit has returned false. Read does not report it.
var errStopped = errors.New("no more entries are wanted")

// Read yields the entries of the recording in r, which may be gzipped. It keeps only one
// entry in memory. An error is prefixed with name, and ends the sequence.
func Read(name string, r io.Reader) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		wanted := true
		err := read(r, func(e Entry) bool {
			wanted = yield(e, nil)
			return wanted
		})
		if err != nil && wanted {
			yield(Entry{}, fmt.Errorf("%s: %w", name, err))
		}
	}
}

func read(r io.Reader, emit func(Entry) bool) error {
	raw := bufio.NewReader(&stickyReader{r: r})
	r = raw
	if magic, _ := raw.Peek(2); string(magic) == "\x1f\x8b" {
		unzipped, err := gzip.NewReader(raw)
		if err != nil {
			return gzipError(err)
		}
		r = &stickyReader{r: unzipped, wrapErr: gzipError}
	}
	in := bufio.NewReaderSize(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), sniffSize)
	head, readErr := in.Peek(sniffSize)
	parse, err := detectFormat(head)
	switch {
	case err == nil:
		return parse(in, emit)
	case readErr != nil && !errors.Is(readErr, io.EOF):
		return readErr
	}
	return err
}

func detectFormat(head []byte) (parser, error) {
	text := bytes.TrimSpace(head)
	switch {
	case len(text) == 0:
		return nil, errors.New("the recording is empty")
	case bytes.HasPrefix(head, []byte("PK\x03\x04")):
		return nil, errors.New("this is a zip archive; unpack the recording first")
	case text[0] == '{':
		return readHAR, nil
	case gorMeta.Match(text), bytes.Contains(head, []byte(gorSeparator)):
		return readGor, nil
	}
	for line := range bytes.Lines(head) {
		if _, ok := splitLogLine(string(line)); ok {
			return readLog, nil
		}
	}
	return nil, errors.New("not a HAR, a GoReplay file or an access log in the common or combined format")
}

func gzipError(err error) error {
	return fmt.Errorf("the gzip data is cut short or damaged (%s); copy the file again", err.Error())
}

// A stickyReader keeps returning r's first error, since bufio's Peek reports an error
// only once.
type stickyReader struct {
	r       io.Reader
	wrapErr func(error) error // optional; not called for io.EOF
	err     error
}

func (s *stickyReader) Read(p []byte) (n int, err error) {
	if s.err == nil {
		n, s.err = s.r.Read(p)
		if s.err != nil && !errors.Is(s.err, io.EOF) && s.wrapErr != nil {
			s.err = s.wrapErr(s.err)
		}
	}
	return n, s.err
}
