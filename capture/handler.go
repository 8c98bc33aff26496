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

// Handler records the calls that next receives for forked requests, and does what
// [Follow] does. An empty service means the program's name.
func (t *Tap) Handler(service string, next http.Handler) http.Handler {
	service = cmp.Or(service, filepath.Base(os.Args[0]))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		o := t.originIn(r.Header)
		var f *flight
		if r.Header[propagation.RecordedHeader] != nil {
			t.recorder.Skip()
		} else {
			f = t.begin(service, o, r)
		}
		if f == nil {
			o.serve(next, w, r, r.Body)
			return
		}
		a := &answering{flight: f, w: w, ctx: r.Context(), head: r.Method == http.MethodHead}
		defer f.end(Broken) // if next panics, which goes on to the server as it is
		o.serve(next, httpsnoop.Wrap(w, a.hooks()), r, f.watchRequest(r.Body, r.ContentLength))
		f.end(a.finish())
	})
}

// An answering follows what a handler writes.
type answering struct {
	flight *flight
	w      http.ResponseWriter
	ctx    context.Context
	head   bool

	body    *bodyCopy // nil until the final status is written
	sized   bool      // it declared a length, and so can fall short
	failure Failure
}

func (a *answering) hooks() httpsnoop.Hooks {
	return httpsnoop.Hooks{
		WriteHeader: func(next httpsnoop.WriteHeaderFunc) httpsnoop.WriteHeaderFunc {
			return func(status int) {
				if status >= http.StatusOK || status == http.StatusSwitchingProtocols {
					a.commit(status)
				}
				next(status)
			}
		},
		Write: func(next httpsnoop.WriteFunc) httpsnoop.WriteFunc {
			return func(p []byte) (int, error) {
				a.commit(http.StatusOK)
				n, err := next(p)
				_, _ = a.Write(p[:n])
				return n, a.note(err)
			}
		},
		ReadFrom: func(next httpsnoop.ReadFromFunc) httpsnoop.ReadFromFunc {
			return func(from io.Reader) (int64, error) {
				n, err := next(io.TeeReader(from, a))
				return n, a.note(err)
			}
		},
		Flush: func(next httpsnoop.FlushFunc) httpsnoop.FlushFunc {
			return func() {
				a.commit(http.StatusOK)
				next()
			}
		},
		Hijack: func(next httpsnoop.HijackFunc) httpsnoop.HijackFunc {
			return func() (net.Conn, *bufio.ReadWriter, error) {
				conn, buffered, err := next()
				if err == nil {
					a.flight.skip()
				}
				return conn, buffered, err
			}
		},
	}
}

// commit takes the status and the header as the server does: the first time.
func (a *answering) commit(status int) {
	if a.body != nil {
		return
	}
	header := a.w.Header().Clone()
	declared, err := strconv.ParseInt(header.Get("Content-Length"), 10, 64)
	if a.head || status == http.StatusNoContent || status == http.StatusNotModified {
		declared = 0
	} else if err != nil {
		declared = -1
	}
	a.body, a.sized = a.flight.answered(status, header, declared), declared >= 0
	if a.ctx.Err() != nil {
		a.failure = failureOf(a.ctx, nil)
	}
	if status == http.StatusSwitchingProtocols || hop.IsEventStream(header) {
		a.flight.skip()
	}
}

// Write takes the bytes that went to the caller.
func (a *answering) Write(p []byte) (int, error) {
	a.commit(http.StatusOK)
	a.flight.passed(a.body, p, false)
	return len(p), nil
}

// note passes over a write that fails while the caller is still there, such as
// a body after a 204: the caller's answer is what did go out.
func (a *answering) note(err error) error {
	if err != nil && a.ctx.Err() != nil {
		a.failure = failureOf(a.ctx, err)
	}
	return err
}

func (a *answering) finish() Failure {
	a.commit(http.StatusOK)
	if !a.flight.passed(a.body, nil, !a.sized) && a.failure == "" {
		return Broken
	}
	return a.failure
}
