package capture

import (
	"bufio"
	"cmp"
	"context"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strconv"

	"github.com/felixge/httpsnoop"

	"github.com/darkfork/darkfork/internal/hop"
	"github.com/darkfork/darkfork/internal/propagation"
)

// Handler records the calls that next receives for forked requests, and also does what
// [Follow] does. An empty service means the program's name.
func (t *Tap) Handler(service string, next http.Handler) http.Handler {
	service = cmp.Or(service, filepath.Base(os.Args[0]))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		o := t.readOrigin(r.Header)
		var ac *activeCall
		if r.Header[propagation.RecordedHeader] != nil {
			t.recorder.Skip()
		} else {
			ac = t.startRequest(service, o, r)
		}
		if ac == nil {
			o.serve(next, w, r, r.Body)
			return
		}
		rc := &responseCapture{active: ac, w: w, ctx: r.Context(), isHead: r.Method == http.MethodHead}
		defer ac.end(Broken) // takes effect only if next panics; the panic is not recovered
		o.serve(next, httpsnoop.Wrap(w, rc.hooks()), r, ac.teeRequest(r.Body, r.ContentLength))
		ac.end(rc.finish())
	})
}

// A responseCapture copies the response that a handler writes.
type responseCapture struct {
	active *activeCall
	w      http.ResponseWriter
	ctx    context.Context
	isHead bool

	body      *bodyCopy // nil until the final status is written
	hasLength bool      // the length is declared, so a shorter body is Broken
	failure   Failure
}

func (rc *responseCapture) hooks() httpsnoop.Hooks {
	return httpsnoop.Hooks{
		WriteHeader: func(next httpsnoop.WriteHeaderFunc) httpsnoop.WriteHeaderFunc {
			return func(status int) {
				if status >= http.StatusOK || status == http.StatusSwitchingProtocols {
					rc.commit(status)
				}
				next(status)
			}
		},
		Write: func(next httpsnoop.WriteFunc) httpsnoop.WriteFunc {
			return func(p []byte) (int, error) {
				rc.commit(http.StatusOK)
				n, err := next(p)
				_, _ = rc.Write(p[:n])
				return n, rc.checkWrite(err)
			}
		},
		ReadFrom: func(next httpsnoop.ReadFromFunc) httpsnoop.ReadFromFunc {
			return func(from io.Reader) (int64, error) {
				n, err := next(io.TeeReader(from, rc))
				return n, rc.checkWrite(err)
			}
		},
		Flush: func(next httpsnoop.FlushFunc) httpsnoop.FlushFunc {
			return func() {
				rc.commit(http.StatusOK)
				next()
			}
		},
		Hijack: func(next httpsnoop.HijackFunc) httpsnoop.HijackFunc {
			return func() (net.Conn, *bufio.ReadWriter, error) {
				conn, buffered, err := next()
				if err == nil {
					rc.active.skip()
				}
				return conn, buffered, err
			}
		},
	}
}

// commit records the status and the header. As in net/http, only the first call counts.
func (rc *responseCapture) commit(status int) {
	if rc.body != nil {
		return
	}
	header := rc.w.Header().Clone()
	declared, err := strconv.ParseInt(header.Get("Content-Length"), 10, 64)
	if rc.isHead || status == http.StatusNoContent || status == http.StatusNotModified {
		declared = 0
	} else if err != nil {
		declared = -1
	}
	rc.body = rc.active.startResponse(status, header, declared)
	rc.hasLength = declared >= 0
	if rc.ctx.Err() != nil {
		rc.failure = classifyFailure(rc.ctx, nil)
	}
	if status == http.StatusSwitchingProtocols || hop.IsEventStream(header) {
		rc.active.skip()
	}
}

// Write copies bytes that were sent to the caller.
func (rc *responseCapture) Write(p []byte) (int, error) {
	rc.commit(http.StatusOK)
	rc.active.copyChunk(rc.body, p, false)
	return len(p), nil
}

// checkWrite records a failed write only if the caller has gone. Other failures, such as a
// body after a 204, are ignored: the caller received what was written before.
func (rc *responseCapture) checkWrite(err error) error {
	if err != nil && rc.ctx.Err() != nil {
		rc.failure = classifyFailure(rc.ctx, err)
	}
	return err
}

func (rc *responseCapture) finish() Failure {
	rc.commit(http.StatusOK)
	rc.active.setTrailer(writtenTrailers(rc.w.Header()))
	if !rc.active.copyChunk(rc.body, nil, !rc.hasLength) && rc.failure == "" {
		return Broken
	}
	return rc.failure
}
