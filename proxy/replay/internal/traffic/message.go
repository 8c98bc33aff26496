package traffic

import (
	"bufio"
	"bytes"
	"io"
	"math"
	"net/http"
	"net/http/httputil"
	"net/textproto"
	"strconv"
	"strings"

	"golang.org/x/net/http/httpguts"
)

type messageState int

const (
	headBroken messageState = iota
	bodyCut
	unframed // no header gives the body's length
	complete
)

// A message is a raw HTTP/1.x request or response. http.ReadRequest will not do:
// it refuses targets that servers take, and adds a header of its own.
type message struct {
	state          messageState
	firstLine      string
	header         http.Header
	body           []byte
	headSize, size int // as recorded
}

func readMessage(r io.Reader) (m message) {
	counted := &io.LimitedReader{R: r, N: math.MaxInt64}
	in := bufio.NewReader(counted)
	position := func() int { return int(math.MaxInt64-counted.N) - in.Buffered() }
	text := textproto.NewReader(in)
	m.firstLine, _ = text.ReadLine() // a failure shows again in the headers
	header, err := text.ReadMIMEHeader()
	if err != nil {
		return m
	}
	m.header, m.headSize = http.Header(header), position()
	switch length := header.Get("Content-Length"); {
	case httpguts.HeaderValuesContainsToken(header["Transfer-Encoding"], "chunked"):
		if m.body, err = io.ReadAll(httputil.NewChunkedReader(in)); err == nil {
			_, err = text.ReadMIMEHeader() // the trailers
		}
		m.state = framed(err == nil)
	case length != "":
		size, err := strconv.ParseUint(length, 10, 63)
		if err != nil {
			return m
		}
		m.body, _ = io.ReadAll(io.LimitReader(in, int64(size))) // a failure leaves it short
		m.state = framed(len(m.body) == int(size))
	default:
		m.state = unframed
	}
	m.size = position()
	return m
}

func framed(whole bool) messageState {
	if whole {
		return complete
	}
	return bodyCut
}

// entry makes a request of m. rest is what lies between it and the separator, or,
// unless closed, the end of the file.
func (m message) entry(rest []byte, closed bool) Entry {
	if len(bytes.TrimSpace(rest)) == 0 || !closed && strings.HasPrefix(gorSeparator, string(rest)) {
		rest = nil
	}
	switch {
	case !closed && (m.state < unframed || rest != nil):
		return Entry{Problem: "the file ends in the middle of the entry"}
	case m.state == headBroken:
		return Entry{Problem: "the request's headers are cut short or not valid"}
	case m.state == complete && rest != nil:
		return Entry{Problem: "the body is longer than its headers say"}
	}
	e := fromRequestLine(m.firstLine, m.header)
	switch {
	case e.Problem != "":
	case m.state == bodyCut:
		e.NoBody = true
	case m.state == unframed:
		e.Body = bytes.Clone(rest)
	case len(m.body) > 0:
		e.Body = m.body
	}
	return e
}
