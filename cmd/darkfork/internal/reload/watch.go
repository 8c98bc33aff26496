package reload

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"time"

	"github.com/darkfork/darkfork/cmd/internal/config"
	"github.com/darkfork/darkfork/internal/files"
)

// Contents are polled, because that sees every way to change a file alike: in place, by a rename,
// by the swap of a link above it, or in S3. An edit is in force after one interval and settleTime.
const (
	fileInterval = time.Second
	s3Interval   = 2 * time.Second // each read is billed
	readTimeout  = 2 * time.Second

	// A change counts only if a second read, this much later, finds the same. Half of a file can be
	// valid YAML, and lack the keys that keep requests from the test path.
	settleTime = time.Second
	// Whoever sends SIGHUP has finished writing.
	hangupSettleTime = 10 * time.Millisecond
)

// A reading is the config and its files at one moment.
type reading struct {
	file config.File
	Parsed
	parseErr error
	digests  map[string]digest // by path, of the files that it or the running config names
}

// A digest stands for a file's contents. It is zero if the file cannot be read.
type digest [sha256.Size]byte

func (a reading) equal(b reading) bool {
	if !bytes.Equal(a.file.Text, b.file.Text) {
		return false
	}
	// After a reload, the paths that only the old config named are no longer read.
	for path, d := range a.digests {
		if other, both := b.digests[path]; both && other != d {
			return false
		}
	}
	return true
}

func (r *Reloader) watch(ctx context.Context) {
	interval := fileInterval
	if files.InS3(r.Location) {
		interval = s3Interval
	}
	previous, wait, asked := r.handled, interval, false
	for {
		select {
		case <-ctx.Done():
			return
		case <-r.Hangups:
			previous, asked = r.read(ctx), true
			time.Sleep(hangupSettleTime)
		case <-time.After(wait):
		}
		now := r.read(ctx)
		asked = asked && !r.metrics.unreadable.Load()
		switch {
		case ctx.Err() != nil:
			return
		case !asked && now.equal(r.handled):
			wait = interval
		case !now.equal(previous):
			wait = settleTime
		default:
			r.reload(now)
			wait, asked = interval, false
		}
		previous = now
	}
}

// read reads the config and its files. If the config cannot be read, its last text stands for it, so
// that certificates are still renewed.
func (r *Reloader) read(ctx context.Context) reading {
	now := r.handled
	switch file, err := r.readConfig(ctx); {
	case ctx.Err() != nil:
	case err != nil:
		r.metrics.count(unreadable)
		r.readErrors.Error("cannot read the config, and the last good one stays in force", "error", err)
	default:
		if r.metrics.unreadable.Swap(false) {
			r.Logger.Info("the config can be read again")
		}
		if !bytes.Equal(file.Text, now.file.Text) {
			now = r.parse(file)
		}
	}
	now.digests = r.readFiles(now)
	return now
}

func (r *Reloader) readConfig(ctx context.Context) (config.File, error) {
	switch {
	case r.fixed:
		return r.handled.file, nil
	case config.IsIrregular(r.Location):
		return config.File{}, fmt.Errorf("%s is no longer a regular file", r.Location)
	}
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	return config.Read(ctx, r.Location)
}

func (r *Reloader) parse(file config.File) reading {
	parsed, err := r.Parse(file)
	return reading{file: file, Parsed: parsed, parseErr: err}
}

// readFiles returns the digests of the files that now or the running config names.
func (r *Reloader) readFiles(now reading) map[string]digest {
	digests := map[string]digest{}
	for _, c := range []*config.Config{r.running, now.Config} {
		if c == nil {
			continue
		}
		for _, path := range r.Scope.Files(c) {
			if _, done := digests[path]; !done {
				digests[path] = digestOf(path)
			}
		}
	}
	return digests
}

func digestOf(path string) digest {
	if config.IsIrregular(path) {
		return digest{}
	}
	contents, err := os.ReadFile(path)
	if err != nil {
		return digest{}
	}
	return sha256.Sum256(contents)
}
