package main

import (
	"context"
	"log"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/darkfork/darkfork/internal/logs"
)

// untilSignal readies the process for a long job. The context ends at SIGTERM or
// Ctrl-C, and onSignal is then called; the job ends with a call of release.
func (a *app) untilSignal(parent context.Context, onSignal func()) (ctx context.Context, release func()) {
	// A log that nobody reads any more must not end the process.
	signal.Ignore(syscall.SIGPIPE)
	log.SetFlags(0)
	log.SetOutput(logs.HTTPErrorWriter(a.logger))
	ctx, restore := signal.NotifyContext(parent, os.Interrupt, syscall.SIGTERM)
	forget := context.AfterFunc(ctx, func() {
		// A later signal ends the process at once. Some supervisors send theirs twice.
		time.AfterFunc(time.Second, restore)
		onSignal()
	})
	return ctx, func() { forget(); restore() }
}
