// Package retention deletes the old hours of a local lake.
package retention

import (
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"path"
	"regexp"
	"time"

	"github.com/darkfork/darkfork/capture"
)

const sweepEvery = 10 * time.Minute

// recordFile is a name that says "records". Whatever else a user keeps in the
// lake is not ours to delete.
var recordFile = regexp.MustCompile(`^[^._].*\.(ndjson|jsonl)(\.gz)?$`)

// Folder is capture.Folder that, until it is closed, deletes each hour that ended
// over keep ago. It does so in the background: at once, and every ten minutes.
func Folder(dir string, keep time.Duration, logger *slog.Logger) capture.Sink {
	ctx, stop := context.WithCancel(context.Background())
	s := &sink{Sink: capture.Folder(dir), stop: stop, swept: make(chan struct{})}
	go func() {
		for first := true; ; first = false {
			deleted, err := sweep(ctx, dir, time.Now().Add(-keep))
			if deleted > 0 {
				logger.Info("deleted old files of the lake", "files", deleted, "retention", keep)
			}
			if err != nil {
				logger.Warn("cannot delete old files of the lake", "error", err)
			}
			if first {
				close(s.swept)
			}
			select {
			case <-time.After(sweepEvery):
			case <-ctx.Done():
				return
			}
		}
	}()
	return s
}

type sink struct {
	capture.Sink
	stop  context.CancelFunc
	swept chan struct{} // closed after the first sweep
}

// firstSweep is how long Close waits for it: a short job may have no other.
const firstSweep = time.Second

func (s *sink) Close(ctx context.Context) error {
	defer s.stop()
	err := s.Sink.Close(ctx)
	select {
	case <-s.swept:
	case <-time.After(firstSweep):
	case <-ctx.Done():
	}
	return err
}

// sweep goes on past a file that it cannot delete, and returns the first such error.
func sweep(ctx context.Context, dir string, before time.Time) (deleted int, first error) {
	root, err := os.OpenRoot(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return 0, nil
	} else if err != nil {
		return 0, err
	}
	defer root.Close()
	hours, _ := fs.Glob(root.FS(), "[0-9][0-9][0-9][0-9]/[0-9][0-9]/[0-9][0-9]/[0-9][0-9]") // the pattern is sound
	for _, hour := range hours {
		began, notAnHour := time.Parse("2006/01/02/15", hour)
		if notAnHour != nil || began.Add(time.Hour).After(before) || ctx.Err() != nil || throughLink(root, hour) {
			continue
		}
		entries, err := fs.ReadDir(root.FS(), hour)
		errs := []error{err}
		for _, entry := range entries {
			if !entry.Type().IsRegular() || !recordFile.MatchString(entry.Name()) {
				continue
			}
			err := root.Remove(path.Join(hour, entry.Name()))
			if errs = append(errs, err); err == nil {
				deleted++
			}
		}
		for _, err := range errs {
			if first == nil && !errors.Is(err, fs.ErrNotExist) { // another process sweeps too
				first = err
			}
		}
		removeEmpty(root, hour)
	}
	return deleted, first
}

// throughLink reports whether the way to folder may lead somewhere else.
func throughLink(root *os.Root, folder string) bool {
	for ; folder != "."; folder = path.Dir(folder) {
		if info, err := root.Lstat(folder); err != nil || !info.IsDir() {
			return true
		}
	}
	return false
}

// removeEmpty removes folder and those above it, as far as they are empty.
func removeEmpty(root *os.Root, folder string) {
	for ; folder != "."; folder = path.Dir(folder) {
		if root.Remove(folder) != nil {
			return
		}
	}
}
