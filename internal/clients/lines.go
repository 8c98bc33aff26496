package clients

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"
)

// A line is a line of the file, without its ending.
type line struct {
	number int
	text   string
}

// A lineReader reads lines, checks their size and encoding, and can look ahead.
type lineReader struct {
	ctx    context.Context
	in     *bufio.Reader
	ending byte
	number int
	ahead  []line
	err    error // why reading stopped; io.EOF at the end
}

// newLineReader treats a lone CR as a line ending only if most lines in head end that way.
// In other files it would split a corrupt id into two that look valid.
func newLineReader(ctx context.Context, text io.Reader, head []byte) *lineReader {
	l := &lineReader{ctx: ctx, in: bufio.NewReaderSize(text, maxRow), ending: '\n'}
	lf := bytes.Count(head, []byte("\n"))
	cr := bytes.Count(head, []byte("\r")) - bytes.Count(head, []byte("\r\n")) - bytes.Count(head, []byte("\r\r\n"))
	if cr > lf {
		l.ending = '\r'
	}
	return l
}

func (l *lineReader) next() (line, bool) {
	if len(l.ahead) == 0 {
		return l.read()
	}
	next := l.ahead[0]
	l.ahead = l.ahead[1:]
	return next, true
}

// peek returns the next lines without consuming them: about headSize bytes, and at least
// one line if any is left.
func (l *lineReader) peek() []line {
	size := 0
	for _, seen := range l.ahead {
		size += len(seen.text) + 1
	}
	for size < headSize {
		next, ok := l.read()
		if !ok {
			break
		}
		l.ahead = append(l.ahead, next)
		size += len(next.text) + 1
	}
	return l.ahead
}

func (l *lineReader) read() (line, bool) {
	if l.err == nil {
		l.err = context.Cause(l.ctx)
	}
	if l.err != nil {
		return line{}, false
	}
	raw, err := l.in.ReadSlice(l.ending)
	l.number++
	switch {
	case errors.Is(err, bufio.ErrBufferFull):
		l.err = fmt.Errorf("line %d is over 1 MiB; a list has one client a line", l.number)
	case err != nil && !errors.Is(err, io.EOF):
		l.err = readError(err)
	case !utf8.Valid(raw) || bytes.IndexByte(raw, 0) >= 0 && l.number == 1:
		l.err = errNotUTF8(l.number)
	default:
		l.err = err
		// Concatenated files have a byte order mark in the middle, and DOS files end with ^Z.
		return line{l.number, strings.TrimLeft(strings.TrimRight(string(raw), "\r\n\x1a"), "\n\ufeff")}, len(raw) > 0
	}
	return line{}, false
}

func errNotUTF8(line int) error {
	return fmt.Errorf("line %d is not UTF-8 text; save the list as UTF-8", line)
}

// failure returns the error that made next return false, or nil at the end of the file.
func (l *lineReader) failure() error {
	if errors.Is(l.err, io.EOF) {
		return nil
	}
	return l.err
}
