package main

import (
	"runtime"
	"time"
)

const (
	// threadsBesideLarge is one for the large body, one for the collector and one for requests.
	threadsBesideLarge = 3
	// spareThreadTime is how long they stay after a large body. With small ones alone they would
	// only cost CPU time.
	spareThreadTime = 10 * time.Second
)

// spareThreads returns a function that gives a process with GOMAXPROCS=1 more threads for a while.
// It returns nil if the process has more already.
//
// While its only thread is busy with a large body, Go looks at the network just every 10 ms, and a
// request needs several looks. With more threads on one core, the kernel runs the one that has just
// been woken. That works for any format, with no pauses in its parser.
func spareThreads() func() {
	if runtime.GOMAXPROCS(0) > 1 {
		return nil
	}
	remove := time.AfterFunc(spareThreadTime, func() { runtime.GOMAXPROCS(1) })
	return func() {
		remove.Reset(spareThreadTime)
		runtime.GOMAXPROCS(threadsBesideLarge)
	}
}
