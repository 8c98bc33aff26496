// Package part splits a record that is too large to ship into part records, and parses those.
// docs/records.md describes them.
package part

import (
	"errors"
	"fmt"
	"iter"
	"strconv"
	"strings"
	"unicode/utf8"
	"unsafe"

	"github.com/cespare/xxhash/v2"
	"github.com/tidwall/gjson"

	"github.com/darkfork/darkfork/internal/jsonscan"
)

// MaxCount limits the parts of one record. It is more than the longest line that a reader
// accepts needs.
const MaxCount = 4096

// A Part is one piece of a record's text.
type Part struct {
	Of   string // the record's id
	Pair string // a call's pair, so that its parts can be sent to the same machine as the pair
	// Sum is a hash of the whole text. It distinguishes the parts of two records with the same
	// id, which a resumed replay can write, and verifies the reassembled text.
	Sum          string
	Index, Count int // Index counts from 0
	Data         string
}

// Sum returns the hash of a record's text, which must not include its newline.
func Sum(text string) string { return fmt.Sprintf("%016x", xxhash.Sum64String(text)) }

// Split yields the parts of the record in line, as lines of at most limit bytes,
// each valid until the next. The same line always gives the same parts. limit must
// leave room for twice the record's id, and for its run and pair.
func Split(line []byte, limit int) iter.Seq[[]byte] {
	text := strings.TrimSuffix(unsafe.String(unsafe.SliceData(line), len(line)), "\n") // not copied, as it can be many megabytes
	of, at, run, pair := gjson.Get(text, "id").Str, gjson.Get(text, "time").Str, gjson.Get(text, "run").Str, gjson.Get(text, "pair").Str
	sum := Sum(text)
	head := func(b []byte, index, count int) []byte {
		b = gjson.AppendJSONString(append(b, `{"v":1,"kind":"part","id":`...), fmt.Sprintf("%s.%s.%d", of, sum, index))
		b = gjson.AppendJSONString(append(b, `,"time":`...), at)
		if run != "" {
			b = gjson.AppendJSONString(append(b, `,"run":`...), run)
		}
		if pair != "" {
			b = gjson.AppendJSONString(append(b, `,"pair":`...), pair)
		}
		b = gjson.AppendJSONString(append(b, `,"of":`...), of)
		return fmt.Appendf(b, `,"sum":"%s","index":%d,"count":%d,"data":"`, sum, index, count)
	}
	const tail = "\"}\n"
	pieces := splitText(text, max(limit-len(head(nil, MaxCount, MaxCount))-len(tail), 64))
	return func(yield func([]byte) bool) {
		var b []byte
		for i, piece := range pieces {
			b = append(jsonscan.AppendEscaped(head(b[:0], i, len(pieces)), piece), tail...)
			if !yield(b) {
				return
			}
		}
	}
}

// splitText splits text at character boundaries, into pieces of at most limit bytes once
// escaped.
func splitText(text string, limit int) (pieces []string) {
	from, size := 0, 0
	for i := range len(text) {
		if size > limit-len(`\u0000`) && utf8.RuneStart(text[i]) {
			pieces = append(pieces, text[from:i])
			from, size = i, 0
		}
		size += jsonscan.EscapedLen(text[i : i+1])
	}
	return append(pieces, text[from:])
}

// Parse parses a part record. line must be valid JSON.
func Parse(line string) (Part, error) {
	p := Part{Index: -1}
	for name, value := range gjson.Parse(line).ForEach {
		switch name.Str {
		case "of":
			p.Of = value.Str
		case "pair":
			p.Pair = value.Str
		case "sum":
			p.Sum = value.Str
		case "index":
			p.Index, _ = strconv.Atoi(value.Raw)
		case "count":
			p.Count, _ = strconv.Atoi(value.Raw)
		case "data":
			p.Data = value.Str
		}
	}
	if p.Of == "" || p.Index < 0 || p.Index >= p.Count || p.Count > MaxCount {
		return Part{}, errors.New("a part that does not say what it is a part of, or which")
	}
	return p, nil
}
