// Package lakeread reads lakes. Package capture/lake is its public API, and documents
// what a reader can rely on. Only parity uses [Lake.Files], [Scatter] and [Gather], which
// spread the reading over many machines.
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

// maxHeld bounds the bytes of lines that are being parsed or visited at once. A
// batch larger than this is worked on alone.
const maxHeld = 32 << 20

// A Batch is a lake.Batch.
type Batch struct {
	File    string
	Records []capture.Record
	Repeats []capture.Record
	Damage  []Damage
}

// Damage is a line that could not be read, or the point at which a file broke off.
type Damage struct {
	File    string `json:"file"`
	Line    int    `json:"line"`    // from 1, after decompression; 0 for the file as a whole
	Problem string `json:"problem"` // never quotes the line
}

// Read calls visit with every batch of the lake, from several goroutines at once.
func (l *Lake) Read(ctx context.Context, visit func(Batch)) error {
	group, ctx := errgroup.WithContext(ctx)
	workers := runtime.GOMAXPROCS(0)
	chunks := make(chan *chunk, workers)
	held := semaphore.NewWeighted(maxHeld)
	seen, parts := newIDSet(), newJoiner(maxWaiting)

	// The feeder is not waited for after a failure: it may be stuck on a stream
	// that stays silent, and ends by itself once that read returns.
	var feedErr error
	go func() {
		defer close(chunks)
		turn := make(chan struct{})
		close(turn)
		feedErr = l.feed(ctx, newSplitter(func(c *chunk) error {
			if err := held.Acquire(ctx, c.weight()); err != nil {
				return err
			}
			c.turn, c.done = turn, make(chan struct{})
			turn = c.done
			select {
			case chunks <- c:
				return nil
			case <-ctx.Done():
				return ctx.Err()
			}
		}), l.since)
	}()

	work := func(c *chunk) error {
		defer held.Release(c.weight())
		batch, pieces, err := c.parse()
		select {
		case <-c.turn:
		case <-ctx.Done():
			return ctx.Err()
		}
		if err != nil {
			return err
		}
		seen.sift(&batch, 0)
		sifted := len(batch.Records)
		if err := parts.join(&batch, pieces); err != nil {
			return err
		}
		seen.sift(&batch, sifted)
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
	if err := group.Wait(); err != nil {
		return err
	}
	parts.leftOver(seen.hasPair, visit)
	return nil
}

// A chunk is whole lines of one file, on their way to becoming a Batch.
type chunk struct {
	file   string
	first  int // the number of the first line
	lines  int
	text   string
	damage []Damage

	// Chunks are parsed in any order and sifted in the order that they were
	// cut: each waits for its turn, and closes done to give the next one its own.
	turn, done chan struct{}
}

func (c *chunk) weight() int64 { return min(int64(len(c.text)), maxHeld) }

// numbered yields the lines that are not blank.
func (c *chunk) numbered(yield func(int, string) bool) {
	number := c.first - 1
	for line := range strings.Lines(c.text) {
		number++
		// A byte order mark can start any line of files that were joined.
		if line = strings.TrimSpace(strings.TrimPrefix(line, "\ufeff")); line != "" && !yield(number, line) {
			return
		}
	}
}

// parse also returns the parts among the batch's records, by id.
func (c *chunk) parse() (Batch, map[string]piece, error) {
	batch := Batch{File: c.file, Records: make([]capture.Record, 0, c.lines)}
	var pieces map[string]piece
	for number, line := range c.numbered {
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
		if pieces == nil {
			pieces = map[string]piece{}
		}
		if _, repeat := pieces[record.ID]; !repeat {
			pieces[record.ID] = piece{p, c.file, number}
		}
	}
	batch.Damage = append(batch.Damage, c.damage...)
	return batch, pieces, nil
}

// add puts a line among b's records, and returns it there, or among its damage.
func (b *Batch) add(line string, number int) (*capture.Record, error) {
	switch record, err := capture.ParseRecord(line); {
	case errors.Is(err, capture.ErrNewerRecord):
		return nil, fmt.Errorf("%s:%d: %w", b.File, number, err)
	case err != nil:
		b.Damage = append(b.Damage, Damage{b.File, number, err.Error()})
	case record.ID != "": // unknown kinds come without one
		b.Records = append(b.Records, record)
		return &b.Records[len(b.Records)-1], nil
	}
	return nil, nil
}
