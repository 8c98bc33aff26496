package parity

import (
	"bufio"
	"strconv"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/parity/internal/calls"
	"github.com/darkfork/darkfork/parity/internal/score"
)

// Played-back writes are judged by Merge, since that takes the minted ids and the taps' tallies of all machines.

// A pendingPart is a part of a machine's pending stubs and calls.
type pendingPart struct {
	Stubs []byte
	Calls []string
}

// sendPending writes what Merge needs of p, and returns the number of rows. Of a machine that has no played-back
// call, that is only the stubs with minted ids.
func sendPending(out *bufio.Writer, p *pending, playedBack bool) (rows int, err error) {
	const rowSize = 8 * calls.BlockSize
	var part pendingPart
	size := 0
	flush := func(from int) {
		if size >= from && err == nil {
			err = writePartial(out, "w"+strconv.Itoa(rows%64), &partial{Pending: &part, Scores: rowCounts{Arrived: 1}})
			part, size, rows = pendingPart{}, 0, rows+1
		}
	}
	for block := range p.stubs.Blocks() {
		for stub, encoded := range score.Stubs(block) {
			if playedBack || stub.Minted != "" {
				part.Stubs, size = append(part.Stubs, encoded...), size+len(encoded)
			}
		}
		flush(rowSize)
	}
	for line := range p.calls.JudgedLines() {
		part.Calls, size = append(part.Calls, line), size+len(line)
		flush(rowSize)
	}
	flush(1)
	return rows, err
}

func (p *pending) receive(part *pendingPart) {
	p.stubs.Add(part.Stubs)
	for _, line := range part.Calls {
		if r, _ := capture.ParseRecord(line); r.Call != nil { // it has been parsed once already
			p.calls.Add(&r)
		}
	}
}
