package rpc

import (
	"cmp"
	"net/http"
	"strings"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/darkfork/darkfork/internal/alloc"
	"github.com/darkfork/darkfork/internal/inflate"
)

// decodeFrames replaces m's body with its one message, or with an array of them.
func (d *Decoder) decodeFrames(m *Message, media mediaType, message protoreflect.MessageDescriptor, isStream bool) error {
	r := d.newFrameReader(m.Header)
	frames, count, err := r.liftEndFrame(m, media)
	switch {
	case err != nil:
		return err
	case count > maxProtoMessages:
		return errProtoLimit
	case count == 0 && !isStream:
		m.Body = nil
		return nil
	}

	w, isArray := d.newWriter(len(frames)), isStream || count > 1
	if isArray {
		w.write("[")
	}
	for len(frames) > 0 && w.ok() {
		data, rest, _ := CutFrame(frames)
		data, err := r.contents(frame{frames[0], data})
		if err != nil {
			return err
		}
		if isArray {
			w.separate()
		}
		w.writeIn(media.codec, message, data)
		frames = rest
	}
	if isArray {
		w.write("]")
	}
	return w.finish(m)
}

// frameEncoding returns the coding of a body's compressed frames.
func frameEncoding(header http.Header) string {
	return cmp.Or(header.Get("Grpc-Encoding"), header.Get("Connect-Content-Encoding"))
}

// A frameReader inflates the frames of one body, to one limit.
type frameReader struct {
	encoding http.Header
	left     int
	meter    alloc.Meter
	inflated []byte // the last frame that was
}

func (d *Decoder) newFrameReader(header http.Header) *frameReader {
	return &frameReader{encoding: http.Header{"Content-Encoding": {frameEncoding(header)}}, left: d.maxBody, meter: d.meter}
}

// contents returns what a frame holds, which is counted as in use until the next call.
func (r *frameReader) contents(f frame) (data []byte, err error) {
	alloc.Free(r.meter, r.inflated)
	r.inflated = nil
	if f.flags&compressedFrame == 0 || len(f.data) == 0 {
		data, err = inflate.Body(nil, f.data, r.left)
	} else if name := r.encoding["Content-Encoding"][0]; name == "" || strings.EqualFold(name, "identity") {
		err = errNotProto
	} else {
		data, err = inflate.Metered(r.meter, r.encoding, f.data, r.left)
		r.inflated = data
	}
	r.left -= len(data)
	return data, err
}

// liftEndFrame moves trailers that came in the body to m.Trailer, and returns the other frames.
func (r *frameReader) liftEndFrame(m *Message, media mediaType) (frames []byte, count int, err error) {
	frames = m.Body
	if media.base64 {
		r.meter.Add(len(frames))
		frames, err = decodeWebText(frames)
		if err != nil {
			return nil, 0, err
		}
	}
	parseEnd := parseWebTrailers
	if media.protocol == ConnectStream {
		parseEnd = parseConnectEnd
	}
	frames, count, end, err := splitFrames(frames, media.protocol.endFlag())
	if err != nil || end == nil {
		return frames, count, err
	}
	data, err := r.contents(*end)
	if err != nil || len(data) > maxEndFrame {
		return nil, 0, cmp.Or(err, errProtoLimit)
	}
	trailer, err := parseEnd(data)
	m.Trailer = withTrailers(m.Trailer, trailer)
	return frames, count, err
}
