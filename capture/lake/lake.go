// Package lake reads records back from where they were stored: a tree of files,
// one file, or a stream, each plain or gzipped.
//
// A lake is read as found. What is damaged is named and the rest is read; what
// cannot be opened is an error, since a smaller lake could give a better verdict.
package lake

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/maphash"
	"runtime"
	"strings"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/darkfork/darkfork/capture"
)

// maxHeld bounds the bytes of lines that are being parsed or visited at once. A
// batch larger than this is worked on alone.
const maxHeld = 32 << 20

// A Batch is a stretch of one file.
type Batch struct {
	File    string
	Records []capture.Record // the pairs and tallies that were not met before
	Repeats []capture.Record // those that were
	Damage  []Damage
}

// Damage is a line that could not be read, or the point at which a file broke off.
type Damage struct {
	File    string `json:"file"`
	Line    int    `json:"line"`    // from 1, after decompression; 0 for the file as a whole
	Problem string `json:"problem"` // never quotes the line
}

// Read calls visit with every batch of the lake, from one goroutine a core at
// once. Of records that share an id, the first in the order of file names and
// lines is the one that counts, however the goroutines run. A record of a newer
// version ends the read with [capture.ErrNewerRecord].
func (l *Lake) Read(ctx context.Context, visit func(Batch)) error {
	group, ctx := errgroup.WithContext(ctx)
	workers := runtime.GOMAXPROCS(0)
	chunks := make(chan *chunk, workers)
	held := semaphore.NewWeighted(maxHeld)
	seen := newIDSet()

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
		batch, err := c.parse()
		select {
		case <-c.turn:
		case <-ctx.Done():
			return ctx.Err()
		}
		if err != nil {
			return err
		}
		seen.sift(&batch)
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

func (c *chunk) parse() (Batch, error) {
	batch := Batch{File: c.file, Records: make([]capture.Record, 0, c.lines)}
	number := c.first - 1
	for line := range strings.Lines(c.text) {
		number++
		// A byte order mark can start any line of files that were joined.
		if line = strings.TrimSpace(strings.TrimPrefix(line, "\ufeff")); line == "" {
			continue
		}
		switch record, err := capture.ParseRecord(line); {
		case errors.Is(err, capture.ErrNewerRecord):
			return Batch{}, fmt.Errorf("%s:%d: %w", c.file, number, err)
		case err != nil:
			batch.Damage = append(batch.Damage, Damage{c.file, number, err.Error()})
		case record.ID != "": // other kinds come without one
			batch.Records = append(batch.Records, record)
		}
	}
	batch.Damage = append(batch.Damage, c.damage...)
	return batch, nil
}

// An idSet remembers ids as 96-bit hashes. Among a billion ids, the chance that
// any two are mistaken for each other is below one in a hundred billion.
type idSet struct {
	seeds [2]maphash.Seed
	known map[[12]byte]struct{}
}

func newIDSet() *idSet {
	return &idSet{[2]maphash.Seed{maphash.MakeSeed(), maphash.MakeSeed()}, map[[12]byte]struct{}{}}
}

// sift moves the records of b that were met before to its Repeats.
func (s *idSet) sift(b *Batch) {
	fresh := b.Records[:0]
	for i := range b.Records {
		r := &b.Records[i]
		id := [2]string{r.Kind, r.ID}
		var hash [12]byte
		binary.LittleEndian.PutUint64(hash[:], maphash.Comparable(s.seeds[0], id))
		binary.LittleEndian.PutUint64(hash[4:], maphash.Comparable(s.seeds[1], id))
		before := len(s.known)
		if s.known[hash] = struct{}{}; len(s.known) > before {
			fresh = append(fresh, *r)
		} else {
			b.Repeats = append(b.Repeats, *r)
		}
	}
	b.Records = fresh
}
