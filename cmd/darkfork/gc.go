package main

import (
	"os"
	"runtime"
	"runtime/debug"
)

// A gcTuning tunes the garbage collector for one command. A collection starts when the garbage
// reaches percent of the live heap plus ballast bytes.
type gcTuning struct{ ballast, percent int }

var (
	// A sidecar's live heap is 2 or 3 MiB, so by default Go would collect about every hundred
	// requests. A higher percent would help as much as the ballast does, but would also multiply
	// the memory held while the test path is slow.
	sidecarGC = gcTuning{ballast: 12 << 20, percent: 100}

	// Every line of a lake becomes garbage, hence the ballast. The low percent keeps the scores of
	// many clients from taking twice their size.
	scoringGC = gcTuning{ballast: 64 << 20, percent: 50}
)

// apply applies the tuning until restore is called. Call it first in a command, while the ballast
// can come from fresh pages that need no zeroing. It does nothing if the user has set GOGC or
// GOMEMLIMIT.
func (g gcTuning) apply() (restore func()) {
	if os.Getenv("GOGC") != "" || os.Getenv("GOMEMLIMIT") != "" {
		return func() {}
	}
	before := debug.SetGCPercent(g.percent)
	ballast := make([]byte, g.ballast) // it counts as live, and is never touched
	return func() {
		runtime.KeepAlive(ballast)
		debug.SetGCPercent(before)
	}
}
