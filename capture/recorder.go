package capture

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"regexp"
	"runtime"
	"sync"
	"sync/atomic"
	"time"
	"unicode/utf8"

	"github.com/oklog/ulid/v2"

	"github.com/darkfork/darkfork/internal/alloc"
	"github.com/darkfork/darkfork/internal/bodybuf"
	"github.com/darkfork/darkfork/internal/logs"
	"github.com/darkfork/darkfork/internal/payload"
	"github.com/darkfork/darkfork/redact"
)

// Options configure a Recorder or a Tap. Sink and Redactor are required.
type Options struct {
	// Sink receives the records. The Recorder closes it.
	Sink Sink
	// Redactor redacts every pair before it reaches the Sink.
	Redactor *redact.Redactor
	// Run names the run that records belong to. Empty means each record's ISO week.
	Run string
	// Source is Replay for the Recorder of a replay. Empty means Live.
	Source string
	// OfCalls makes the Recorder record calls instead of pairs, and mark its tallies
	// as counting calls. Run and Source are then ignored. NewTap sets it.
	OfCalls bool
	// MaxBody is the size limit, in decoded bytes, of a body that is stored and
	// compared. Zero means 4 MiB.
	MaxBody int
	// MaxHeld is the memory budget, in bytes. It covers the bodies that a Proxy or a Tap holds for
	// this Recorder, its queue, and decoding and redaction. Zero means 192 MiB, or 48 times
	// MaxBody if that is more.
	MaxHeld int64
	// Logger receives warnings about dropped records. Nil means slog.Default.
	Logger *slog.Logger
}

// validate checks o and fills in its defaults.
func (o *Options) validate() error {
	switch {
	case o.Sink == nil || o.Redactor == nil:
		return errors.New("a recorder needs a Sink and a Redactor")
	case o.MaxBody < 0:
		return errors.New("max_body is negative: give a size such as 4MiB")
	case o.MaxHeld < 0:
		return errors.New("max_held is negative: give a size such as 192MiB")
	}
	if err := checkRun(o.Run); err != nil {
		return err
	}
	if o.OfCalls {
		o.Run, o.Source = "", ""
	}
	o.MaxBody = cmp.Or(o.MaxBody, payload.DefaultMaxBody)
	o.MaxHeld = cmp.Or(o.MaxHeld, bodybuf.DefaultMax(o.MaxBody))
	o.Logger = cmp.Or(o.Logger, slog.Default())
	return nil
}

// checkRun checks the length separately: with a repeat count, this regexp would compile to 5 MB.
var runName = regexp.MustCompile(`^[^\pC]*$`)

func checkRun(name string) error {
	switch {
	case name == Live || name == Replay:
		return fmt.Errorf("run: %q would mean the newest %[1]s run when scoring: choose another name", name)
	case !runName.MatchString(name) || utf8.RuneCountInString(name) > 128:
		return fmt.Errorf("run: %q is not a name: use at most 128 printable characters", name)
	}
	return nil
}

// A Recorder decodes, redacts and stores pairs in the background. A pair that does not fit in
// Options.MaxHeld is stored as Shed. One that does not fit in the queue of 8,192, or that the Sink
// fails to write, is dropped, and counted in the tallies that the Recorder stores with the pairs.
type Recorder struct {
	// A pair passes through these four in order.
	queue   *queue
	batcher *batcher
	encoder atomic.Pointer[encoder] // loaded once for each record, since SetRedactor replaces it
	sink    *sinkWriter

	budget   *bodybuf.Budget
	counters *counters
	tallies  *tallyWriter
	shutdown *shutdown
}

// NewRecorder starts a Recorder. Close it to store what is still queued.
func NewRecorder(o Options) (*Recorder, error) {
	if err := o.validate(); err != nil {
		return nil, err
	}
	r := &Recorder{counters: newCounters(o.OfCalls)}
	r.budget = r.newBudget(o.MaxHeld, o.Logger)
	r.encoder.Store(&encoder{redactor: o.Redactor, run: o.Run, maxBody: o.MaxBody, meter: alloc.Unmetered})
	r.queue = newQueue(r.budget, r.counters, o.Logger)
	r.sink = newSinkWriter(o, r.budget, r.counters)
	r.shutdown = newShutdown(r.counters, r.sink.cancel)
	r.batcher = &batcher{
		queue: r.queue, encoder: &r.encoder, sink: r.sink, counters: r.counters, discard: &r.shutdown.expired,
		run: o.Run, source: o.Source, panicLog: logs.NewThrottle(o.Logger),
	}
	r.tallies = &tallyWriter{
		counters: r.counters, sink: r.sink,
		run: o.Run, source: o.Source, process: ulid.Make().String(), started: time.Now(),
	}
	// Use at most half the cores, so that a burst cannot starve requests.
	go r.run(min(max(1, runtime.GOMAXPROCS(0)/2), maxSmallWorkers))
	return r, nil
}

// maxSmallWorkers bounds the small work that runs at once. Each worker stores some 25,000 pairs a
// second.
const maxSmallWorkers = 4

func (r *Recorder) newBudget(size int64, logger *slog.Logger) *bodybuf.Budget {
	b, unit := bodybuf.NewBudget(size), r.counters.unit
	fullLog, evictLog := logs.NewThrottle(logger), logs.NewThrottle(logger)
	full := "shedding " + unit + ": their bodies have reached max_held"
	stalled := "shedding " + unit + " that have stalled, to make room under max_held: their clients are slow to send or to read, or the service to answer"
	b.OnFull = func() { fullLog.Warn(full, "queued", len(r.queue.items)+len(r.queue.large)) }
	b.OnEvict = func(n int) { evictLog.Warn(stalled, unit, n) }
	return b
}

// run stores pairs and tallies until the queue is closed and empty. It then stores the
// final tally and closes the Sink.
func (r *Recorder) run(workers int) {
	var small, large sync.WaitGroup
	for range workers {
		small.Go(func() { r.batcher.work(r.queue.items, r.batcher.addSmall) })
	}
	large.Go(func() { r.batcher.work(r.queue.large, r.batcher.addLarge) })
	drained := make(chan struct{})
	go func() {
		small.Wait()
		close(r.queue.large)
		large.Wait()
		close(drained)
	}()
	wroteTally := r.tallies.writePeriodically(drained)

	// A process that fails to start has nothing to count, and should not create a lake.
	var err error
	if wroteTally || r.Tally().Seen > 0 {
		err = r.tallies.write(r.Tally(), 0, false, true)
	}
	r.shutdown.finish(errors.Join(err, r.sink.close()))
}

// MaxBody returns the size limit of a body. The Recorder does not store a larger one, so
// callers need not keep it.
func (r *Recorder) MaxBody() int { return r.encoder.Load().maxBody }

// Budget is for darkfork's own packages, which count the bodies that they hold against it.
func (r *Recorder) Budget() *bodybuf.Budget { return r.budget }

// DeriveKey is for darkfork's own packages, which encrypt under it. See [redact.Redactor.DeriveKey].
func (r *Recorder) DeriveKey(purpose string) []byte {
	return r.encoder.Load().redactor.DeriveKey(purpose)
}

// Shed returns how many pairs have lost their contents for lack of memory. They count as recorded.
func (r *Recorder) Shed() int64 { return r.counters.shed.Load() }

// SetRedactor makes redactor redact the records that are encoded from now on, queued ones
// included. No record is redacted by two. With another key, every client gets another token.
func (r *Recorder) SetRedactor(redactor *redact.Redactor) {
	e := *r.encoder.Load()
	e.redactor = redactor
	r.encoder.Store(&e)
}

// Record counts a request and queues its pair, which the caller must not change
// afterwards. It never blocks.
func (r *Recorder) Record(p *Pair) {
	if w := r.counters.windowAt(p.Time); w != nil && p.Source != Replay {
		w.pairs.Add(1)
	}
	r.queue.offer(queueItem{pair: p, size: p.size()})
}

// recordCall is like Record, for a Recorder that has Options.OfCalls set.
func (r *Recorder) recordCall(c *Call) { r.queue.offer(queueItem{call: c, size: c.size()}) }

// Submit is like Record, but blocks until the queue has room for p. If it returns an
// error, p is not counted.
func (r *Recorder) Submit(ctx context.Context, p *Pair) error { return r.queue.submit(ctx, p) }

// Skip counts a request that was not forked.
func (r *Recorder) Skip() { r.counters.skip() }

// Tally returns the totals so far.
func (r *Recorder) Tally() Tally { return r.counters.tally() }

// Flush waits until every pair that Submit has accepted is stored, and flushes the
// Sink. It fails if any of them was dropped.
func (r *Recorder) Flush(ctx context.Context) error {
	if err := r.queue.waitForSubmitted(ctx); err != nil {
		return err
	}
	return r.sink.flush(ctx)
}

// WriteManifest stores m for the named run, with its client ids replaced by tokens.
// It blocks until the Sink has written it.
func (r *Recorder) WriteManifest(ctx context.Context, run string, m Manifest) error {
	if err := errors.Join(checkRun(run), m.validate()); err != nil {
		return err
	}
	return r.sink.writeManifest(ctx, r.encoder.Load().appendManifest(nil, ulid.Make().String(), time.Now(), run, m))
}

// Close stores what is queued and a final tally, and closes the Sink. If ctx ends
// first, it drops the rest of the queue and waits one more second for the tally. It then
// cancels the Sink's context, and waits half a second for the Sink to return.
func (r *Recorder) Close(ctx context.Context) error {
	r.queue.close()
	return r.shutdown.wait(ctx)
}
