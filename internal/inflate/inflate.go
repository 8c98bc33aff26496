// Package inflate decodes a body's Content-Encoding, up to a size limit.
package inflate

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"

	"github.com/darkfork/darkfork/internal/alloc"
)

// ErrTooLarge means that the decoded body is over the limit.
var ErrTooLarge = errors.New("the body is over the size limit")

var errUnknown = errors.New("unknown content encoding")

const (
	maxCodings = 3       // each one may decode up to the size limit
	zstdWindow = 8 << 20 // the window that RFC 9659 requires HTTP decoders to support
)

var gzipReaders = sync.Pool{New: func() any { return new(gzip.Reader) }}

// Body decodes body according to its Content-Encoding header. It stops with ErrTooLarge
// after limit bytes, so a decompression bomb costs no more than a large body.
func Body(header http.Header, body []byte, limit int) ([]byte, error) {
	return Metered(alloc.Unmetered, header, body, limit)
}

// Metered is like Body, and tells m of the memory that it takes.
func Metered(m alloc.Meter, header http.Header, body []byte, limit int) ([]byte, error) {
	if values := header["Content-Encoding"]; len(values) > 0 && len(body) > 0 {
		codings := strings.Split(strings.ToLower(strings.Join(values, ",")), ",")
		if len(codings) > maxCodings {
			return nil, errUnknown
		}
		for _, coding := range slices.Backward(codings) {
			var err error
			if body, err = decode(m, strings.TrimSpace(coding), body, limit); err != nil {
				return nil, err
			}
		}
	}
	if len(body) > limit {
		return nil, ErrTooLarge
	}
	return body, nil
}

// Head returns what it can of a body that is cut, up to about limit bytes. It is nil in br and zstd,
// which take megabytes to decode.
func Head(coding string, head []byte, limit int) []byte {
	coding = strings.ToLower(strings.TrimSpace(coding))
	if coding == "br" || coding == "zstd" {
		return nil
	}
	plain, _ := decode(alloc.Unmetered, coding, head, limit) // the cut is an error
	return plain
}

func decode(m alloc.Meter, coding string, body []byte, limit int) ([]byte, error) {
	in := bytes.NewReader(body)
	switch coding {
	case "", "identity":
		return body, nil
	case "gzip", "x-gzip":
		r := gzipReaders.Get().(*gzip.Reader)
		defer gzipReaders.Put(r)
		if err := r.Reset(in); err != nil {
			return nil, err
		}
		return readUpTo(m, r, limit)
	case "deflate":
		// "deflate" means zlib, but some servers send a raw deflate stream.
		if r, err := zlib.NewReader(in); err == nil {
			return readUpTo(m, r, limit)
		}
		return readUpTo(m, flate.NewReader(bytes.NewReader(body)), limit)
	case "br":
		return readUpTo(m, brotli.NewReader(in), limit)
	case "zstd":
		r, err := zstd.NewReader(in, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(uint64(max(limit, zstdWindow))))
		if err != nil {
			return nil, err
		}
		defer r.Close()
		plain, err := readUpTo(m, r, limit)
		if errors.Is(err, zstd.ErrWindowSizeExceeded) || errors.Is(err, zstd.ErrDecoderSizeExceeded) {
			return nil, ErrTooLarge
		}
		return plain, err
	}
	return nil, errUnknown
}

// readUpTo also returns what it read before an error, but no longer counts it.
func readUpTo(m alloc.Meter, r io.Reader, limit int) ([]byte, error) {
	var plain []byte
	for {
		if len(plain) == cap(plain) {
			plain = alloc.Resize(m, plain, min(max(1024, 2*len(plain)), limit)+1)
		}
		n, err := r.Read(plain[len(plain):cap(plain)])
		plain = plain[:len(plain)+n]
		switch {
		case len(plain) > limit:
			alloc.Free(m, plain)
			return plain, ErrTooLarge
		case err == io.EOF:
			return plain, nil
		case err != nil:
			alloc.Free(m, plain)
			return plain, err
		}
	}
}
