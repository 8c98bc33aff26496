package firehose

import (
	"bytes"
	"encoding/json"
	"fmt"
	"iter"

	"github.com/darkfork/darkfork/internal/part"
)

// In this package a "pack" is what Firehose calls a record: whole lines, each of
// which is a record of ours. Firehose joins packs in any order, with nothing between.
const (
	maxPack      = 1_024_000
	maxCallPacks = 500
	maxCallBytes = 4_000_000

	// packSize is 50 billing steps: the last, part empty, wastes under 2%, and a
	// pack is still small enough to get through a throttled stream or a slow link.
	packSize = 50 * 5120
)

var lineEnd = []byte("\n")

// packs cuts lines into runs of up to packSize. A longer line is a run of its own.
func packs(lines []byte) iter.Seq[[]byte] {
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

// pieces is lines as they are spooled: one that Firehose could never take is in parts.
func pieces(lines []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for run := range packs(lines) {
			if len(run) <= maxPack {
				if !yield(run) {
					return
				}
				continue
			}
			for line := range part.Split(run, packSize) {
				if !yield(line) {
					return
				}
			}
		}
	}
}

// halve divides a pack between two lines near its middle, if it has two.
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

// mend puts a note in place of each line that a crash tore, and of missing bytes.
// A note is JSON, so that it trips no other tool, and no record, so that a score
// counts it as unreadable.
func mend(lines []byte, missing int) (whole []byte, notes int) {
	whole = make([]byte, 0, len(lines))
	note := func(size int) {
		whole = fmt.Appendf(whole, `{"damaged":"%d bytes of a spool were torn or lost"}`+"\n", size)
		notes++
	}
	for line := range bytes.Lines(lines) {
		switch text := bytes.TrimSuffix(line, lineEnd); {
		case len(text) == 0: // the slot's padding
		case len(text) < maxPack && json.Valid(text):
			whole = append(append(whole, text...), '\n')
		default:
			note(len(line))
		}
	}
	if missing > 0 {
		note(missing)
	}
	return whole, notes
}
