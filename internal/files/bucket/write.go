package bucket

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"mime"
	"net/http"
	"os"
	"path"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
)

const (
	maxInMemory   = 16 << 20
	minUploadRate = 128 << 10 // the slowest upload, in bytes a second, that the timeout allows for
)

// Put stores what fill writes at key. It uses one request, so the write is atomic. Content
// over 16 MiB is buffered in a temporary file.
func (b *Bucket) Put(ctx context.Context, key string, fill func(io.Writer) error) error {
	var buf uploadBuffer
	defer buf.discard()
	if err := fill(&buf); err != nil {
		return err
	}
	_, err := b.put(ctx, s3.PutObjectInput{Key: &key}, &buf)
	return err
}

// ErrChanged is matched by PutIf's error if the object does not have the given ETag.
var ErrChanged = errors.New("it was changed by another writer")

// PutIf stores data at key if the object there has the given ETag or, if that is "", if there
// is no object. It returns the new ETag. If an answer is lost, the retry can meet the call's own
// write, and fail with ErrChanged.
func (b *Bucket) PutIf(ctx context.Context, key, etag string, data []byte) (string, error) {
	in := s3.PutObjectInput{Key: &key, IfMatch: &etag}
	if etag == "" {
		in.IfMatch, in.IfNoneMatch = nil, new("*")
	}
	etag, err := b.put(ctx, in, &uploadBuffer{start: data, size: int64(len(data))})
	if errors.Is(err, errReplaced) || errors.Is(err, fs.ErrNotExist) {
		err = b.pathError(actionWrite, key, ErrChanged)
	}
	return etag, err
}

func (b *Bucket) put(ctx context.Context, in s3.PutObjectInput, buf *uploadBuffer) (etag string, err error) {
	in.Bucket = &b.name
	// The type decides whether a browser shows the object or saves it.
	in.ContentType = new(cmp.Or(mime.TypeByExtension(path.Ext(*in.Key)), http.DetectContentType(buf.start)))
	timeout := b.timeout + time.Duration(buf.size/minUploadRate)*time.Second
	err = b.call(ctx, timeout, func(ctx context.Context, region func(*s3.Options)) error {
		in.Body = buf.open()
		out, err := b.client.PutObject(ctx, &in, region)
		if err == nil {
			etag = aws.ToString(out.ETag)
		}
		return err
	})
	return etag, b.pathError(actionWrite, *in.Key, err)
}

// An uploadBuffer holds a whole object, so that it can be sent again on a retry.
type uploadBuffer struct {
	start []byte   // the content, or only its first bytes once there is a file
	file  *os.File // the content, once it exceeds maxInMemory
	size  int64
}

func (buf *uploadBuffer) Write(p []byte) (n int, err error) {
	if buf.file == nil && len(buf.start)+len(p) <= maxInMemory {
		buf.start = append(buf.start, p...)
		buf.size += int64(len(p))
		return len(p), nil
	}
	if buf.file == nil {
		buf.file, err = os.CreateTemp("", "darkfork-")
		if err != nil {
			return 0, fmt.Errorf("a file over %d MiB needs a temporary one on its way to S3, so set TMPDIR: %w", maxInMemory>>20, err)
		}
		if _, err := buf.file.Write(buf.start); err != nil {
			return 0, err
		}
		buf.start = append(buf.start[:min(len(buf.start), 512)], p[:min(len(p), 512)]...) // enough to detect the content type
	}
	n, err = buf.file.Write(p)
	buf.size += int64(n)
	return n, err
}

func (buf *uploadBuffer) open() io.ReadSeeker {
	if buf.file == nil {
		return bytes.NewReader(buf.start)
	}
	return io.NewSectionReader(buf.file, 0, buf.size)
}

func (buf *uploadBuffer) discard() {
	if buf.file != nil {
		buf.file.Close()
		os.Remove(buf.file.Name())
	}
}
