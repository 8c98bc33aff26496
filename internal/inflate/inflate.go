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
	if values := header["Content-Encoding"]; len(values) > 0 && len(body) > 0 {
		codings := strings.Split(strings.ToLower(strings.Join(values, ",")), ",")
		if len(codings) > maxCodings {
			return nil, errUnknown
		}
		for _, coding := range slices.Backward(codings) {
			var err error
			if body, err = decode(strings.TrimSpace(coding), body, limit); err != nil {
				return nil, err
			}
		}
	}
	if len(body) > limit {
		return nil, ErrTooLarge
	}
	return body, nil
}

func decode(coding string, body []byte, limit int) ([]byte, error) {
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
		return readUpTo(r, limit)
	case "deflate":
		// "deflate" means zlib, but some servers send a raw deflate stream.
		if r, err := zlib.NewReader(in); err == nil {
			return readUpTo(r, limit)
		}
		return readUpTo(flate.NewReader(bytes.NewReader(body)), limit)
	case "br":
		return readUpTo(brotli.NewReader(in), limit)
	case "zstd":
		r, err := zstd.NewReader(in, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(uint64(max(limit, zstdWindow))))
		if err != nil {
			return nil, err
		}
		defer r.Close()
		plain, err := readUpTo(r, limit)
		if errors.Is(err, zstd.ErrWindowSizeExceeded) || errors.Is(err, zstd.ErrDecoderSizeExceeded) {
			return nil, ErrTooLarge
		}
		return plain, err
	}
	return nil, errUnknown
}

func readUpTo(r io.Reader, limit int) ([]byte, error) {
	plain, err := io.ReadAll(io.LimitReader(r, int64(limit)+1))
	if len(plain) > limit {
		return nil, ErrTooLarge
	}
	return plain, err
}
