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

// lines reads checked lines of text, and can look ahead.
type lines struct {
	ctx    context.Context
	in     *bufio.Reader
	ending byte
	number int
	ahead  []line
	err    error // why there are no more; io.EOF at the end
}

// newLines takes a lone CR for a line's end only in a file that mostly has those.
// Elsewhere it would cut a damaged id into two good ones.
func newLines(ctx context.Context, text io.Reader, head []byte) *lines {
	l := &lines{ctx: ctx, in: bufio.NewReaderSize(text, maxRow), ending: '\n'}
	lf := bytes.Count(head, []byte("\n"))
	cr := bytes.Count(head, []byte("\r")) - bytes.Count(head, []byte("\r\n")) - bytes.Count(head, []byte("\r\r\n"))
	if cr > lf {
		l.ending = '\r'
	}
	return l
}

func (l *lines) next() (line, bool) {
	if len(l.ahead) == 0 {
		return l.read()
	}
	next := l.ahead[0]
	l.ahead = l.ahead[1:]
	return next, true
}

// peek returns the lines to come, up to headSize bytes and at least one.
func (l *lines) peek() []line {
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

func (l *lines) read() (line, bool) {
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
		// Joined files have a byte order mark in the middle, and DOS ends one with ^Z.
		return line{l.number, strings.TrimLeft(strings.TrimRight(string(raw), "\r\n\x1a"), "\n\ufeff")}, len(raw) > 0
	}
	return line{}, false
}

func errNotUTF8(line int) error {
	return fmt.Errorf("line %d is not UTF-8 text; save the list as UTF-8", line)
}

// failure is the reason why next returned false, unless it is the end.
func (l *lines) failure() error {
	if errors.Is(l.err, io.EOF) {
		return nil
	}
	return l.err
}
