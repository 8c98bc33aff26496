package parity

import (
	"slices"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/parity/internal/archive"
	"github.com/darkfork/darkfork/parity/internal/calls"
	"github.com/darkfork/darkfork/parity/internal/score"
)

// maxClientCandidates is how many of a client's pairs are read, to choose those to show.
const maxClientCandidates = 4 * score.MaxDetails

// A pairReader reads pairs back from the archive, with their calls. The zero pairReader has none.
type pairReader struct {
	archive  archive.Snapshot
	complete bool // the archive has every pair
	calls    *calls.Store
	writes   *writeJudge // nil if no tap played answers back
}

// find returns those of the pairs that the archive has, in the order given.
func (p pairReader) find(how *comparison, ids ...string) ([]score.Detail, error) {
	refs, err := p.archive.Find(ids...)
	if err != nil {
		return nil, err
	}
	return p.read(how, refs)
}

// ofClient returns the pairs of a client that a score would have kept, and how many it has in all.
func (p pairReader) ofClient(how *comparison, run score.RunID, c *ClientResult) (kept []score.Detail, total int, err error) {
	var ids []string // the index does not know of a pair that fails only by its writes
	for _, d := range c.Differences {
		ids = append(ids, d.ID)
	}
	examples, err := p.archive.Find(ids...)
	if err != nil {
		return nil, 0, err
	}
	refs, total := p.archive.OfClient(run, c.name(), maxClientCandidates)
	kept, err = p.read(how, append(examples, refs...))
	slices.SortFunc(kept, score.CompareDetails)
	return kept[:min(len(kept), score.MaxDetails)], total, err
}

// read returns up to maxKeptPairs pairs. Beyond the first, it passes over those that would take it past maxKeptBytes.
func (p pairReader) read(how *comparison, refs []archive.Ref) (kept []score.Detail, _ error) {
	c, size, seen := newComparer(how), 0, map[archive.Ref]bool{}
	for _, ref := range refs[:min(len(refs), maxKeptPairs)] {
		if seen[ref] {
			continue
		}
		seen[ref] = true
		line, err := p.archive.Line(ref)
		if err != nil {
			return nil, err
		}
		if len(kept) > 0 && size+len(line) > maxKeptBytes {
			continue
		}
		record, _ := capture.ParseRecord(line) // it has been parsed once already
		pair := c.compare(&record)
		d := pair.Detail(line)
		d.Calls = linesOf(p.calls.ForPair(d.ID))
		p.addWrites(&d, pair, how)
		for _, line := range append(d.Calls, line) {
			size += len(line)
		}
		kept = append(kept, d)
	}
	return kept, nil
}

// addWrites amends d as judgeWrites has amended the score.
func (p pairReader) addWrites(d *score.Detail, pair *score.Pair, how *comparison) {
	if p.writes == nil || p.writes.gaps[pair.Run] == nil || !pair.IsCompared() {
		return
	}
	for stub := range score.Stubs(string(score.AppendStub(nil, pair, false, "", ""))) {
		switch change := p.writes.judge(newWriteComparer(how, &p.writes.minted), stub, p.writes.gaps[pair.Run]); {
		case change.writes != nil:
			d.AddWrites(change.writes)
		case change.uncompared != "":
			d.MakeUncompared(change.uncompared)
		}
	}
}
