package clients

import (
	"bytes"
	"encoding/binary"
	"sync"

	"github.com/klauspost/compress/zstd"
	"github.com/tidwall/gjson"
)

const blockSize = 64 << 10

// A store holds clients in compressed blocks. It uses zstd, not s2, because ids are often
// random hex digits, which only entropy coding shrinks.
//
// A record is the difference from the previous record's line number, and then a
// length-prefixed body: the length-prefixed id, and the cells. A cell is a tag (twice its
// column, plus one for JSON) and its length-prefixed text. Empty cells are left out, so a
// cell with empty text means the id.
type store struct {
	blocks     [][]byte
	size       int    // of blocks, in bytes
	pending    []byte // records not yet compressed into a block
	compressed []byte
	line       int
}

// These constructors fail only on an invalid option.
var (
	encoder = sync.OnceValue(func() *zstd.Encoder {
		e, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1),
			zstd.WithWindowSize(2*blockSize))
		return e
	})
	decoder = sync.OnceValue(func() *zstd.Decoder {
		d, _ := zstd.NewReader(nil)
		return d
	})
)

func (s *store) add(line int, record []byte) {
	s.pending = appendSized(binary.AppendUvarint(s.pending, uint64(line-s.line)), record)
	s.line = line
	if len(s.pending) >= blockSize {
		s.flush()
	}
}

func (s *store) flush() {
	s.compressed = encoder().EncodeAll(s.pending, s.compressed[:0])
	s.blocks = append(s.blocks, bytes.Clone(s.compressed))
	s.size += len(s.compressed)
	s.pending = s.pending[:0]
}

func (s *store) all(yield func(Client) bool) {
	var plain []byte
	line := 0
	for _, block := range s.blocks {
		var err error
		if plain, err = decoder().DecodeAll(block, plain[:0]); err != nil {
			panic("clients: a block in memory is damaged: " + err.Error())
		}
		for rest := plain; len(rest) > 0; {
			var step int
			var record []byte
			step, rest = cutNumber(rest)
			record, rest = cutSized(rest)
			line += step
			// Copy each record, so that holding on to a client does not keep its block alive.
			id, cells := cutSized(string(record))
			if !yield(Client{ID: id, Line: line, cells: cells}) {
				return
			}
		}
	}
}

// A cell is a value before it is encoded for the store.
type cell struct {
	column int
	text   string
	json   bool
}

func appendCell(record []byte, c cell) []byte {
	tag := uint64(c.column) << 1
	if c.json {
		tag++
	}
	return appendSized(binary.AppendUvarint(record, tag), c.text)
}

func (c cell) value() Value {
	if !c.json {
		return Value{Text: c.text, Missing: c.text == ""}
	}
	text := c.text // a number stays as it was written, so no digit is lost
	if text[0] == '"' || text == "null" {
		text = gjson.Parse(text).Str
	}
	return Value{Text: text, JSON: c.text, Missing: text == ""}
}

// Get returns the client's value in col.
func (c Client) Get(col Column) Value {
	for rest := c.cells; rest != ""; {
		var tag int
		var text string
		tag, rest = cutNumber(rest)
		text, rest = cutSized(rest)
		if tag>>1 == col.index {
			switch json := tag&1 == 1; {
			case text != "":
				return cell{text: text, json: json}.value()
			case json:
				return Value{Text: c.ID, JSON: `"` + c.ID + `"`}
			}
			return Value{Text: c.ID}
		}
	}
	return Value{Missing: true}
}

func appendSized[T string | []byte](to []byte, data T) []byte {
	return append(binary.AppendUvarint(to, uint64(len(data))), data...)
}

func cutNumber[T string | []byte](data T) (int, T) {
	n, size := binary.Uvarint([]byte(data[:min(len(data), binary.MaxVarintLen64)]))
	return int(n), data[size:]
}

func cutSized[T string | []byte](data T) (sized, rest T) {
	size, data := cutNumber(data)
	return data[:size], data[size:]
}
