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

const sweepInterval = 10 * time.Minute

// recordFile matches the names of record files. Any other file in the lake belongs to the user, and
// is not deleted.
var recordFile = regexp.MustCompile(`^[^._].*\.(ndjson|jsonl)(\.gz)?$`)

// Folder returns a capture.Folder sink that also deletes each hour of the lake that ended more than
// keep ago. It sweeps in the background, at once and then every ten minutes, until it is closed.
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
			case <-time.After(sweepInterval):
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

// firstSweepTimeout is how long Close waits for the first sweep, which may be the only one of a
// short job.
const firstSweepTimeout = time.Second

func (s *sink) Close(ctx context.Context) error {
	defer s.stop()
	err := s.Sink.Close(ctx)
	select {
	case <-s.swept:
	case <-time.After(firstSweepTimeout):
	case <-ctx.Done():
	}
	return err
}

// sweep deletes the record files of the hours that ended by the time before. It continues past a
// file that it cannot delete, and returns the first such error.
func sweep(ctx context.Context, dir string, before time.Time) (deleted int, first error) {
	root, err := os.OpenRoot(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return 0, nil
	} else if err != nil {
		return 0, err
	}
	defer root.Close()
	hours, _ := fs.Glob(root.FS(), "[0-9][0-9][0-9][0-9]/[0-9][0-9]/[0-9][0-9]/[0-9][0-9]") // the pattern is valid
	for _, hour := range hours {
		began, notAnHour := time.Parse("2006/01/02/15", hour)
		if notAnHour != nil || began.Add(time.Hour).After(before) || ctx.Err() != nil || hasSymlink(root, hour) {
			continue
		}
		entries, err := fs.ReadDir(root.FS(), hour)
		errs := []error{err}
		for _, entry := range entries {
			if !entry.Type().IsRegular() || !recordFile.MatchString(entry.Name()) {
				continue
			}
			err := root.Remove(path.Join(hour, entry.Name()))
			errs = append(errs, err)
			if err == nil {
				deleted++
			}
		}
		for _, err := range errs {
			if first == nil && !errors.Is(err, fs.ErrNotExist) { // another process may have deleted it
				first = err
			}
		}
		removeEmpty(root, hour)
	}
	return deleted, first
}

// hasSymlink reports whether folder or one of its parents is a symlink, or otherwise not a plain
// directory.
func hasSymlink(root *os.Root, folder string) bool {
	for ; folder != "."; folder = path.Dir(folder) {
		if info, err := root.Lstat(folder); err != nil || !info.IsDir() {
			return true
		}
	}
	return false
}

// removeEmpty removes folder and its parents, stopping at the first that is not empty.
func removeEmpty(root *os.Root, folder string) {
	for ; folder != "."; folder = path.Dir(folder) {
		if root.Remove(folder) != nil {
			return
		}
	}
}
