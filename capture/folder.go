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

// maxFileSize is where a file is closed and the next begun, which keeps files
// small enough to copy.
const maxFileSize = 256 << 20

// Folder returns the Sink of a local lake. It writes DIR/YYYY/MM/DD/HH/ID.ndjson
// (in UTC), so any number of processes can share one lake. It touches the disk
// only to write, and tries afresh after each error.
func Folder(dir string) Sink { return &folder{dir: dir} }

type folder struct {
	sync.Mutex
	dir  string
	file *os.File // nil between files
	info os.FileInfo
	hour string
	size int64

	// Where the last tally stands, and how many bytes it has there.
	tallyFile string
	tallyAt   int64
	tallyRoom int
}

// tallySpare is the blank space after a tally, enough for its totals to grow.
const tallySpare = 64

func (f *folder) Write(_ context.Context, lines []byte) error {
	f.Lock()
	defer f.Unlock()
	return f.append(lines)
}

func (f *folder) WriteTally(_ context.Context, lines []byte) error {
	f.Lock()
	defer f.Unlock()
	// A full disk must not keep the count of what it cost out of the lake. Totals
	// only grow, so a new tally can take the place of the last one.
	room := len(lines) + tallySpare
	err := f.append(padded(lines, room))
	if err == nil {
		f.tallyFile, f.tallyAt, f.tallyRoom = f.file.Name(), f.size-int64(room), room
	} else if len(lines) <= f.tallyRoom && f.replaceTally(padded(lines, f.tallyRoom)) == nil {
		return nil
	}
	return err
}

func padded(line []byte, size int) []byte {
	return fmt.Appendf(nil, "%s%*s", line[:len(line)-1], size-len(line)+1, "\n")
}

func (f *folder) replaceTally(line []byte) error {
	file, err := os.OpenFile(f.tallyFile, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	_, err = file.WriteAt(line, f.tallyAt)
	return errors.Join(err, file.Close())
}

func (f *folder) append(lines []byte) error {
	hour := filepath.FromSlash(time.Now().UTC().Format("2006/01/02/15"))
	if f.file != nil && (hour != f.hour || f.size >= maxFileSize || !f.inPlace()) {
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
		// A full disk takes part of a write. Take that back or, failing that,
		// leave the file, so that no record follows a torn line.
		if f.file.Truncate(f.size) != nil {
			err = errors.Join(err, f.closeFile())
		}
		return err
	}
	f.size += int64(len(lines))
	return nil
}

// inPlace reports whether the open file is still in the lake. Writes to one that
// was deleted, or compressed and replaced, would succeed and be lost.
func (f *folder) inPlace() bool {
	info, err := os.Stat(f.file.Name())
	return err == nil && os.SameFile(info, f.info)
}

func (f *folder) open(hour string) error {
	dir := filepath.Join(f.dir, hour)
	if err := os.MkdirAll(dir, 0o750); err != nil {
		return err
	}
	file, err := os.OpenFile(filepath.Join(dir, ulid.Make().String()+".ndjson"), os.O_WRONLY|os.O_CREATE|os.O_EXCL|os.O_APPEND, 0o640)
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

func (f *folder) closeFile() error {
	file := f.file
	f.file = nil
	return errors.Join(file.Sync(), file.Close())
}

func (f *folder) Flush(context.Context) error {
	f.Lock()
	file := f.file
	f.Unlock()
	if file == nil {
		return nil
	}
	if err := file.Sync(); !errors.Is(err, os.ErrClosed) { // or else closing has synced it
		return err
	}
	return nil
}

func (f *folder) Close(context.Context) error {
	f.Lock()
	defer f.Unlock()
	if f.file == nil {
		return nil
	}
	return f.closeFile()
}
