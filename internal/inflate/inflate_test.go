package inflate

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
)

var encoders = []struct {
	coding string
	open   func(io.Writer) io.WriteCloser
}{
	{"gzip", func(w io.Writer) io.WriteCloser { return gzip.NewWriter(w) }},
	{"X-GZIP", func(w io.Writer) io.WriteCloser { return gzip.NewWriter(w) }},
	{"deflate", func(w io.Writer) io.WriteCloser { return zlib.NewWriter(w) }},
	{"deflate", func(w io.Writer) io.WriteCloser { bare, _ := flate.NewWriter(w, 5); return bare }},
	{"br", func(w io.Writer) io.WriteCloser { return brotli.NewWriterLevel(w, 1) }},
	{"zstd", func(w io.Writer) io.WriteCloser { z, _ := zstd.NewWriter(w); return z }},
}

func encode(open func(io.Writer) io.WriteCloser, plain []byte) []byte {
	var packed bytes.Buffer
	w := open(&packed)
	_, _ = w.Write(plain)
	_ = w.Close()
	return packed.Bytes()
}

func encodingHeader(codings ...string) http.Header { return http.Header{"Content-Encoding": codings} }

func TestEachCodingUpToTheLimit(t *testing.T) {
	plain := []byte(strings.Repeat("portfolio ", 1000))
	for _, p := range encoders {
		packed := encode(p.open, plain)
		if got, err := Body(encodingHeader(p.coding), packed, len(plain)); err != nil || !bytes.Equal(got, plain) {
			t.Errorf("%s at the limit: %d bytes, %v", p.coding, len(got), err)
		}
		if _, err := Body(encodingHeader(p.coding), packed, len(plain)-1); !errors.Is(err, ErrTooLarge) {
			t.Errorf("%s over the limit: %v", p.coding, err)
		}
		if _, err := Body(encodingHeader(p.coding), packed[:len(packed)/2], len(plain)); err == nil || errors.Is(err, ErrTooLarge) {
			t.Errorf("%s cut in half: %v", p.coding, err)
		}
		if got, err := Body(encodingHeader(p.coding), nil, 1); err != nil || len(got) > 0 {
			t.Errorf("%s with no body, as after HEAD: %q, %v", p.coding, got, err)
		}
	}
}

func TestBombsAreTooLarge(t *testing.T) {
	zeros := make([]byte, 32<<20)
	for _, p := range encoders {
		if _, err := Body(encodingHeader(p.coding), encode(p.open, zeros), 1<<20); !errors.Is(err, ErrTooLarge) {
			t.Errorf("%s: %v", p.coding, err)
		}
	}
}

func TestCodingsAreDecodedInReverseOrder(t *testing.T) {
	packed := encode(encoders[4].open, encode(encoders[0].open, []byte("twice")))
	for _, header := range []http.Header{encodingHeader("gzip, br"), encodingHeader("gzip", "identity", "br")} {
		if got, err := Body(header, packed, 100); string(got) != "twice" {
			t.Errorf("%v: %q, %v", header, got, err)
		}
	}
	for _, header := range []http.Header{encodingHeader("compress"), encodingHeader("gzip, gzip, gzip, br")} {
		if _, err := Body(header, packed, 100); !errors.Is(err, errUnknown) {
			t.Errorf("%v: %v", header, err)
		}
	}
}
