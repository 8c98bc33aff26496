package capture

import (
	"context"
	"io"
	"net/http"
	"strings"

	"github.com/darkfork/darkfork/internal/propagation"
)

// An origin is the forked request that a call is made for. The zero origin is none.
type origin struct {
	propagation.LegRef
	client string // empty if it is not known
}

type originKey struct{}

func readOrigin(h http.Header) (origin, error) {
	mark, err := propagation.Read(h)
	return origin{mark, strings.TrimSpace(h.Get(propagation.ClientHeader))}, err
}

// Follow puts the pair, the leg and the X-Client-Id of each forked request into
// its context, where [Tap.Transport] finds them. It records nothing, and other
// requests pass untouched.
func Follow(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		o, _ := readOrigin(r.Header) // a Tap warns, where a call is lost for it
		o.serve(next, w, r, r.Body)
	})
}

// serve hands next a copy of r, with o in its context and with the given body.
func (o origin) serve(next http.Handler, w http.ResponseWriter, r *http.Request, body io.ReadCloser) {
	if o.Pair == "" {
		next.ServeHTTP(w, r)
		return
	}
	inner := r.WithContext(context.WithValue(r.Context(), originKey{}, o))
	inner.Body = body
	if r.Header[propagation.RecordedHeader] != nil {
		inner.Header = r.Header.Clone()
		delete(inner.Header, propagation.RecordedHeader)
	}
	// The server removes an upload's files by its own request, and middleware
	// further out names its metrics by the pattern that a ServeMux leaves there.
	defer func() {
		if inner.MultipartForm != r.MultipartForm {
			r.MultipartForm = inner.MultipartForm
		}
		if inner.Pattern != r.Pattern {
			r.Pattern = inner.Pattern
		}
	}()
	next.ServeHTTP(w, inner)
}
