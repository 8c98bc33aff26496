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
	badHeaders messageState = iota
	bodyTruncated
	unframed // no header gives the body's length
	complete
)

// A message is a raw HTTP/1.x request or response. http.ReadRequest is not used, because
// it rejects targets that servers accept, and can add a header.
type message struct {
	state          messageState
	firstLine      string
	header         http.Header
	body           []byte
	headSize, size int // in bytes of the input
}

func readMessage(r io.Reader) (m message) {
	counted := &io.LimitedReader{R: r, N: math.MaxInt64}
	in := bufio.NewReader(counted)
	position := func() int { return int(math.MaxInt64-counted.N) - in.Buffered() }
	text := textproto.NewReader(in)
	m.firstLine, _ = text.ReadLine() // ReadMIMEHeader reports any error again
	header, err := text.ReadMIMEHeader()
	if err != nil {
		return m
	}
	m.header = http.Header(header)
	m.headSize = position()
	switch length := header.Get("Content-Length"); {
	case httpguts.HeaderValuesContainsToken(header["Transfer-Encoding"], "chunked"):
		m.body, err = io.ReadAll(httputil.NewChunkedReader(in))
		if err == nil {
			_, err = text.ReadMIMEHeader() // the trailers
		}
		m.state = bodyState(err == nil)
	case length != "":
		size, err := strconv.ParseUint(length, 10, 63)
		if err != nil {
			return m
		}
		m.body, _ = io.ReadAll(io.LimitReader(in, int64(size))) // an error shows as a short body
		m.state = bodyState(len(m.body) == int(size))
	default:
		m.state = unframed
	}
	m.size = position()
	return m
}

func bodyState(whole bool) messageState {
	if whole {
		return complete
	}
	return bodyTruncated
}

// entry converts m to an Entry. rest is the bytes between m and the separator or, if
// terminated is false, the end of the file.
func (m message) entry(rest []byte, terminated bool) Entry {
	if len(bytes.TrimSpace(rest)) == 0 || !terminated && strings.HasPrefix(gorSeparator, string(rest)) {
		rest = nil
	}
	switch {
	case !terminated && (m.state < unframed || rest != nil):
		return Entry{Problem: "the file ends in the middle of the entry"}
	case m.state == badHeaders:
		return Entry{Problem: "the request's headers are cut short or not valid"}
	case m.state == complete && rest != nil:
		return Entry{Problem: "the body is longer than its headers say"}
	}
	e := fromRequestLine(m.firstLine, m.header)
	switch {
	case e.Problem != "":
	case m.state == bodyTruncated:
		e.BodyUnknown = true
	case m.state == unframed:
		e.Body = bytes.Clone(rest)
	case len(m.body) > 0:
		e.Body = m.body
	}
	return e
}
