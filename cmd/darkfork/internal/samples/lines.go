package samples

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Lines calls use with each line of in that is not empty.
func Lines(in io.Reader, use func(string) error) error {
	for r := newLineReader(in); ; {
		if err := r.next(); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if line := string(bytes.TrimRight(r.rest, "\r\n")); line != "" {
			if err := use(line); err != nil {
				return err
			}
		}
	}
}

// documents calls use with each JSON document of in.
func documents(in io.Reader, use func([]byte) error) error {
	r := newLineReader(in)
	for decoder := json.NewDecoder(r); ; {
		document, err := r.document(decoder)
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if err := use(document); err != nil {
			return err
		}
	}
}

// A lineReader returns at most one line per Read, so it knows which line a decoder has reached. Its
// errors never quote the input, which is not redacted yet.
type lineReader struct {
	in    *bufio.Reader
	rest  []byte // the unread part of the current line
	line  int
	start int // the line on which the current document began, or 0
}

// newLineReader reads UTF-8, or UTF-16 that starts with a byte order mark.
func newLineReader(in io.Reader) *lineReader {
	return &lineReader{in: bufio.NewReader(transform.NewReader(in, unicode.BOMOverride(transform.Nop)))}
}

func (r *lineReader) next() (err error) {
	r.rest, err = r.in.ReadBytes('\n')
	if len(r.rest) == 0 || err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	r.line++
	if !utf8.Valid(r.rest) {
		return fmt.Errorf("line %d is not UTF-8: save the input as UTF-8", r.line)
	}
	if r.start == 0 && len(bytes.TrimSpace(r.rest)) > 0 {
		r.start = r.line
	}
	return nil
}

func (r *lineReader) Read(p []byte) (int, error) {
	if len(r.rest) == 0 {
		if err := r.next(); err != nil {
			return 0, err
		}
	}
	n := copy(p, r.rest)
	r.rest = r.rest[n:]
	return n, nil
}

// document returns the next JSON document. Nothing may follow it on its last line: "2025550143 is
// my phone" starts with a valid number, which must not be printed.
func (r *lineReader) document(decoder *json.Decoder) (json.RawMessage, error) {
	r.start = 0
	var document json.RawMessage
	err := decoder.Decode(&document)
	if _, syntax := errors.AsType[*json.SyntaxError](err); err != nil && !syntax && !errors.Is(err, io.ErrUnexpectedEOF) {
		return nil, err
	}
	after, _ := io.ReadAll(io.MultiReader(decoder.Buffered(), bytes.NewReader(r.rest)))
	switch {
	case err == nil && len(bytes.Trim(after, " \t\r\n")) == 0:
		return document, nil
	case r.start != 0 && r.start < r.line:
		return nil, fmt.Errorf("the JSON that starts on line %d breaks on line %d: give whole documents, each ending its line", r.start, r.line)
	}
	return nil, fmt.Errorf("line %d is not one JSON document: give whole documents, each ending its line, or name another format with --type", r.line)
}
