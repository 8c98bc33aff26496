package firehose

import (
	"bytes"
	"encoding/json"
	"fmt"
	"iter"

	"github.com/darkfork/darkfork/internal/part"
)

// In this package a "pack" is what Firehose calls a record. It holds whole lines, each of
// which is a darkfork record, because Firehose concatenates packs in any order and with no
// separator.
const (
	maxPackBytes = 1_024_000
	maxCallPacks = 500
	maxCallBytes = 4_000_000

	// packSize is 50 billing steps of 5 KB. Rounding up to a whole step then wastes under 2%,
	// and a pack is still small enough to get through a throttled stream or a slow link.
	packSize = 50 * 5120
)

var lineEnd = []byte("\n")

// splitPacks splits lines into packs of up to packSize bytes. A longer line gets a pack of its
// own.
func splitPacks(lines []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for rest := lines; len(rest) > 0; {
			n := len(rest)
			if n > packSize {
				if last := bytes.LastIndexByte(rest[:packSize], '\n'); last >= 0 {
					n = last + 1
				} else if first := bytes.IndexByte(rest, '\n'); first >= 0 {
					n = first + 1
				}
			}
			if !yield(rest[:n]) {
				return
			}
			rest = rest[n:]
		}
	}
}

// spoolChunks yields lines in the form that is spooled: as packs, except that a line over
// Firehose's size limit becomes part records.
func spoolChunks(lines []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for pack := range splitPacks(lines) {
			if len(pack) <= maxPackBytes {
				if !yield(pack) {
					return
				}
				continue
			}
			for line := range part.Split(pack, packSize) {
				if !yield(line) {
					return
				}
			}
		}
	}
}

// halve splits a pack at a line boundary near its middle. A pack of one line is returned
// whole.
func halve(pack []byte) [][]byte {
	middle := (len(pack) - 1) / 2
	at := middle + bytes.IndexByte(pack[middle:], '\n') + 1
	if at == len(pack) {
		at = bytes.LastIndexByte(pack[:middle], '\n') + 1
	}
	if at == 0 {
		return [][]byte{pack}
	}
	return [][]byte{pack[:at], pack[at:]}
}

// replaceDamaged replaces each line that a crash corrupted with a note, and adds one for any
// missing bytes. A note is valid JSON, so that it breaks no other tool, but not a record, so
// that a score counts it as unreadable.
func replaceDamaged(lines []byte, missing int) (repaired []byte, notes int) {
	repaired = make([]byte, 0, len(lines))
	note := func(size int) {
		repaired = fmt.Appendf(repaired, `{"damaged":"%d bytes of a spool were torn or lost"}`+"\n", size)
		notes++
	}
	for line := range bytes.Lines(lines) {
		switch text := bytes.TrimSuffix(line, lineEnd); {
		case len(text) == 0: // the tally file's padding
		case len(text) < maxPackBytes && json.Valid(text):
			repaired = append(append(repaired, text...), '\n')
		default:
			note(len(line))
		}
	}
	if missing > 0 {
		note(missing)
	}
	return repaired, notes
}
