package spool

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// The slot is one block, which is written at start and then only overwritten. So
// it has room for a tally however full the spool or the disk is.
const slotSize = 4096

// PutTally stores line in the slot, in place of the tally that is there. After an
// error it is still handed out, but it does not outlast the process.
func (s *Spool) PutTally(line []byte) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return errClosed
	}
	if s.slot == nil || s.slot.out {
		s.slot = s.add(&Segment{due: time.Now().Add(time.Second)})
	}
	s.slot.tally = slices.Clone(line)
	s.announce()
	return s.writeSlot(line)
}

func (s *Spool) writeSlot(line []byte) error {
	file, err := os.OpenFile(filepath.Join(s.dir, slotName), os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(slices.Concat(line, bytes.Repeat([]byte("\n"), max(0, slotSize-len(line)))))
	return errors.Join(err, file.Close())
}

// inheritSlot makes a segment of the last process's tally, which takes no room,
// and clears the slot for this one's.
func (s *Spool) inheritSlot() error {
	path := filepath.Join(s.dir, slotName)
	if text, _ := os.ReadFile(path); len(bytes.TrimSpace(text)) > 0 {
		if err := os.Rename(path, s.newPath()); err != nil {
			return err
		}
	}
	_ = s.writeSlot(nil) // the disk is full already; PutTally tries again, and reports it
	return nil
}
