package main

import (
	"context"
	"log"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/darkfork/darkfork/cmd/internal/cli"
	"github.com/darkfork/darkfork/internal/logs"
)

// catchHangups keeps SIGHUP from killing the process, for the rest of its life. The channel holds
// one signal that has not been received yet.
func catchHangups() <-chan os.Signal {
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	return hangups
}

// untilSignal is until for a job, which also stops in good order when its terminal closes.
func (a *app) untilSignal(parent context.Context, onSignal func()) (ctx context.Context, release func()) {
	ctx, release = a.until(parent, onSignal, cli.StopSignals()...)
	catchHangups() // so that a second one does not cut the stop short
	return ctx, release
}

// untilTerminated is until for a server, which SIGHUP does not stop.
func (a *app) untilTerminated(parent context.Context, onSignal func()) (ctx context.Context, release func()) {
	return a.until(parent, onSignal, os.Interrupt, syscall.SIGTERM)
}

// until sets up signal handling and the standard logger for a long-running command. Any of signals
// cancels ctx and calls onSignal. The caller calls release when it is done.
func (a *app) until(parent context.Context, onSignal func(), signals ...os.Signal) (ctx context.Context, release func()) {
	// Writing the log to a closed pipe must not kill the process.
	signal.Ignore(syscall.SIGPIPE)
	log.SetFlags(0)
	log.SetOutput(logs.HTTPErrorWriter(a.logger))
	ctx, restore := signal.NotifyContext(parent, signals...)
	cancelAfterFunc := context.AfterFunc(ctx, func() {
		// After a second, another signal kills the process. The delay is for supervisors that send
		// their signal twice.
		time.AfterFunc(time.Second, restore)
		onSignal()
	})
	return ctx, func() { cancelAfterFunc(); restore() }
}
