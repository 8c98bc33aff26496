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

// maxHARValue bounds one entry with its response, which the decoder holds whole.
const maxHARValue = 64 << 20

var (
	errNotHAR = errors.New("this JSON is not a HAR: it has no log.entries list")
	errTooBig = errors.New("a value is over 64 MiB; export the HAR without response bodies")
)

type harReader struct {
	in      io.Reader
	taken   int64 // bytes of in
	decoder *json.Decoder
	emit    func(Entry) bool
	entries int
	found   bool
}

func readHAR(in io.Reader, emit func(Entry) bool) error {
	h := &harReader{in: in, emit: emit}
	h.decoder = json.NewDecoder(h)
	err := h.documents()
	var syntax *json.SyntaxError
	switch {
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return fmt.Errorf("the HAR is cut short after %d entries; export it again", h.entries)
	case errors.As(err, &syntax): // its text quotes the file
		return fmt.Errorf("the HAR is not valid JSON after %d entries; export it again", h.entries)
	case errors.Is(err, errTooBig):
		return fmt.Errorf("after %d entries, %w", h.entries, err)
	}
	return err
}

// Read feeds the decoder, and keeps its buffer within the bound.
func (h *harReader) Read(p []byte) (int, error) {
	if h.taken-h.decoder.InputOffset() > maxHARValue {
		return 0, errTooBig
	}
	n, err := h.in.Read(p)
	h.taken += int64(n)
	return n, err
}

// documents reads to the end of the input, where a gzip checksum or a second HAR
// may be.
func (h *harReader) documents() error {
	for more := true; more; more = h.decoder.More() {
		h.found = false
		if err := h.member("log", func() error { return h.member("entries", h.list) }); err != nil {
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

// member reads an object, and leaves the value of one key to read.
func (h *harReader) member(name string, read func() error) error {
	return h.each('{', func() error {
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

func (h *harReader) list() error {
	h.found = true
	return h.each('[', func() error {
		var entry struct{ Request json.RawMessage }
		var mistyped *json.UnmarshalTypeError
		if err := h.decoder.Decode(&entry); err != nil && !errors.As(err, &mistyped) {
			return err
		}
		h.entries++
		e := harEntry(entry.Request)
		if e.Line, e.numbered = h.entries, true; !h.emit(e) {
			return errStopped
		}
		return nil
	})
}

// each calls read for every element of the object or array that comes next.
func (h *harReader) each(open json.Delim, read func() error) error {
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
	case !utf8.Valid(raw): // the decoder would replace the bytes and say nothing
		return Entry{Problem: "the request is not UTF-8 text"}
	case json.Unmarshal(raw, &r) != nil || r.URL == "":
		return Entry{Problem: "there is no request with a method, a URL and a list of headers"}
	}
	header := r.header()
	body, known := r.body(header)
	url, _, _ := strings.Cut(r.URL, "#")
	e := newEntry(r.Method, url, header)
	if e.Problem == "" {
		if e.NoBody = !known; known {
			e.Body = body
		}
	}
	return e
}

func (r *harRequest) header() http.Header {
	header := http.Header{}
	for _, h := range r.Headers {
		if name := strings.TrimSpace(h.Name); name != "" { // an editor's unused row
			header.Add(name, h.Value)
		}
	}
	cookies := header["Cookie"] // HTTP/2 sends each on its own; HTTP/1 allows one header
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
