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
	"golang.org/x/sync/semaphore"

	"github.com/darkfork/darkfork/internal/logs"
	"github.com/darkfork/darkfork/internal/payload"
	"github.com/darkfork/darkfork/redact"
)

const (
	// The queue rides out a slow disk for about a second of heavy traffic.
	maxQueuedPairs = 8192
	maxQueuedBytes = 64 << 20

	// A caller that waits needs only enough to keep the workers busy.
	maxSubmittedPairs = 1024
	maxSubmittedBytes = 16 << 20
)

// What a Recorder counts.
const ofPairs, ofCalls = "pairs", "calls"

// Options configure a Recorder or a Tap. Sink and Redactor are required.
type Options struct {
	// Sink receives the records. The Recorder closes it.
	Sink Sink
	// Redactor sees every pair before the Sink does.
	Redactor *redact.Redactor
	// Run names the run that records belong to. Empty means the ISO week of each.
	Run string
	// Source is Replay for the Recorder of a replay. Empty means Live.
	Source string
	// OfCalls makes a Recorder for calls in place of pairs, whose tallies say so.
	// NewTap sets it. Run and Source do not apply to it.
	OfCalls bool
	// MaxBody is the most decoded bytes of a body that are stored and compared.
	// Zero means 4 MiB.
	MaxBody int
	// Logger hears of drops. Nil means slog.Default.
	Logger *slog.Logger
}

// A Recorder decodes, redacts and stores pairs in the background. Its queue
// holds 8,192 pairs or 64 MiB; what does not fit, or what the Sink refuses, is
// dropped and counted in the tallies that it stores beside the pairs.
type Recorder struct {
	redactor *redact.Redactor
	run      string
	source   string
	counts   string
	process  string
	started  time.Time
	maxBody  int

	sink       Sink
	sinkTurn   *semaphore.Weighted
	sinkClosed bool            // guarded by sinkTurn
	sinkCtx    context.Context // ends when Close gives up
	abandon    context.CancelFunc
	done       chan struct{} // closed after the final tally
	late       atomic.Bool   // Close has run out of time
	closeErr   error

	gate        sync.RWMutex // keeps senders off a closed queue
	closed      bool
	queue       chan queued
	queuedBytes atomic.Int64        // of Record's pairs
	room        *semaphore.Weighted // for Submit's
	round       *round              // guarded by gate

	seen, notForked, recorded, dropped atomic.Int64
	otherRuns                          atomic.Int64 // of recorded
	queueFull, sinkFailed, panicked    *logs.Throttle
}

type queued struct {
	pair  *Pair
	call  *Call // in place of pair
	size  int64
	round *round // nil unless it came through Submit
}

// release gives back the room that q took in the queue.
func (r *Recorder) release(q queued) {
	if q.round != nil {
		r.room.Release(q.size)
	} else {
		r.queuedBytes.Add(-q.size)
	}
}

var runName = regexp.MustCompile(`^[^\pC]*$`) // with a count, it would compile to 5 MB

func checkRun(name string) error {
	switch {
	case name == Live || name == Replay:
		return fmt.Errorf("run: %q would mean the newest %[1]s run when scoring: choose another name", name)
	case !runName.MatchString(name) || utf8.RuneCountInString(name) > 128:
		return fmt.Errorf("run: %q is not a name: use at most 128 printable characters", name)
	}
	return nil
}

// NewRecorder starts a Recorder. Close it to store what is still queued.
func NewRecorder(o Options) (*Recorder, error) {
	switch {
	case o.Sink == nil || o.Redactor == nil:
		return nil, errors.New("a recorder needs a Sink and a Redactor")
	case o.MaxBody < 0:
		return nil, errors.New("max_body is negative: give a size such as 4MiB")
	}
	if err := checkRun(o.Run); err != nil {
		return nil, err
	}
	logger := cmp.Or(o.Logger, slog.Default())
	r := &Recorder{
		redactor: o.Redactor, run: o.Run, source: o.Source, process: ulid.Make().String(), started: time.Now(),
		maxBody: cmp.Or(o.MaxBody, payload.DefaultMaxBody),
		sink:    o.Sink, sinkTurn: semaphore.NewWeighted(1), room: semaphore.NewWeighted(maxSubmittedBytes), round: new(round),
		done: make(chan struct{}), queue: make(chan queued, maxQueuedPairs),
		queueFull: logs.NewThrottle(logger), sinkFailed: logs.NewThrottle(logger), panicked: logs.NewThrottle(logger),
	}
	if r.counts = ofPairs; o.OfCalls {
		r.counts, r.run, r.source = ofCalls, "", ""
	}
	r.sinkCtx, r.abandon = context.WithCancel(context.Background())
	// Half the cores at most, so that a burst of large bodies cannot starve requests.
	go r.store(max(1, runtime.GOMAXPROCS(0)/2))
	return r, nil
}

// MaxBody is the size past which a body is of no use to the Recorder.
func (r *Recorder) MaxBody() int { return r.maxBody }

// Record counts a request and queues its pair, which the caller must not change
// afterwards. It never waits.
func (r *Recorder) Record(p *Pair) { r.offer(queued{pair: p, size: p.size()}) }

func (r *Recorder) offer(q queued) {
	r.seen.Add(1)
	size := q.size
	// One pair may be larger than the whole bound, if it is alone.
	before := r.queuedBytes.Add(size) - size
	if (before == 0 || before+size <= maxQueuedBytes) && r.enqueue(q) {
		return
	}
	r.queuedBytes.Add(-size)
	r.queueFull.Warn("dropping "+r.counts+": they come faster than they can be stored", "dropped", r.dropped.Add(1))
}

func (r *Recorder) enqueue(q queued) bool {
	r.gate.RLock()
	defer r.gate.RUnlock()
	if r.closed {
		return false
	}
	select {
	case r.queue <- q:
		return true
	default:
		return false
	}
}

// Skip counts a request that was not forked.
func (r *Recorder) Skip() {
	r.seen.Add(1)
	r.notForked.Add(1)
}

// Tally returns the totals so far.
func (r *Recorder) Tally() Tally {
	// Seen is read last, so that it is never less than the sum of the rest.
	return Tally{NotForked: r.notForked.Load(), Recorded: r.recorded.Load(), Dropped: r.dropped.Load(), Seen: r.seen.Load()}
}

// Close stores what is queued and a final tally, and closes the Sink. If ctx ends
// first, it drops the rest of the queue and gives the tally one more second, and
// the Sink half a second to give up.
func (r *Recorder) Close(ctx context.Context) error {
	r.gate.Lock()
	if !r.closed {
		r.closed = true
		close(r.queue)
	}
	r.gate.Unlock()
	defer r.abandon()

	select {
	case <-r.done:
		return r.closeErr
	case <-ctx.Done():
	}
	r.late.Store(true)
	select {
	case <-r.done:
	case <-time.After(time.Second):
	}
	// A Sink that is told to give up says what it leaves behind.
	r.abandon()
	var left error
	select {
	case <-r.done:
		left = r.closeErr
	case <-time.After(time.Second / 2):
	}
	t := r.Tally()
	if t.Seen == t.NotForked+t.Recorded && left != nil {
		return left
	}
	return errors.Join(fmt.Errorf("%d %s were not stored: %w", t.Seen-t.NotForked-t.Recorded, r.counts, ctx.Err()), left)
}
