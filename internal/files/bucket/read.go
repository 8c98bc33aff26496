package bucket

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
)

// Objects are read in ranges, each buffered whole. So one fixed timeout suits every call, and
// no connection waits for a slow reader.
const rangeSize = 4 << 20

// unknownSize is an object's Size before the first response.
const unknownSize = -1

// Get returns a reader for the current version of the object at key, which fetches 4 MiB at a
// time. If there is no such object, the error matches fs.ErrNotExist.
func (b *Bucket) Get(ctx context.Context, key string) (*Reader, error) {
	r := &Reader{ctx: ctx, bucket: b, object: Entry{Key: key, Size: unknownSize}}
	return r, r.fill()
}

// A Reader reads one version of an object.
type Reader struct {
	ctx    context.Context
	bucket *Bucket
	object Entry
	next   int64
	buf    []byte
}

// ETag names the version, for PutIf. It is "" for an empty object.
func (r *Reader) ETag() string { return r.object.ETag }

// Close does nothing, since a Reader holds no connection.
func (*Reader) Close() error { return nil }

func (r *Reader) fill() (err error) {
	r.buf, err = r.bucket.read(r.ctx, &r.object, r.next, rangeSize)
	r.next += int64(len(r.buf))
	return err
}

func (r *Reader) Read(p []byte) (int, error) {
	if len(r.buf) == 0 {
		if r.next == r.object.Size {
			return 0, io.EOF
		}
		if err := r.fill(); err != nil {
			return 0, err
		}
	}
	n := copy(p, r.buf)
	r.buf = r.buf[n:]
	return n, nil
}

// Range returns up to n bytes of a listed object, starting at from. It fails if the listed
// version has been replaced or deleted.
func (b *Bucket) Range(ctx context.Context, o Entry, from, n int64) ([]byte, error) {
	return b.read(ctx, &o, from, n)
}

// read resumes from where a response was cut short. Only attempts that return no bytes count
// against the retry limit.
func (b *Bucket) read(ctx context.Context, o *Entry, from, n int64) ([]byte, error) {
	var data []byte
	for o.Size == unknownSize || int64(len(data)) < min(n, o.Size-from) {
		err := b.call(ctx, b.timeout, func(ctx context.Context, region func(*s3.Options)) error {
			had := len(data)
			body, size, err := b.request(ctx, region, o, from+int64(had), n-int64(had))
			if err != nil || size == 0 {
				return err
			}
			defer body.Close()
			data = slices.Grow(data, size)
			got, err := io.ReadFull(body, data[had:had+size])
			data = data[:had+got]
			if got == 0 {
				return fmt.Errorf("%w (%s)", errTruncated, rootCause(err))
			}
			return nil
		})
		err = b.pathError(actionRead, o.Key, err)
		if errors.Is(err, fs.ErrNotExist) && o.Size != unknownSize {
			err = b.pathError(actionRead, o.Key, errors.New("it was deleted while it was being read: try again"))
		}
		if err != nil {
			return nil, err
		}
	}
	return data, nil
}

// request asks for up to n bytes of o, and returns the body and how many bytes to read from
// it. For an object that was not listed, the first response fixes the version.
func (b *Bucket) request(ctx context.Context, region func(*s3.Options), o *Entry, from, n int64) (io.ReadCloser, int, error) {
	in := &s3.GetObjectInput{Bucket: &b.name, Key: &o.Key}
	if o.Size != unknownSize {
		n = min(n, o.Size-from)
	}
	if o.ETag != "" {
		in.IfMatch = new(o.ETag)
	}
	in.Range = new(fmt.Sprintf("bytes=%d-%d", from, from+n-1))
	out, err := b.client.GetObject(ctx, in, region)
	switch pastEnd := responseOf(err).status == http.StatusRequestedRangeNotSatisfiable; {
	case pastEnd && o.Size == unknownSize: // an empty object has no first byte
		o.Size = 0
		return nil, 0, nil
	case pastEnd:
		return nil, 0, errReplaced
	case err != nil:
		return nil, 0, err
	}
	if err := o.checkResponse(out, from); err != nil || o.Size == 0 {
		out.Body.Close()
		return nil, 0, err
	}
	return out.Body, int(min(n, o.Size-from)), nil
}

// checkResponse checks that out holds o's bytes starting at from. Some S3-compatible stores
// ignore If-Match and Range, and the wrong bytes would look like a damaged file.
func (o *Entry) checkResponse(out *s3.GetObjectOutput, from int64) error {
	first, last, size := int64(0), int64(0), int64(unknownSize)
	if out.ContentRange != nil {
		if _, err := fmt.Sscanf(*out.ContentRange, "bytes %d-%d/%d", &first, &last, &size); err != nil {
			size = unknownSize
		}
	} else if out.ContentLength != nil {
		size = *out.ContentLength
	}
	if first != from || size < 0 {
		return errors.New("the answer is not the range that was asked for: check AWS_ENDPOINT_URL")
	}
	etag := aws.ToString(out.ETag)
	if o.Size == unknownSize {
		o.Size, o.ETag = size, etag
	}
	if size != o.Size || etag != "" && o.ETag != "" && strings.Trim(etag, `"`) != strings.Trim(o.ETag, `"`) {
		return errReplaced
	}
	return nil
}
