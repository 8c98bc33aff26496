package cli

import (
	"os"
	"os/signal"
	"syscall"
)

// StopSignals returns the signals on which a job stops in good order: Ctrl-C, SIGTERM, and the
// SIGHUP of a terminal that closes. Under nohup the job is meant to outlive its terminal.
func StopSignals() []os.Signal {
	if signal.Ignored(syscall.SIGHUP) {
		return []os.Signal{os.Interrupt, syscall.SIGTERM}
	}
	return []os.Signal{os.Interrupt, syscall.SIGTERM, syscall.SIGHUP}
}
