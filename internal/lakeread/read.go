// Package lakeread reads lakes. Package capture/lake is its public API, and documents
// what a reader can rely on. Only parity uses [Lake.Follow], and [Lake.Files], [Scatter] and [Gather],
// which spread the reading over many machines.
package lakeread

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/internal/part"
)

// maxInFlightBytes limits the bytes of lines that are being parsed or visited at once. A
// larger batch is processed alone.
const maxInFlightBytes = 32 << 20

// A Batch is consecutive lines of one file. lake.Batch documents its fields.
type Batch struct {
	File    string
	Records []capture.Record
	Repeats []capture.Record
	Damage  []Damage
}

// Damage is a line that could not be read, or the point at which a file is truncated.
type Damage struct {
	File    string `json:"file"`
	Line    int    `json:"line"`    // from 1, after decompression; 0 for the file as a whole
	Problem string `json:"problem"` // never quotes the line
}

// Read calls visit with every batch of the lake, from several goroutines at once.
func (l *Lake) Read(ctx context.Context, visit func(Batch)) error {
	r := newReader()
	err := r.read(ctx, func(ctx context.Context, s *splitter) error { return l.feed(ctx, s, l.since) }, visit)
	if err == nil {
		r.parts.reportIncomplete(r.seen.hasPair, visit)
	}
	return err
}

// A reader holds what one batch needs to know of those before it.
type reader struct {
	seen  *idSet
	parts *joiner
}

func newReader() reader { return reader{newIDSet(), newJoiner(maxPendingBytes)} }

// read calls visit with the batches of all that feed passes to its splitter.
func (r reader) read(ctx context.Context, feed func(context.Context, *splitter) error, visit func(Batch)) error {
	group, ctx := errgroup.WithContext(ctx)
	workers := runtime.GOMAXPROCS(0)
	chunks := make(chan *chunk, workers)
	inFlight := semaphore.NewWeighted(maxInFlightBytes)

	// After a failure, Read does not wait for this goroutine. It may be blocked on an idle
	// stream, and exits by itself once that read returns.
	var feedErr error
	go func() {
		defer close(chunks)
		prevDone := make(chan struct{})
		close(prevDone)
		feedErr = feed(ctx, newSplitter(func(c *chunk) error {
			if err := inFlight.Acquire(ctx, c.weight()); err != nil {
				return err
			}
			c.prevDone, c.done = prevDone, make(chan struct{})
			prevDone = c.done
			select {
			case chunks <- c:
				return nil
			case <-ctx.Done():
				return ctx.Err()
			}
		}))
	}()

	work := func(c *chunk) error {
		defer inFlight.Release(c.weight())
		batch, found, err := c.parse()
		select {
		case <-c.prevDone:
		case <-ctx.Done():
			return ctx.Err()
		}
		if err != nil {
			return err
		}
		r.seen.dedupe(&batch, 0)
		deduped := len(batch.Records)
		if err := r.parts.join(&batch, found); err != nil {
			return err
		}
		r.seen.dedupe(&batch, deduped)
		close(c.done)
		visit(batch)
		return nil
	}
	for range workers {
		group.Go(func() error {
			for {
				select {
				case c, more := <-chunks:
					if !more {
						return feedErr
					}
					if err := work(c); err != nil {
						return err
					}
				case <-ctx.Done():
					return ctx.Err()
				}
			}
		})
	}
	return group.Wait()
}

// A chunk is whole lines of one file, not yet parsed into a Batch.
type chunk struct {
	file   string
	first  int // the number of the first line
	lines  int
	text   string
	damage []Damage
	last   bool // of its file

	// Chunks are parsed in any order, but deduplicated in file order. Each waits for prevDone,
	// which is the previous chunk's done, and then closes its own.
	prevDone, done chan struct{}
}

func (c *chunk) weight() int64 { return min(int64(len(c.text)), maxInFlightBytes) }

// numberedLines yields the lines that are not blank, with their line numbers.
func (c *chunk) numberedLines(yield func(int, string) bool) {
	number := c.first - 1
	for line := range strings.Lines(c.text) {
		number++
		// In concatenated files, any line can start with a byte order mark.
		line = strings.TrimSpace(strings.TrimPrefix(line, "\ufeff"))
		if line != "" && !yield(number, line) {
			return
		}
	}
}

// parse returns the chunk's Batch, and the parts among its records by id.
func (c *chunk) parse() (Batch, map[string]locatedPart, error) {
	batch := Batch{File: c.file, Records: make([]capture.Record, 0, c.lines)}
	var found map[string]locatedPart
	for number, line := range c.numberedLines {
		record, err := batch.add(line, number)
		if err != nil {
			return Batch{}, nil, err
		}
		if record == nil || record.Kind != "part" {
			continue
		}
		p, err := part.Parse(line)
		if err != nil {
			batch.Damage = append(batch.Damage, Damage{c.file, number, err.Error()})
			continue
		}
		if found == nil {
			found = map[string]locatedPart{}
		}
		if _, repeat := found[record.ID]; !repeat {
			found[record.ID] = locatedPart{p, c.file, number}
		}
	}
	batch.Damage = append(batch.Damage, c.damage...)
	return batch, found, nil
}

// add parses line, appends it to b.Records, and returns a pointer to it. It returns nil for an
// unknown kind, and for an unreadable line, which it appends to b.Damage.
func (b *Batch) add(line string, number int) (*capture.Record, error) {
	switch record, err := capture.ParseRecord(line); {
	case errors.Is(err, capture.ErrNewerRecord):
		return nil, fmt.Errorf("%s:%d: %w", b.File, number, err)
	case err != nil:
		b.Damage = append(b.Damage, Damage{b.File, number, err.Error()})
	case record.ID != "": // records of unknown kinds have no id
		b.Records = append(b.Records, record)
		return &b.Records[len(b.Records)-1], nil
	}
	return nil, nil
}
