//go:build unix

package openfiles

import (
	"math"
	"syscall"

	"golang.org/x/sys/unix"
)

// Limit returns how many files and connections the process may have open.
func Limit() int {
	var limit syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) != nil {
		return math.MaxInt32
	}
	return int(min(limit.Cur, math.MaxInt32))
}

// Reserve makes room for n in the process's table of open files, if it can. Linux
// would double the table as connections to a hung test path pile up, and each time
// stop whoever opens one, for about 10 ms.
func Reserve(n int) {
	if high, err := unix.FcntlInt(uintptr(unix.Stderr), unix.F_DUPFD_CLOEXEC, n-1); err == nil {
		_ = unix.Close(high)
	}
}
