package traffic

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"regexp"
)

const (
	gorSeparator = "\n🐵🙈🙉\n"
	maxGorEntry  = 16 << 20
)

// gorMeta is an entry's first line: type, id, time and perhaps latency.
var gorMeta = regexp.MustCompile(`^([123]) \S+ -?\d+(?: -?\d+)? ?(\r?)\n`)

type gorReader struct {
	in  *bufio.Reader
	err error // the first failure to read; the end of the input is none
}

func readGor(r io.Reader, emit func(Entry) bool) error {
	g := &gorReader{in: bufio.NewReaderSize(r, maxGorEntry)}
	for number := 1; g.skipBlank(); number++ {
		e, wanted := g.next()
		if g.err != nil {
			break
		}
		if e.Line, e.numbered = number, true; wanted && !emit(e) {
			break
		}
	}
	return g.err
}

// next consumes one entry, which is not wanted if it is a response.
func (g *gorReader) next() (e Entry, wanted bool) {
	piece, closed := g.piece()
	meta := gorMeta.FindSubmatch(piece[:min(len(piece), 256)])
	switch {
	case meta == nil:
		g.skip(0)
		return Entry{Problem: "the entry does not start with a type, an id and a time"}, true
	case len(meta[2]) > 0:
		g.err = errors.New("the GoReplay file's line endings were changed, and its bodies with them; copy it again as binary")
		return Entry{}, false
	}
	start, end, request := len(meta[0]), len(piece), meta[1][0] == '1'
	if end == maxGorEntry {
		g.skip(0)
		return Entry{Problem: "the entry is over 16 MiB"}, request
	}
	m := readMessage(bytes.NewReader(piece[start:]))
	// A body may hold the separator. The message's own framing is believed if it
	// ends at one; otherwise the recorder cut the body. An answer to HEAD has a
	// length and no body, and must not swallow what follows by chance.
	if closed && m.state == bodyCut && (request || start+m.headSize < end) {
		if whole := readMessage(&lookahead{g, start}); whole.state == complete && g.separatorAt(start+whole.size) {
			m, end = whole, start+whole.size
		}
	}
	if request {
		e = m.entry(g.peek(end)[min(start+m.size, end):], closed)
	}
	g.skip(end)
	return e, request
}

// peek returns the next n bytes, or as many as the input and the bound allow.
// They are valid until the next call.
func (g *gorReader) peek(n int) []byte {
	data, err := g.in.Peek(min(n, maxGorEntry))
	if err != nil && !errors.Is(err, io.EOF) && g.err == nil {
		g.err = err
	}
	return data
}

// piece peeks up to the next separator, and reports whether it met one.
func (g *gorReader) piece() (piece []byte, closed bool) {
	for n := 512; ; n *= 2 {
		data := g.peek(n)
		if piece, _, closed = bytes.Cut(data, []byte(gorSeparator)); closed || len(data) < n {
			return piece, closed
		}
	}
}

func (g *gorReader) separatorAt(offset int) bool {
	return string(g.peek(offset + len(gorSeparator))[offset:]) == gorSeparator
}

// skip consumes n bytes, and then all up to the end of the next separator.
func (g *gorReader) skip(n int) {
	for {
		_, _ = g.in.Discard(n) // they have been peeked at
		piece, closed := g.piece()
		if closed || len(piece) < maxGorEntry {
			_, _ = g.in.Discard(len(piece) + len(gorSeparator)) // short at the end
			return
		}
		n = len(piece) - len(gorSeparator)
	}
}

// skipBlank consumes blank lines, and reports whether an entry follows.
func (g *gorReader) skipBlank() bool {
	for {
		next := g.peek(1)
		if len(next) == 0 || next[0] > ' ' || next[0] == 0 {
			return len(next) > 0
		}
		_, _ = g.in.Discard(1)
	}
}

// A lookahead reads on from offset, and consumes nothing.
type lookahead struct {
	g      *gorReader
	offset int
}

func (l *lookahead) Read(p []byte) (int, error) {
	n := copy(p, l.g.peek(l.offset + len(p))[l.offset:])
	if l.offset += n; n == 0 {
		return 0, io.EOF
	}
	return n, nil
}
