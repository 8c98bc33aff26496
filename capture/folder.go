package capture

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/oklog/ulid/v2"
)

// maxFileSize is the size at which a file is rotated, which keeps files small enough to copy.
const maxFileSize = 256 << 20

// Folder returns the Sink of a local lake. It writes DIR/YYYY/MM/DD/HH/ID.ndjson (in UTC), so
// any number of processes can share one lake. It does not touch the disk before the first
// write, and a failed write does not affect later ones.
func Folder(dir string) Sink { return &folderSink{dir: dir} }

type folderSink struct {
	sync.Mutex
	dir  string
	file *os.File // nil between files
	info os.FileInfo
	hour string
	size int64

	// The file, offset and padded size of the last tally.
	tallyFile   string
	tallyOffset int64
	tallySize   int

	// An empty file tells a reader that no tally could be stored. These are the ones of this ISO week.
	traces    []string
	traceHour time.Time // of the last
}

// tallyPadding is the number of spaces after a tally, enough for its totals to grow in place.
const tallyPadding = 64

func (f *folderSink) Write(_ context.Context, lines []byte) error {
	f.Lock()
	defer f.Unlock()
	return f.append(lines)
}

func (f *folderSink) WriteTally(_ context.Context, lines []byte) error {
	f.Lock()
	defer f.Unlock()
	// The count of dropped records must reach the lake even when the disk is full. Totals only
	// grow, so if the append fails, the new tally overwrites the last one.
	size := len(lines) + tallyPadding
	err := f.append(padded(lines, size))
	if err == nil {
		f.tallyFile, f.tallyOffset, f.tallySize = f.file.Name(), f.size-int64(size), size
	} else if len(lines) > f.tallySize || f.replaceTally(padded(lines, f.tallySize)) != nil {
		f.leaveTrace()
		return err
	}
	f.removeTraces()
	return nil
}

// leaveTrace makes one empty file an hour, which takes no block of a full disk. A new folder would,
// so the file goes into the deepest one that the lake has for this hour.
func (f *folderSink) leaveTrace() {
	hour := time.Now().UTC().Truncate(time.Hour)
	f.forgetOldTraces()
	if len(f.traces) > 0 && hour.Equal(f.traceHour) {
		return
	}
	for dir := hourFolder(hour); ; dir = filepath.Dir(dir) {
		if file, err := createIn(filepath.Join(f.dir, dir)); err == nil {
			_ = file.Close() // it has no data to lose
			f.traces, f.traceHour = append(f.traces, file.Name()), hour
			return
		}
		if dir == "." {
			return
		}
	}
}

// removeTraces runs once a tally is stored, since that counts what they stood for.
func (f *folderSink) removeTraces() {
	f.forgetOldTraces()
	for _, name := range f.traces {
		_ = os.Remove(name) // one that stays only keeps its run from passing
	}
	f.traces = nil
}

// forgetOldTraces leaves those of an earlier week for good: no tally of this week speaks for that one.
func (f *folderSink) forgetOldTraces() {
	const week = 7 * 24 * time.Hour // the zero time is a Monday at midnight
	if !f.traceHour.Truncate(week).Equal(time.Now().Truncate(week)) {
		f.traces = nil
	}
}

func hourFolder(t time.Time) string { return filepath.FromSlash(t.UTC().Format("2006/01/02/15")) }

func createIn(dir string) (*os.File, error) {
	return os.OpenFile(filepath.Join(dir, ulid.Make().String()+".ndjson"), os.O_WRONLY|os.O_CREATE|os.O_EXCL|os.O_APPEND, 0o640)
}

func padded(line []byte, size int) []byte {
	return fmt.Appendf(nil, "%s%*s", line[:len(line)-1], size-len(line)+1, "\n")
}

func (f *folderSink) replaceTally(line []byte) error {
	file, err := os.OpenFile(f.tallyFile, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	_, err = file.WriteAt(line, f.tallyOffset)
	return errors.Join(err, file.Close())
}

func (f *folderSink) append(lines []byte) error {
	hour := hourFolder(time.Now())
	if f.file != nil && (hour != f.hour || f.size >= maxFileSize || !f.stillExists()) {
		if err := f.closeFile(); err != nil {
			return err
		}
	}
	if f.file == nil {
		if err := f.open(hour); err != nil {
			return err
		}
	}
	if _, err := f.file.Write(lines); err != nil {
		// A full disk can accept part of a write. Truncate that part or, failing that, close
		// the file, so that no record follows a partial line.
		if f.size == 0 { // only leaveTrace may leave an empty file
			_ = os.Remove(f.file.Name())
			_ = f.closeFile()
		} else if f.file.Truncate(f.size) != nil {
			err = errors.Join(err, f.closeFile())
		}
		return err
	}
	f.size += int64(len(lines))
	return nil
}

// stillExists reports whether the open file is still in the lake. Writes to a file that was
// deleted, or compressed and replaced, would succeed and be lost.
func (f *folderSink) stillExists() bool {
	info, err := os.Stat(f.file.Name())
	return err == nil && os.SameFile(info, f.info)
}

func (f *folderSink) open(hour string) error {
	dir := filepath.Join(f.dir, hour)
	if err := os.MkdirAll(dir, 0o750); err != nil {
		return err
	}
	file, err := createIn(dir)
	if err != nil {
		return err
	}
	info, err := file.Stat()
	if err != nil {
		return errors.Join(err, file.Close())
	}
	f.file, f.info, f.hour, f.size = file, info, hour, 0
	return nil
}

func (f *folderSink) closeFile() error {
	file := f.file
	f.file = nil
	return errors.Join(file.Sync(), file.Close())
}

func (f *folderSink) Flush(context.Context) error {
	f.Lock()
	file := f.file
	f.Unlock()
	if file == nil {
		return nil
	}
	if err := file.Sync(); !errors.Is(err, os.ErrClosed) { // a closed file was synced by closeFile
		return err
	}
	return nil
}

func (f *folderSink) Close(context.Context) error {
	f.Lock()
	defer f.Unlock()
	if f.file == nil {
		return nil
	}
	return f.closeFile()
}
