package main

import (
	"context"
	"log/slog"
	"testing"
	"testing/synctest"
	"time"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/redact"
)

// A hungSink blocks in Close until its context ends, as the Firehose sink does in an outage.
type hungSink struct{ capture.Sink }

func (s hungSink) Close(ctx context.Context) error {
	<-ctx.Done()
	return s.Sink.Close(ctx)
}

// Even with a hung sink, a sidecar must exit well within the 30 s that Kubernetes and ECS allow.
// The recorder takes one second past its deadline, for the final tally.
func TestShutdownEndsInTime(t *testing.T) {
	for _, c := range []struct {
		draining, want time.Duration // since the signal
	}{
		{0, 23 * time.Second},
		{15 * time.Second, 23 * time.Second},
		{21 * time.Second, 24 * time.Second}, // the recorder always gets minFlushTimeout
	} {
		synctest.Test(t, func(t *testing.T) {
			a := &app{logger: slog.New(slog.DiscardHandler)}
			recorder := must(capture.NewRecorder(capture.Options{
				Sink: hungSink{capture.Folder(t.TempDir())}, Redactor: must(redact.New(redact.Options{Key: []byte(testKey)})), Logger: a.logger,
			}))
			signaledAt := time.Now()
			var signaled shutdownClock
			signaled.Store(&signaledAt)
			time.Sleep(c.draining)
			a.closeRecorder(recorder, &signaled)
			if got := time.Since(signaledAt); got != c.want {
				t.Errorf("after %s of draining, the recorder closed %s after the signal, want %s", c.draining, got, c.want)
			}
		})
	}
}
