//go:build unix

package http1

import (
	"errors"
	"io"
	"net"
	"os"
	"syscall"
)

// Supported says whether a Client can reuse connections on this system.
const Supported = true

// newPoll returns a Read for socket that never waits. If nothing has arrived, it fails with
// os.ErrDeadlineExceeded, which a tls.Conn above it survives.
func newPoll(socket net.Conn) func([]byte) (int, error) {
	var raw syscall.RawConn
	if s, ok := socket.(syscall.Conn); ok {
		raw, _ = s.SyscallConn()
	}
	var into []byte
	var n int
	var err error
	read := func(fd uintptr) bool {
		n, err = syscall.Read(int(fd), into)
		return true
	}
	return func(p []byte) (int, error) {
		into = p
		switch {
		case raw == nil || raw.Read(read) != nil:
			return 0, net.ErrClosed
		case errors.Is(err, syscall.EAGAIN):
			return 0, os.ErrDeadlineExceeded
		case n <= 0:
			return 0, io.EOF
		}
		return n, nil
	}
}
