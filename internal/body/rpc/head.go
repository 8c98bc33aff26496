package rpc

import (
	"cmp"
	"encoding/binary"
	"net/http"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/darkfork/darkfork/internal/inflate"
)

// RequestHead returns the JSON of the fields that are whole in the start of a request's body, or
// nil. A message in a JSON codec is returned as it is, and so is cut.
func (d *Decoder) RequestHead(header http.Header, head []byte) []byte {
	media := mediaTypeOf(header)
	if media.base64 {
		head, _ = decodeWebText(head) // nil on an error
	}
	if media.protocol.Framed() {
		head = d.firstMessage(header, head)
	}
	if media.codec == "json" {
		return head
	}
	var m Message
	message := cmp.Or(d.input, d.namedType(header))
	_ = d.decodeWhole(&m, media.codec, message, wholeFields(message, head, maxProtoDepth)) // on an error there is no body
	return m.Body
}

// firstMessage returns as much of the first frame's message as head has.
func (d *Decoder) firstMessage(header http.Header, head []byte) []byte {
	if len(head) < frameHeadSize {
		return nil
	}
	data := head[frameHeadSize:]
	data = data[:min(uint32(len(data)), binary.BigEndian.Uint32(head[1:]))]
	if head[0]&compressedFrame != 0 {
		return inflate.Head(frameEncoding(header), data, d.maxBody)
	}
	return data
}

// wholeFields returns a message without the field in which it is cut. If that field is a message
// too, it keeps its own whole fields.
func wholeFields(message protoreflect.MessageDescriptor, data []byte, depth int) []byte {
	end := 0
	for {
		_, _, size := protowire.ConsumeField(data[end:])
		if size < 0 {
			break
		}
		end += size
	}
	whole, cut := data[:end:end], data[end:]
	number, wireType, tagSize := protowire.ConsumeTag(cut)
	if tagSize < 0 || wireType != protowire.BytesType || message == nil || depth == 0 {
		return whole
	}
	field := message.Fields().ByNumber(number)
	_, lengthSize := protowire.ConsumeVarint(cut[tagSize:])
	if field == nil || field.Message() == nil || lengthSize < 0 {
		return whole
	}
	return protowire.AppendBytes(append(whole, cut[:tagSize]...), wholeFields(field.Message(), cut[tagSize+lengthSize:], depth-1))
}
