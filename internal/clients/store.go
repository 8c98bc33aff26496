package clients

import (
	"bytes"
	"encoding/binary"
	"sync"

	"github.com/klauspost/compress/zstd"
	"github.com/tidwall/gjson"
)

const blockSize = 64 << 10

// A store holds clients in compressed blocks. It takes zstd, not s2, because ids
// are often random hex digits, which only entropy coding shrinks.
//
// A record is the distance from the line before, and then, sized, the id and the
// cells. A cell is its column, doubled and plus one for JSON, and its sized text.
// Empty cells are left out, so no text stands for the id.
type store struct {
	blocks [][]byte
	size   int    // of blocks
	open   []byte // records that are in no block yet
	packed []byte
	line   int
}

// Neither constructor fails but for a bad option.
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
	s.open = appendSized(binary.AppendUvarint(s.open, uint64(line-s.line)), record)
	if s.line = line; len(s.open) >= blockSize {
		s.flush()
	}
}

func (s *store) flush() {
	s.packed = encoder().EncodeAll(s.open, s.packed[:0])
	s.blocks = append(s.blocks, bytes.Clone(s.packed))
	s.size += len(s.packed)
	s.open = s.open[:0]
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
			// Each client gets its own copy, so that keeping one keeps no block.
			id, cells := cutSized(string(record))
			if !yield(Client{ID: id, Line: line, cells: cells}) {
				return
			}
		}
	}
}

// A cell is a value on its way into the store.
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
	text := c.text // a number keeps its spelling, so no digit is lost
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
		if text, rest = cutSized(rest); tag>>1 == col.index {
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
