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

// gorMeta matches an entry's first line: type, id, time and optional latency.
var gorMeta = regexp.MustCompile(`^([123]) \S+ -?\d+(?: -?\d+)? ?(\r?)\n`)

type gorReader struct {
	in  *bufio.Reader
	err error // the first read error, other than io.EOF
}

func readGor(r io.Reader, emit func(Entry) bool) error {
	g := &gorReader{in: bufio.NewReaderSize(r, maxGorEntry)}
	for number := 1; g.skipBlank(); number++ {
		e, wanted := g.next()
		if g.err != nil {
			break
		}
		e.Line, e.numbered = number, true
		if wanted && !emit(e) {
			break
		}
	}
	return g.err
}

// next consumes one entry. wanted is false if it is a response.
func (g *gorReader) next() (e Entry, wanted bool) {
	raw, terminated := g.peekToSeparator()
	meta := gorMeta.FindSubmatch(raw[:min(len(raw), 256)])
	switch {
	case meta == nil:
		g.skip(0)
		return Entry{Problem: "the entry does not start with a type, an id and a time"}, true
	case len(meta[2]) > 0:
		g.err = errors.New("the GoReplay file's line endings were changed, and its bodies with them; copy it again as binary")
		return Entry{}, false
	}
	start := len(meta[0])
	end := len(raw)
	request := meta[1][0] == '1'
	if end == maxGorEntry {
		g.skip(0)
		return Entry{Problem: "the entry is over 16 MiB"}, request
	}
	m := readMessage(bytes.NewReader(raw[start:]))
	// A body may contain the separator. So trust the message's own length if it ends
	// exactly at a separator; otherwise the recorder truncated the body. A response with
	// no body bytes is exempt: one to HEAD has a Content-Length that could cover the
	// next entries by chance.
	if terminated && m.state == bodyTruncated && (request || start+m.headSize < end) {
		if whole := readMessage(&lookahead{g, start}); whole.state == complete && g.separatorAt(start+whole.size) {
			m, end = whole, start+whole.size
		}
	}
	if request {
		e = m.entry(g.peek(end)[min(start+m.size, end):], terminated)
	}
	g.skip(end)
	return e, request
}

// peek returns the next n bytes, or fewer at the end of the input or at maxGorEntry.
// They are valid until the next call.
func (g *gorReader) peek(n int) []byte {
	data, err := g.in.Peek(min(n, maxGorEntry))
	if err != nil && !errors.Is(err, io.EOF) && g.err == nil {
		g.err = err
	}
	return data
}

// peekToSeparator returns the bytes before the next separator without consuming them,
// and reports whether it found one.
func (g *gorReader) peekToSeparator() (raw []byte, terminated bool) {
	for n := 512; ; n *= 2 {
		data := g.peek(n)
		raw, _, terminated = bytes.Cut(data, []byte(gorSeparator))
		if terminated || len(data) < n {
			return raw, terminated
		}
	}
}

func (g *gorReader) separatorAt(offset int) bool {
	return string(g.peek(offset + len(gorSeparator))[offset:]) == gorSeparator
}

// skip consumes n bytes, and then everything through the next separator.
func (g *gorReader) skip(n int) {
	for {
		_, _ = g.in.Discard(n) // cannot fail: they are buffered
		raw, terminated := g.peekToSeparator()
		if terminated || len(raw) < maxGorEntry {
			_, _ = g.in.Discard(len(raw) + len(gorSeparator)) // may fall short at the end of the input
			return
		}
		n = len(raw) - len(gorSeparator)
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

// A lookahead reads the input from offset without consuming it.
type lookahead struct {
	g      *gorReader
	offset int
}

func (l *lookahead) Read(p []byte) (int, error) {
	n := copy(p, l.g.peek(l.offset + len(p))[l.offset:])
	l.offset += n
	if n == 0 {
		return 0, io.EOF
	}
	return n, nil
}
