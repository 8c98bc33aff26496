package lakeread

import (
	"context"
	"io"
	"iter"

	"github.com/darkfork/darkfork/internal/files/bucket"
)

// Objects are fetched in spans (byte ranges), so that one large object downloads as
// concurrently as many small ones. At most spanPrefetch × spanSize bytes are fetched and not
// yet read.
const (
	spanSize     = 1 << 20
	spanPrefetch = 64
)

type span struct {
	object bucket.Entry
	from   int64
	data   []byte
}

func (p *span) isLast() bool { return p.from+spanSize >= p.object.Size }

// feedS3 feeds the objects at location in the order of their keys.
func feedS3(ctx context.Context, s *splitter, location string, oldest cutoff) error {
	b, root, err := bucket.Open(ctx, location)
	if err != nil {
		return err
	}
	return feedObjects(ctx, s, b, lister{b, root, oldest}.objects)
}

func feedObjects(ctx context.Context, s *splitter, b *bucket.Bucket, objects func(context.Context) iter.Seq2[bucket.Entry, error]) error {
	spans := func(ctx context.Context) iter.Seq2[span, error] { return spansOf(objects(ctx)) }
	next, stop := iter.Pull2(prefetch(ctx, spanPrefetch, spans, func(ctx context.Context, p span) (_ span, err error) {
		if p.object.Size > 0 {
			p.data, err = b.Range(ctx, p.object, p.from, spanSize)
		}
		return p, err
	}))
	defer stop()
	for {
		first, err, more := next()
		if err != nil || !more {
			return err
		}
		if first.object.Size == 0 { // no other empty object is listed
			if err := s.unreadable(b.Location(first.object.Key), EmptyFile); err != nil {
				return err
			}
			continue
		}
		object := &objectReader{first, next}
		if err := s.split(b.Location(first.object.Key), object); err != nil {
			return err
		}
		// split stops early on corrupt gzip. Skip the object's remaining spans to reach the
		// next object.
		if _, err := io.Copy(io.Discard, object); err != nil {
			return err
		}
	}
}

// allOf returns a listing of the given objects.
func allOf(objects []bucket.Entry) func(context.Context) iter.Seq2[bucket.Entry, error] {
	return func(context.Context) iter.Seq2[bucket.Entry, error] {
		return func(yield func(bucket.Entry, error) bool) {
			for _, o := range objects {
				if !yield(o, nil) {
					return
				}
			}
		}
	}
}

// spansOf yields the spans of each object, with no data yet.
func spansOf(objects iter.Seq2[bucket.Entry, error]) iter.Seq2[span, error] {
	return func(yield func(span, error) bool) {
		for object, err := range objects {
			if err != nil {
				yield(span{}, err)
				return
			}
			for from := int64(0); from < max(object.Size, 1); from += spanSize {
				if !yield(span{object: object, from: from}, nil) {
					return
				}
			}
		}
	}
}

// An objectReader reads spans up to the end of their object.
type objectReader struct {
	span
	next func() (span, error, bool)
}

func (r *objectReader) Read(p []byte) (int, error) {
	if len(r.data) == 0 {
		if r.isLast() {
			return 0, io.EOF
		}
		following, err, more := r.next()
		if err != nil {
			return 0, err
		} else if !more { // Read was called again after an error
			return 0, io.ErrUnexpectedEOF
		}
		r.span = following
	}
	n := copy(p, r.data)
	r.data = r.data[n:]
	return n, nil
}
