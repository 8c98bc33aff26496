package rpc

import (
	"cmp"
	"encoding/base64"
	"net/http"
)

// An Editor is shown the values of a body, under the names that a Decoder gives them, and may
// replace them. Package edit has the one that callers use.
type Editor interface {
	// Open starts a member, or an element if name is empty. index is -1 for a member that cannot
	// repeat. If it returns ok, the key of a map becomes key.
	Open(name string, index int) (key string, ok bool)
	// Leaf shows a value, whose text never changes. If it returns ok, and the field can hold the
	// replacement, the value is replaced.
	Leaf(text []byte, isNumber bool) (replacement string, ok bool)
	// Close ends what Open started.
	Close()

	// IsJSON reports whether EditJSON can read a message in the JSON codec.
	IsJSON(message []byte) bool
	// EditJSON stands for all other calls on such a message. It returns nil if it replaces nothing.
	EditJSON(message []byte, root Place) []byte
}

// Edit shows e the messages of a body, or nothing if any of them cannot be read. It returns the body
// with e's replacements, or nil if there are none. isProtobuf is false for a body that d would leave
// as it is.
func (d *Decoder) Edit(header http.Header, body []byte, isAnswer bool, e Editor) (edited []byte, isProtobuf bool) {
	media := mediaTypeOf(header)
	message, isStream := d.input, d.requestIsStream()
	if isAnswer {
		message, isStream = d.output, d.answerIsStream(media)
	}
	message = cmp.Or(message, d.namedType(header))
	m := &messageEditor{protoWriter: d.newWriter(0), editor: e, codec: media.codec, root: message}
	switch {
	case media.protocol.Framed():
		return d.editFrames(m, header, media, body, isStream), true
	case media.protocol == None && (media.codec != "json" || message == nil):
		return nil, false
	case !m.canRead(body):
		return nil, media.protocol != None
	}
	m.read = 0
	return m.edit(body), true
}

// editFrames writes a message that has changed without compression, which each frame may choose.
func (d *Decoder) editFrames(m *messageEditor, header http.Header, media mediaType, body []byte, isStream bool) []byte {
	if media.base64 {
		body, _ = decodeWebText(body) // nil on an error
	}
	frames, count, _, err := splitFrames(body, media.protocol.endFlag())
	if err != nil || count > maxProtoMessages {
		return nil
	}
	var inflated [][]byte // of the compressed frames; r bounds them
	r := d.newFrameReader(header)
	for rest := frames; len(rest) > 0; {
		data, after, _ := CutFrame(rest)
		data, err := r.contents(frame{rest[0], data})
		if err != nil || !m.canRead(data) {
			return nil
		}
		if rest[0]&compressedFrame != 0 {
			inflated = append(inflated, data)
		}
		rest = after
	}

	m.read = 0
	var out []byte
	isArray, done := isStream || count > 1, 0
	for i, start := 0, 0; i < count; i++ {
		data, _, _ := CutFrame(frames[start:])
		end := start + frameHeadSize + len(data)
		if frames[start]&compressedFrame != 0 {
			data, inflated = inflated[0], inflated[1:]
		}
		if isArray {
			m.editor.Open("", i)
		}
		if edited := m.edit(data); edited != nil {
			out, done = AppendFrame(append(out, body[done:start]...), edited), end
		}
		if isArray {
			m.editor.Close()
		}
		start = end
	}
	if out == nil {
		return nil
	}
	out = append(out, body[done:]...)
	if media.base64 {
		return base64.StdEncoding.AppendEncode(nil, out)
	}
	return out
}
