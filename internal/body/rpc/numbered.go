package rpc

import (
	"encoding/binary"
	"slices"
	"strconv"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/darkfork/darkfork/internal/alloc"
)

// Fields that no schema names are written by number. Nothing says which of them are personal, so
// every leaf is a token.

// writeNumbered writes sorted fields as members of the open object. One that occurs more than
// once is an array.
func (w *protoWriter) writeNumbered(fields []wireField) {
	for len(fields) > 0 && w.ok() {
		var run []wireField
		run, fields = cutRun(fields)
		w.separate()
		w.write(`"`)
		w.out = strconv.AppendInt(w.out, int64(run[0].number), 10)
		w.write(`":`)
		if len(run) == 1 {
			w.writeGuess(run)
			continue
		}
		w.write("[")
		for i := 0; i < len(run) && w.ok(); i++ {
			w.separate()
			w.writeGuess(run[i : i+1])
		}
		w.write("]")
	}
}

// writeGuess writes one field of unknown type: as an object if it looks like a message, and else
// as a token. A wrong guess must not make two values equal, so the object keeps every bit: a value
// with padding is not taken for a message, and one whose fields are not in order says so.
func (w *protoWriter) writeGuess(field []wireField) {
	f := field[0]
	if !w.looksLikeMessage(field) {
		w.writeLeaf(f)
		return
	}
	fields := w.enter(field)
	defer w.leave(fields)
	var order []byte
	if !slices.IsSortedFunc(fields, compareWireFields) {
		for _, member := range fields {
			order = binary.AppendUvarint(order, uint64(member.number))
		}
		slices.SortFunc(fields, compareWireFields)
	}
	w.write("{")
	w.writeNumbered(fields)
	if order != nil {
		w.write(`,"fieldOrder":`)
		w.writeHidden(order)
	}
	w.write("}")
}

func (w *protoWriter) looksLikeMessage(field []wireField) bool {
	f := field[0]
	if f.wireType != protowire.BytesType || w.depth >= maxProtoDepth || startsLikeText(w.bytesOf(f)) {
		return false
	}
	_, minimal := w.countFields(field)
	return minimal
}

// startsLikeText keeps a text from being read as a message, whose field numbers would spell out
// some of its letters. A message has a control byte early on: a low tag, or a short length.
func startsLikeText(value []byte) bool {
	for i, b := range value[:min(len(value), 128)] {
		if b < ' ' && (i == 0 || b != '\n' && b != '\r' && b != '\t') {
			return false
		}
	}
	return true
}

// writeLeaf hides the wire type too, so that a number never equals a text of the same bytes.
func (w *protoWriter) writeLeaf(f wireField) {
	w.leaf = alloc.Grow(w.meter, w.leaf[:0], 1+len(w.bytesOf(f)))
	w.leaf = append(append(w.leaf, byte(f.wireType)), w.bytesOf(f)...)
	w.writeHidden(w.leaf)
}
