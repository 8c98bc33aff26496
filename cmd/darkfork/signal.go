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

// untilSignal sets up signal handling and the standard logger for a long-running command. SIGTERM
// or Ctrl-C cancels ctx and calls onSignal. The caller calls release when it is done.
func (a *app) untilSignal(parent context.Context, onSignal func()) (ctx context.Context, release func()) {
	// Writing the log to a closed pipe must not kill the process.
	signal.Ignore(syscall.SIGPIPE)
	log.SetFlags(0)
	log.SetOutput(logs.HTTPErrorWriter(a.logger))
	ctx, restore := signal.NotifyContext(parent, os.Interrupt, syscall.SIGTERM)
	cancelAfterFunc := context.AfterFunc(ctx, func() {
		// After a second, another signal kills the process. The delay is for supervisors that send
		// their signal twice.
		time.AfterFunc(time.Second, restore)
		onSignal()
	})
	return ctx, func() { cancelAfterFunc(); restore() }
}
