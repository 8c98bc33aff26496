package bucket

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"mime"
	"net/http"
	"os"
	"path"
	"time"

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
	// The type decides whether a browser shows the object or saves it.
	contentType := cmp.Or(mime.TypeByExtension(path.Ext(key)), http.DetectContentType(buf.start))
	timeout := b.timeout + time.Duration(buf.size/minUploadRate)*time.Second
	return b.pathError(actionWrite, key, b.call(ctx, timeout, func(ctx context.Context, region func(*s3.Options)) error {
		_, err := b.client.PutObject(ctx, &s3.PutObjectInput{Bucket: &b.name, Key: &key, ContentType: &contentType, Body: buf.open()}, region)
		return err
	}))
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
