// Package archive keeps a lake's records in a compressed temporary file, so that a pair can be shown, or a run
// scored again, without reading the lake again. A lake's files may be gzipped or far away.
package archive

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"runtime"
	"slices"
	"strings"
	"sync"
	"unsafe"

	"github.com/cespare/xxhash/v2"
	"github.com/klauspost/compress/s2"
	"golang.org/x/sync/errgroup"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/capture/lake"
	"github.com/darkfork/darkfork/parity/internal/score"
	"github.com/darkfork/darkfork/parity/internal/spill"
)

// maxBuffered is how many compressed bytes stay in memory. A small lake needs no file.
const maxBuffered = 4 << 20

// An Archive is safe for concurrent use. Its index takes 16 bytes of memory for each pair. The zero Archive is empty.
type Archive struct {
	text spill.Text

	mu     sync.Mutex
	blocks []*block // only appended to, and each is immutable
	err    error
}

// A block is the lines of one batch.
type block struct {
	at      spill.Span
	records int      // the lines after these are repeats
	runs    []string // of its pairs and manifests; nil if it has records that any run may need
	pairs   []entry
}

type entry struct {
	id     uint64
	client uint32
	line   uint16
	rank   uint16 // the most urgent pair has the lowest
}

func clientHash(run score.RunID, client string) uint32 {
	return uint32(xxhash.Sum64String(client) + 3*xxhash.Sum64String(run.Name) + 5*xxhash.Sum64String(run.Source))
}

// rankOf orders pairs by their urgency, which takes two bits, and then roughly by their deltas.
func rankOf(p *score.Pair) uint16 {
	const steps = 1<<14 - 1
	return uint16(p.Urgency())<<14 | uint16(steps-math.Ceil(steps*math.Sqrt(p.Delta)))
}

// A Writer collects the records of one batch at a time, for one goroutine.
type Writer struct {
	block            block
	lines            int
	forAnyRun        bool
	text, compressed []byte
}

// Add adds a record. p is its score, or nil if it is no pair or was not scored. Repeats come last.
func (w *Writer) Add(r *capture.Record, p *score.Pair, repeat bool) {
	b := &w.block
	if p != nil {
		b.pairs = append(b.pairs, entry{xxhash.Sum64String(p.ID), clientHash(p.Run, p.Client), uint16(w.lines), rankOf(p)})
	}
	if r.Kind == "tally" || r.Kind == "call" || r.Minted != "" {
		w.forAnyRun = true
	} else if !slices.Contains(b.runs, r.Run) {
		b.runs = append(b.runs, strings.Clone(r.Run))
	}
	// A record that was joined from parts may have line feeds, but no JSON has this byte.
	w.text = append(append(w.text, r.Line...), 0)
	w.lines++
	if !repeat {
		b.records++
	}
}

// Store moves what w has collected into a.
func (a *Archive) Store(w *Writer) {
	const maxKeptBuffer = 1 << 20
	if w.lines == 0 {
		return
	}
	b := w.block
	b.pairs = slices.Clone(b.pairs)
	if w.forAnyRun {
		b.runs = nil
	}
	compressed := s2.Encode(w.compressed[:cap(w.compressed)], w.text)
	*w = Writer{block: block{pairs: w.block.pairs[:0]}, text: w.text[:0], compressed: compressed}
	if cap(w.text) > maxKeptBuffer {
		w.text, w.compressed = nil, nil
	}

	a.mu.Lock()
	defer a.mu.Unlock()
	if a.err != nil {
		return
	}
	if b.at, a.err = spill.Append(&a.text, compressed, maxBuffered); a.err != nil {
		a.err, a.blocks = fmt.Errorf("the pairs could not be kept in a temporary file (%w): make room, or set TMPDIR", a.err), nil
		return
	}
	a.blocks = append(a.blocks, &b)
}

// Close removes the temporary file, if there is one.
func (a *Archive) Close() { a.text.Close() }

// A Snapshot is what an Archive held at one time.
type Snapshot struct {
	text   *spill.Text
	blocks []*block
	err    error
}

// Snapshot returns what a holds now. If a could not keep it all, Find and Replay return the error.
func (a *Archive) Snapshot() Snapshot {
	a.mu.Lock()
	defer a.mu.Unlock()
	return Snapshot{&a.text, a.blocks, a.err}
}

func (s Snapshot) lines(b *block) ([]string, error) {
	compressed, err := s.text.Read(b.at)
	if err != nil {
		return nil, fmt.Errorf("read the temporary file of pairs: %w", err)
	}
	text, err := s2.Decode(nil, compressed)
	if err != nil {
		return nil, fmt.Errorf("read the temporary file of pairs: %w", err)
	}
	lines := strings.Split(unsafe.String(unsafe.SliceData(text), len(text)), "\x00") // nothing else has text
	return lines[:len(lines)-1], nil
}

// A Ref says where a pair is.
type Ref struct {
	block *block
	*entry
}

func mostUrgentFirst(a, b Ref) int { return cmp.Compare(a.rank, b.rank) }

// Find returns those of the pairs that s has, each once and in the order given. Of a pair's attempts, it takes the worst.
func (s Snapshot) Find(ids ...string) (refs []Ref, _ error) {
	if len(ids) == 0 {
		return nil, s.err
	}
	found := make(map[uint64]Ref, len(ids))
	var filter [1 << 16]bool // far faster than the map
	for _, id := range ids {
		hash := xxhash.Sum64String(id)
		found[hash], filter[uint16(hash)] = Ref{}, true
	}
	for _, b := range s.blocks {
		for i := range b.pairs {
			if !filter[uint16(b.pairs[i].id)] {
				continue
			}
			ref := Ref{b, &b.pairs[i]}
			if known, wanted := found[ref.id]; wanted && (known.entry == nil || mostUrgentFirst(ref, known) < 0) {
				found[ref.id] = ref
			}
		}
	}
	for _, id := range ids {
		if ref := found[xxhash.Sum64String(id)]; ref.entry != nil {
			refs = append(refs, ref)
			delete(found, ref.id)
		}
	}
	return refs, s.err
}

// OfClient returns up to limit of a client's pairs, the most urgent first, and the newest of equals. total
// counts them all, but for repeats. Rarely, another client's pairs are among them.
func (s Snapshot) OfClient(run score.RunID, client string, limit int) (found []Ref, total int) {
	hash := clientHash(run, client)
	for _, b := range slices.Backward(s.blocks) {
		for i := range b.pairs {
			if b.pairs[i].client != hash {
				continue
			}
			if int(b.pairs[i].line) < b.records {
				total++
			}
			if found = append(found, Ref{b, &b.pairs[i]}); len(found) == 2*limit {
				slices.SortStableFunc(found, mostUrgentFirst)
				found = found[:limit]
			}
		}
	}
	slices.SortStableFunc(found, mostUrgentFirst)
	return found[:min(len(found), limit)], total
}

// Line returns a pair's record.
func (s Snapshot) Line(ref Ref) (string, error) {
	lines, err := s.lines(ref.block)
	if err != nil {
		return "", err
	}
	return strings.Clone(lines[ref.line]), nil
}

// Replay calls visit, from one goroutine per core, with each batch that may bear on the named run. The batches
// have no file and no damage.
func (s Snapshot) Replay(ctx context.Context, run string, visit func(lake.Batch)) error {
	group, stopped := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for _, b := range s.blocks {
		if stopped.Err() != nil || b.runs != nil && !slices.Contains(b.runs, run) {
			continue
		}
		group.Go(func() error {
			lines, err := s.lines(b)
			if err != nil {
				return err
			}
			records := make([]capture.Record, len(lines))
			for i, line := range lines {
				records[i], _ = capture.ParseRecord(line) // it has been parsed once already
			}
			visit(lake.Batch{Records: records[:b.records], Repeats: records[b.records:]})
			return nil
		})
	}
	return cmp.Or(group.Wait(), ctx.Err(), s.err)
}
