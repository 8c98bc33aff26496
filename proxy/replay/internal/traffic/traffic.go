// Package traffic reads recorded requests from a HAR, a GoReplay file or an
// access log. A recording is not trusted: no entry can choose where it is sent,
// and no problem or error quotes it, since those go to logs.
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

// headSize is how much of a recording its format is judged by.
const headSize = 64 << 10

// A format hands each entry to emit, until that returns false.
type format func(in io.Reader, emit func(Entry) bool) error

// errStopped ends a format once emit has returned false. Read drops it.
var errStopped = errors.New("no more entries are wanted")

// Read yields the entries of the recording in r, plain or gzipped, and holds one
// at a time. An error starts with name, and is the last thing yielded.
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
	raw := bufio.NewReader(&sticky{r: r})
	r = raw
	if magic, _ := raw.Peek(2); string(magic) == "\x1f\x8b" {
		unzipped, err := gzip.NewReader(raw)
		if err != nil {
			return gzipError(err)
		}
		r = &sticky{r: unzipped, explain: gzipError}
	}
	in := bufio.NewReaderSize(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), headSize)
	head, readErr := in.Peek(headSize)
	entries, err := formatOf(head)
	switch {
	case err == nil:
		return entries(in, emit)
	case readErr != nil && !errors.Is(readErr, io.EOF):
		return readErr
	}
	return err
}

func formatOf(head []byte) (format, error) {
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

// sticky repeats the first error of r, since bufio's Peek reports one only once.
type sticky struct {
	r       io.Reader
	explain func(error) error // optional; never given io.EOF
	err     error
}

func (s *sticky) Read(p []byte) (n int, err error) {
	if s.err == nil {
		n, s.err = s.r.Read(p)
		if s.err != nil && !errors.Is(s.err, io.EOF) && s.explain != nil {
			s.err = s.explain(s.err)
		}
	}
	return n, s.err
}
