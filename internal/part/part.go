// Package part cuts a record that is too big to travel into part records, and
// reads those back. docs/records.md describes them.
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
)

// MaxCount is more parts than the longest line that a reader takes can need.
const MaxCount = 4096

// A Part is one piece of a record's text.
type Part struct {
	Of   string // the record's id
	Pair string // of a call, so that its parts can be sent where its pair is
	// Sum is a hash of the whole text. It keeps apart the pieces of two records
	// with one id, as a resumed replay makes them, and proves that a join is right.
	Sum          string
	Index, Count int // Index counts from 0
	Data         string
}

// Sum is the hash of a record's text, less its line feed.
func Sum(text string) string { return fmt.Sprintf("%016x", xxhash.Sum64String(text)) }

// Split yields the parts of the record in line, as lines of at most limit bytes,
// each valid until the next. The same line always gives the same parts. limit must
// leave room for twice the record's id, and for its run and pair.
func Split(line []byte, limit int) iter.Seq[[]byte] {
	text := strings.TrimSuffix(unsafe.String(unsafe.SliceData(line), len(line)), "\n") // it can be many megabytes
	of, at, run, sum := gjson.Get(text, "id").Str, gjson.Get(text, "time").Str, gjson.Get(text, "run").Str, Sum(text)
	pair := gjson.Get(text, "pair").Str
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
	pieces := cut(text, max(limit-len(head(nil, MaxCount, MaxCount))-len(tail), 64))
	return func(yield func([]byte) bool) {
		var b []byte
		for i, piece := range pieces {
			if b = append(appendEscaped(head(b[:0], i, len(pieces)), piece), tail...); !yield(b) {
				return
			}
		}
	}
}

// cut divides text between characters, into pieces that fit room once escaped.
func cut(text string, room int) (pieces []string) {
	from, size := 0, 0
	for i := range len(text) {
		if size > room-len(`\u0000`) && utf8.RuneStart(text[i]) {
			pieces, from, size = append(pieces, text[from:i]), i, 0
		}
		size += max(len(escapes[text[i]]), 1)
	}
	return append(pieces, text[from:])
}

// escapes has only those that JSON demands, where libraries add some for HTML.
var escapes = func() (table [256]string) {
	for c := range ' ' {
		table[c] = fmt.Sprintf(`\u%04x`, c)
	}
	table['"'], table['\\'] = `\"`, `\\`
	return table
}()

func appendEscaped(b []byte, text string) []byte {
	for i := range len(text) {
		if escape := escapes[text[i]]; escape != "" {
			b = append(b, escape...)
		} else {
			b = append(b, text[i])
		}
	}
	return b
}

// Parse reads the valid JSON of a part record.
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
