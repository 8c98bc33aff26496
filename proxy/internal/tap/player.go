package tap

import (
	"context"
	"log/slog"
	"sync/atomic"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/internal/alloc"
	"github.com/darkfork/darkfork/internal/bodybuf"
	"github.com/darkfork/darkfork/internal/logs"
	"github.com/darkfork/darkfork/proxy/internal/route"
)

// maxDecoding bounds the bodies that are decoded at once.
const maxDecoding = 2

// results are the values of the metric's label: what became of a call, or the reason for its refusal.
var results = []string{
	string(capture.Kept), string(capture.Played), string(capture.Forwarded),
	"unmatched", "no_pair", "wrong_port", "stream", "not_held", "forgotten", "late", "busy",
}

// A Player is the part of playback that outlasts a reload: production's answers, and the calls that
// wait for them.
type Player struct {
	store    *store
	habits   habits
	maxBody  int
	waiters  atomic.Int64
	decoding chan struct{}

	counts map[string]*atomic.Int64  // by result
	logs   map[string]*logs.Throttle // likewise, so that one cause does not hide another
}

// NewPlayer returns a Player that counts its memory against r's. meter may be nil.
func NewPlayer(r *capture.Recorder, logger *slog.Logger, meter metric.Meter) (*Player, error) {
	p := &Player{
		store: newStore(r.Budget()), maxBody: r.MaxBody(), decoding: make(chan struct{}, maxDecoding),
		counts: map[string]*atomic.Int64{}, logs: map[string]*logs.Throttle{},
	}
	for _, result := range results {
		p.counts[result], p.logs[result] = new(atomic.Int64), logs.NewThrottle(logger)
	}
	if meter == nil {
		return p, nil
	}
	_, err := meter.Int64ObservableCounter("darkfork.playback.calls",
		metric.WithDescription("Calls to a tap with playback, by what became of them."),
		metric.WithInt64Callback(func(_ context.Context, o metric.Int64Observer) error {
			for result, n := range p.counts {
				o.Observe(n.Load(), metric.WithAttributes(attribute.String("result", result)))
			}
			return nil
		}))
	return p, err
}

// Close forgets every answer, and ends the calls that wait.
func (p *Player) Close() { p.store.close() }

func (p *Player) count(result string) { p.counts[result].Add(1) }

// keep notes that production has begun a call, and returns its capture.Call.Ended.
func (p *Player) keep(pair string, d route.Decision) func(*capture.Call) {
	p.count(string(capture.Kept))
	k := p.store.begin(pair, d)
	return func(c *capture.Call) { p.store.end(k, c) }
}

// decode runs f, which decodes a body, when its turn has come.
func (p *Player) decode(f func(alloc.Meter)) {
	p.decoding <- struct{}{}
	defer func() { <-p.decoding }()
	p.store.budget.Do(bodybuf.Urgent, f)
}
