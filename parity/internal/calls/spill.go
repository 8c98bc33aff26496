package calls

import "os"

// A spill is a growing text. Its end is in memory, and the rest in a temporary file.
type spill struct {
	buffer  []byte
	file    *os.File
	written int64
}

// A span is a part of a spill.
type span struct {
	offset int64
	size   int32
}

// appendTo appends text to s. It first moves the buffer to the file, if it would grow beyond maxBuffered bytes.
func appendTo[T string | []byte](s *spill, text T, maxBuffered int) (span, error) {
	if len(s.buffer)+len(text) > maxBuffered {
		if err := s.flush(); err != nil {
			s.close() // so that a full disk has its room again
			return span{}, err
		}
	}
	at := span{s.written + int64(len(s.buffer)), int32(len(text))}
	s.buffer = append(s.buffer, text...)
	return at, nil
}

func (s *spill) flush() (err error) {
	if s.file == nil {
		s.file, err = os.CreateTemp("", "darkfork-calls-")
		if err != nil {
			return err
		}
		_ = os.Remove(s.file.Name()) // so that a crash leaves no file; where an open file cannot be removed, close does it
	}
	_, err = s.file.Write(s.buffer)
	s.written += int64(len(s.buffer))
	s.buffer = s.buffer[:0]
	return err
}

// read is safe for concurrent use once nothing more is appended.
func (s *spill) read(at span) (string, error) {
	if from := at.offset - s.written; from >= 0 {
		return string(s.buffer[from : from+int64(at.size)]), nil
	}
	text := make([]byte, at.size)
	_, err := s.file.ReadAt(text, at.offset)
	return string(text), err
}

func (s *spill) close() {
	if s.file != nil {
		_ = s.file.Close() // its content is no longer needed
		_ = os.Remove(s.file.Name())
	}
	*s = spill{}
}
