package main

import (
	"runtime"
	"time"
)

// spareThreadTime is how long the second thread stays after a large body. With small ones alone it
// would only cost CPU time.
const spareThreadTime = 10 * time.Second

// spareThread returns a function that gives a process with GOMAXPROCS=1 a second thread for a
// while. It returns nil if the process has more already.
//
// While its only thread is busy with a large body, Go looks at the network just every 10 ms, and a
// request needs several looks. With two threads on one core, the kernel runs the one that has just
// been woken. That works for any format, with no pauses in its parser.
func spareThread() func() {
	if runtime.GOMAXPROCS(0) > 1 {
		return nil
	}
	remove := time.AfterFunc(spareThreadTime, func() { runtime.GOMAXPROCS(1) })
	return func() {
		remove.Reset(spareThreadTime)
		runtime.GOMAXPROCS(2)
	}
}
