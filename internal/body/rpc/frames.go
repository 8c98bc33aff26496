package rpc

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
)

// A frame is a byte of flags, a length of four bytes, and that many bytes.
const (
	frameHeadSize = 5

	compressedFrame = 0x01
	connectEndFrame = 0x02 // holds Connect's end-of-stream message
	webTrailerFrame = 0x80 // holds gRPC-Web's trailers
)

// endFlag returns the flag of the frame that ends a body of p, or 0 if there is no such frame.
func (p Protocol) endFlag() byte {
	switch p {
	case GRPCWeb:
		return webTrailerFrame
	case ConnectStream:
		return connectEndFrame
	}
	return 0
}

type frame struct {
	flags byte
	data  []byte
}

// AppendFrame appends a frame that holds message, not compressed.
func AppendFrame(dst, message []byte) []byte {
	return append(binary.BigEndian.AppendUint32(append(dst, 0), uint32(len(message))), message...)
}

// CutFrame returns the contents of the first frame, and what follows it. ok is false if there
// is no whole frame.
func CutFrame(frames []byte) (message, rest []byte, ok bool) {
	if len(frames) < frameHeadSize {
		return nil, nil, false
	}
	size, rest := binary.BigEndian.Uint32(frames[1:]), frames[frameHeadSize:]
	if uint64(size) > uint64(len(rest)) {
		return nil, nil, false
	}
	return rest[:size], rest[size:], true
}

// splitFrames checks that a body is whole frames. It returns those that hold messages, how many
// they are, and the last frame if that has endFlag.
func splitFrames(frames []byte, endFlag byte) (messages []byte, count int, end *frame, err error) {
	for rest := frames; len(rest) > 0; count++ {
		data, after, ok := CutFrame(rest)
		switch flags := rest[0] &^ compressedFrame; {
		case !ok || flags != 0 && (flags != endFlag || len(after) > 0):
			return nil, 0, nil, errNotProto
		case flags != 0:
			return frames[:len(frames)-len(rest)], count, &frame{rest[0], data}, nil
		}
		rest = after
	}
	return frames, count, nil, nil
}

// decodeWebText decodes gRPC-Web's base64, which a server pads again at each flush.
func decodeWebText(text []byte) (frames []byte, err error) {
	frames = make([]byte, 0, base64.RawStdEncoding.DecodedLen(len(text)))
	for chunk := range bytes.FieldsFuncSeq(text, func(r rune) bool { return r == '=' }) {
		frames, err = base64.RawStdEncoding.AppendDecode(frames, chunk)
		if err != nil {
			return nil, errNotProto
		}
	}
	return frames, nil
}

// A FrameCounter counts the frames of a body as it streams past.
type FrameCounter struct {
	// Begun is how many frames have begun.
	Begun int

	head     [frameHeadSize]byte
	headSize int
	left     int64 // of the current frame's contents
}

// HasOne reports whether the body so far is exactly one whole frame.
func (c *FrameCounter) HasOne() bool { return c.Begun == 1 && c.headSize == 0 && c.left == 0 }

// Add takes the body's next bytes.
func (c *FrameCounter) Add(p []byte) {
	for len(p) > 0 {
		if c.left > 0 {
			n := min(c.left, int64(len(p)))
			c.left, p = c.left-n, p[n:]
			continue
		}
		if c.headSize == 0 {
			c.Begun++
		}
		n := copy(c.head[c.headSize:], p)
		c.headSize, p = c.headSize+n, p[n:]
		if c.headSize == frameHeadSize {
			c.headSize, c.left = 0, int64(binary.BigEndian.Uint32(c.head[1:]))
		}
	}
}

// A FrameSplitter finds where frames end in a body that streams past.
type FrameSplitter struct {
	left int64 // of the current frame
}

// Split returns how much of p comes before a frame that is cut and has at most maxSize bytes. The
// next call must start with the rest.
func (s *FrameSplitter) Split(p []byte, maxSize int) int {
	for rest := p; ; {
		n := min(s.left, int64(len(rest)))
		s.left, rest = s.left-n, rest[n:]
		if len(rest) < frameHeadSize {
			return len(p) - len(rest)
		}
		size := frameHeadSize + int64(binary.BigEndian.Uint32(rest[1:]))
		if size > int64(len(rest)) && size <= int64(maxSize) {
			return len(p) - len(rest)
		}
		s.left = size
	}
}
