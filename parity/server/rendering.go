package server

import (
	"bytes"
	"context"
	"io"
	"time"

	"github.com/klauspost/compress/gzip"
	"golang.org/x/sync/semaphore"

	"github.com/darkfork/darkfork/parity"
	"github.com/darkfork/darkfork/parity/report"
)

// A reportQuery asks for one report.
type reportQuery struct {
	parity.Query
	format string
}

// hasETag is false for a client or a pair, whose result may rest on a judgement from before the last version.
func (q reportQuery) hasETag() bool { return q.Client+q.Pair == "" }

// A rendering is a written report. It is kept compressed, so that a slow reader holds a few MB, and
// not a result of a hundred.
type rendering struct {
	reportQuery
	etag    string
	started time.Time
	zipped  bytes.Buffer
}

// A renderer writes the reports on many clients one at a time, and keeps the last for others who ask.
type renderer struct {
	turn *semaphore.Weighted
	last *rendering // needs the turn
}

// render returns a report that is no older than the call.
func (s *server) render(ctx context.Context, q reportQuery) (*rendering, error) {
	if !q.hasETag() {
		return s.renderAnew(ctx, q)
	}
	asked := time.Now()
	if err := s.renderer.turn.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer s.renderer.turn.Release(1)
	if last := s.renderer.last; last != nil && last.reportQuery == q && (last.started.After(asked) || last.etag != "" && last.etag == s.etag()) {
		return last, nil
	}
	made, err := s.renderAnew(ctx, q)
	s.renderer.last = made
	return made, err
}

func (s *server) renderAnew(ctx context.Context, q reportQuery) (*rendering, error) {
	if _, err := s.live.Runs(ctx); err != nil { // it waits for the first read, before which there is no ETag
		return nil, err
	}
	// The result may be newer than its ETag, but never older.
	r := &rendering{reportQuery: q, etag: s.etag(), started: time.Now()}
	if !q.hasETag() {
		r.etag = ""
	}
	result, err := s.live.Result(ctx, q.Query)
	if err != nil {
		return nil, err
	}
	zip, _ := gzip.NewWriterLevel(&r.zipped, gzip.BestSpeed) // the level is valid
	if err := report.Write(zip, q.format, result); err != nil {
		return nil, err
	}
	return r, zip.Close()
}

func (r *rendering) writeTo(w io.Writer) error {
	text, err := gzip.NewReader(bytes.NewReader(r.zipped.Bytes()))
	if err == nil {
		_, err = io.Copy(w, text)
	}
	return err
}
