package capture

import (
	"log/slog"
	"time"

	"github.com/darkfork/darkfork/internal/logs"
)

// hungAfter is how long a write may take before it is logged as hung.
const hungAfter = 3 * time.Second

// A writeKind says what a write to the Sink holds.
type writeKind int

const (
	batchWrite writeKind = iota
	tallyWrite
)

// A sinkLog logs when a Sink stops storing records, why, and when it stores them again. It
// watches one write at a time.
type sinkLog struct {
	counters                *counters
	failed, hung, recovered *logs.Throttle

	failing [2]bool // by writeKind: one has failed or hung since the Sink last worked
}

func newSinkLog(logger *slog.Logger, c *counters) *sinkLog {
	return &sinkLog{counters: c, failed: logs.NewThrottle(logger), hung: logs.NewThrottle(logger), recovered: logs.NewThrottle(logger)}
}

// watch calls write, and returns its error. A nil sinkLog logs nothing.
func (l *sinkLog) watch(kind writeKind, write func() error) error {
	if l == nil {
		return write()
	}
	unit := l.counters.unit
	timer := time.AfterFunc(hungAfter, func() {
		l.hung.Error("cannot store records: "+unit+" wait in the queue, are dropped and counted once it is full, and requests are still served",
			"error", "a write to the lake or the spool hangs")
	})
	err := write()
	if !timer.Stop() || err != nil {
		l.failing[kind] = true
	}
	switch dropped := l.counters.dropped.Load(); {
	case err != nil:
		l.failed.Error("cannot store records: "+unit+" are dropped and counted, and requests are still served", "error", err, "dropped", dropped)
	// A full Sink still takes tallies, so one shows a recovery only if tallies have failed.
	case l.failing[tallyWrite] || l.failing[kind]:
		l.failing = [2]bool{}
		l.recovered.Warn("storing records again", "dropped", dropped)
	}
	return err
}
