package spool

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// The slot is a file of one disk block that holds the newest tally. It is allocated at startup
// and then only overwritten, so there is room for a tally even when the spool or the disk is
// full.
const slotSize = 4096

// PutTally stores line in the slot, replacing the tally that is there. If the folder cannot be
// opened or written, TakeTally still returns the line, but it does not survive a restart.
func (s *Spool) PutTally(line []byte) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return errClosed
	}
	if s.slot == nil || s.slot.taken {
		s.slot = s.add(&Segment{due: time.Now().Add(time.Second)})
	}
	s.slot.tally = slices.Clone(line)
	s.notify()
	if err := s.openFolder(); err != nil {
		return err
	}
	return s.writeSlot(line)
}

func (s *Spool) writeSlot(line []byte) error {
	if !s.lock.Locked() { // the file may be another process's
		return nil
	}
	file, err := os.OpenFile(filepath.Join(s.dir, slotName), os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	n, err := file.Write(slices.Concat(line, bytes.Repeat([]byte("\n"), max(0, slotSize-len(line)))))
	if err == nil {
		err = file.Truncate(int64(n)) // the tally before may have been longer
	}
	return errors.Join(err, file.Close())
}

// loadExistingSlot turns the previous process's tally into a segment, by a rename that needs
// no disk space, and then creates an empty slot.
func (s *Spool) loadExistingSlot() error {
	path := filepath.Join(s.dir, slotName)
	if text, _ := os.ReadFile(path); len(bytes.TrimSpace(text)) > 0 {
		if err := os.Rename(path, s.newPath()); err != nil {
			return err
		}
	}
	_ = s.writeSlot(nil) // if the disk is full, PutTally tries again and reports the error
	return nil
}
