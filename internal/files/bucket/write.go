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
	maxInMemory = 16 << 20
	slowestRate = 128 << 10 // bytes a second that an upload's deadline allows for
)

// Put stores what fill writes at key, in one request, and so whole or not at
// all. Past 16 MiB, it waits in a temporary file.
func (b *Bucket) Put(ctx context.Context, key string, fill func(io.Writer) error) error {
	var d draft
	defer d.discard()
	if err := fill(&d); err != nil {
		return err
	}
	// The type decides whether a browser shows the object or saves it.
	kind := cmp.Or(mime.TypeByExtension(path.Ext(key)), http.DetectContentType(d.start))
	timeout := b.timeout + time.Duration(d.size/slowestRate)*time.Second
	return b.failed(writing, key, b.call(ctx, timeout, func(ctx context.Context, region func(*s3.Options)) error {
		_, err := b.client.PutObject(ctx, &s3.PutObjectInput{Bucket: &b.name, Key: &key, ContentType: &kind, Body: d.open()}, region)
		return err
	}))
}

// A draft holds an object until it is whole, to be sent as often as it takes.
type draft struct {
	start []byte   // all of it, unless there is a file
	file  *os.File // all of it
	size  int64
}

func (d *draft) Write(p []byte) (n int, err error) {
	if d.file == nil && len(d.start)+len(p) <= maxInMemory {
		d.start = append(d.start, p...)
		d.size += int64(len(p))
		return len(p), nil
	}
	if d.file == nil {
		if d.file, err = os.CreateTemp("", "darkfork-"); err != nil {
			return 0, fmt.Errorf("a file over %d MiB needs a temporary one on its way to S3, so set TMPDIR: %w", maxInMemory>>20, err)
		}
		if _, err := d.file.Write(d.start); err != nil {
			return 0, err
		}
		d.start = append(d.start[:min(len(d.start), 512)], p[:min(len(p), 512)]...) // enough to tell its type
	}
	n, err = d.file.Write(p)
	d.size += int64(n)
	return n, err
}

func (d *draft) open() io.ReadSeeker {
	if d.file == nil {
		return bytes.NewReader(d.start)
	}
	return io.NewSectionReader(d.file, 0, d.size)
}

func (d *draft) discard() {
	if d.file != nil {
		d.file.Close()
		os.Remove(d.file.Name())
	}
}
