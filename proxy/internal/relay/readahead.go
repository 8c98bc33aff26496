package relay

import (
	"bytes"
	"io"
)

// ResolveAhead completes a Pending decision before anything is sent, by reading up to limit bytes
// of the body. That delays the request, so it is only for one whose destination depends on it.
func (r *Request) ResolveAhead(limit int) {
	switch {
	case !r.Pending || r.Stream || r.ProdOnly:
	case r.upload == nil:
		r.Resolve(nil, true)
	default:
		r.Resolve(r.upload.readAhead(limit))
	}
}

// readAhead returns the body if it is within limit, and leaves all of it to be read again.
func (u *upload) readAhead(limit int) (body []byte, whole bool) {
	if u.length > int64(limit) {
		return nil, false
	}
	u.expects = false // the read below says 100 Continue
	body, err := io.ReadAll(io.LimitReader(u.body, int64(limit)+1))
	rest := u.body
	if err != nil {
		rest = failedReader{err} // the server's body reports a cut only once
	}
	u.body = io.MultiReader(bytes.NewReader(body), rest)
	return body, err == nil && len(body) <= limit
}

type failedReader struct{ err error }

func (r failedReader) Read([]byte) (int, error) { return 0, r.err }
