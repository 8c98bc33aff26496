package capture

import (
	"context"
	"io"
	"net/http"
	"strings"

	"github.com/darkfork/darkfork/internal/propagation"
)

// An origin identifies the forked request that a call is made for. The zero value means that
// the request was not forked.
type origin struct {
	propagation.LegRef
	client string // empty if it is not known
}

type originKey struct{}

func readOrigin(h http.Header) (origin, error) {
	ref, err := propagation.Read(h)
	return origin{ref, strings.TrimSpace(h.Get(propagation.ClientHeader))}, err
}

// Follow puts the pair, the leg and the X-Client-Id of each forked request into its context,
// where [Tap.Transport] finds them. It records nothing, and passes other requests on
// unchanged.
func Follow(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		o, _ := readOrigin(r.Header) // only a Tap logs this error, since only there does it lose a call
		o.serve(next, w, r, r.Body)
	})
}

// serve calls next with a copy of r that has o in its context, and the given body.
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
	// Copy two fields back to the original request. The server uses MultipartForm to delete an
	// upload's temporary files, and outer middleware labels its metrics with the Pattern that
	// a ServeMux sets.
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
