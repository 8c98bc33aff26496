// Package spill keeps a growing text whose end is in memory, and the rest in a temporary file.
package spill

import (
	"os"
	"sync"
)

// A Text is safe for concurrent use. The zero Text is empty.
type Text struct {
	mu      sync.RWMutex
	buffer  []byte
	file    *os.File
	written int64
}

// A Span is a part of a Text.
type Span struct {
	Offset int64
	Size   int32
}

// Append appends text to t. It first moves the buffer to the file, if it would grow beyond maxBuffered bytes.
// After an error, t is closed, so that a full disk has its room again.
func Append[T string | []byte](t *Text, text T, maxBuffered int) (Span, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.buffer)+len(text) > maxBuffered {
		if err := t.flush(); err != nil {
			t.close()
			return Span{}, err
		}
	}
	at := Span{t.written + int64(len(t.buffer)), int32(len(text))}
	t.buffer = append(t.buffer, text...)
	return at, nil
}

func (t *Text) flush() (err error) {
	if t.file == nil {
		t.file, err = os.CreateTemp("", "darkfork-")
		if err != nil {
			return err
		}
		_ = os.Remove(t.file.Name()) // so that a crash leaves no file; where an open file cannot be removed, close does it
	}
	_, err = t.file.Write(t.buffer)
	t.written += int64(len(t.buffer))
	t.buffer = t.buffer[:0]
	return err
}

// Read returns a copy of a part of t.
func (t *Text) Read(at Span) ([]byte, error) {
	t.mu.RLock()
	defer t.mu.RUnlock()
	text := make([]byte, at.Size)
	switch from := at.Offset - t.written; {
	case from+int64(at.Size) > int64(len(t.buffer)):
		return nil, os.ErrClosed
	case from >= 0:
		copy(text, t.buffer[from:])
		return text, nil
	}
	_, err := t.file.ReadAt(text, at.Offset)
	return text, err
}

// Close empties t, and removes its file. Nothing may be appended afterwards.
func (t *Text) Close() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.close()
}

func (t *Text) close() {
	if t.file != nil {
		_ = t.file.Close() // its content is no longer needed
		_ = os.Remove(t.file.Name())
	}
	t.buffer, t.file, t.written = nil, nil, 0
}
