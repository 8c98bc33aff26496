package traffic

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"unicode/utf8"
)

// maxHARValue limits the size of one entry, including its response, since the decoder
// buffers it whole.
const maxHARValue = 64 << 20

var (
	errNotHAR = errors.New("this JSON is not a HAR: it has no log.entries list")
	errTooBig = errors.New("a value is over 64 MiB; export the HAR without response bodies")
)

type harReader struct {
	in        io.Reader
	bytesRead int64
	decoder   *json.Decoder
	emit      func(Entry) bool
	entries   int
	found     bool // the current document has log.entries
}

func readHAR(in io.Reader, emit func(Entry) bool) error {
	h := &harReader{in: in, emit: emit}
	h.decoder = json.NewDecoder(h)
	err := h.readDocuments()
	var syntax *json.SyntaxError
	switch {
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return fmt.Errorf("the HAR is cut short after %d entries; export it again", h.entries)
	case errors.As(err, &syntax): // not wrapped, since its text quotes the file
		return fmt.Errorf("the HAR is not valid JSON after %d entries; export it again", h.entries)
	case errors.Is(err, errTooBig):
		return fmt.Errorf("after %d entries, %w", h.entries, err)
	}
	return err
}

// Read supplies the decoder, and fails once the decoder has buffered over maxHARValue.
func (h *harReader) Read(p []byte) (int, error) {
	if h.bytesRead-h.decoder.InputOffset() > maxHARValue {
		return 0, errTooBig
	}
	n, err := h.in.Read(p)
	h.bytesRead += int64(n)
	return n, err
}

// readDocuments reads to the end of the input, since a gzip checksum or another HAR may
// follow the first.
func (h *harReader) readDocuments() error {
	for more := true; more; more = h.decoder.More() {
		h.found = false
		if err := h.readMember("log", func() error { return h.readMember("entries", h.readEntries) }); err != nil {
			return err
		}
		if !h.found {
			return errNotHAR
		}
	}
	if _, err := h.decoder.Token(); !errors.Is(err, io.EOF) {
		return err
	}
	return nil
}

// readMember reads an object. It calls read to consume the value of the named key, and
// skips the others.
func (h *harReader) readMember(name string, read func() error) error {
	return h.forEach('{', func() error {
		key, err := h.decoder.Token()
		if err != nil {
			return err
		}
		if key == name {
			return read()
		}
		return h.decoder.Decode(new(json.RawMessage))
	})
}

func (h *harReader) readEntries() error {
	h.found = true
	return h.forEach('[', func() error {
		var entry struct{ Request json.RawMessage }
		var mistyped *json.UnmarshalTypeError
		if err := h.decoder.Decode(&entry); err != nil && !errors.As(err, &mistyped) {
			return err
		}
		h.entries++
		e := harEntry(entry.Request)
		e.Line, e.numbered = h.entries, true
		if !h.emit(e) {
			return errStopped
		}
		return nil
	})
}

// forEach calls read for every element of the next object or array.
func (h *harReader) forEach(open json.Delim, read func() error) error {
	token, err := h.decoder.Token()
	if err == nil && token != open {
		return errNotHAR
	}
	for err == nil && h.decoder.More() {
		err = read()
	}
	if err == nil {
		_, err = h.decoder.Token()
	}
	return err
}

type harRequest struct {
	Method, URL      string
	Headers, Cookies []struct{ Name, Value string }
	BodySize         json.Number
	PostData         postData
}

func harEntry(raw []byte) Entry {
	var r harRequest
	switch {
	case !utf8.Valid(raw): // the decoder would silently replace the invalid bytes
		return Entry{Problem: "the request is not UTF-8 text"}
	case json.Unmarshal(raw, &r) != nil || r.URL == "":
		return Entry{Problem: "there is no request with a method, a URL and a list of headers"}
	}
	header := r.header()
	body, known := r.body(header)
	url, _, _ := strings.Cut(r.URL, "#")
	e := newEntry(r.Method, url, header)
	if e.Problem == "" {
		e.BodyUnknown = !known
		if known {
			e.Body = body
		}
	}
	return e
}

func (r *harRequest) header() http.Header {
	header := http.Header{}
	for _, h := range r.Headers {
		if name := strings.TrimSpace(h.Name); name != "" { // request editors export their blank rows
			header.Add(name, h.Value)
		}
	}
	cookies := header["Cookie"] // HTTP/2 may send a header for each; HTTP/1 allows only one
	if cookies == nil {
		for _, c := range r.Cookies {
			cookies = append(cookies, c.Name+"="+c.Value)
		}
	}
	if cookies != nil {
		header.Set("Cookie", strings.Join(cookies, "; "))
	}
	return header
}
