//go:build unix

package http1

import (
	"errors"
	"net"
	"syscall"
)

// Supported says whether a Client can reuse connections on this system.
const Supported = true

// newIdleCheck returns a non-blocking check that socket has neither data nor EOF to
// read. It replaces the goroutine with which http.Transport watches each idle
// connection.
func newIdleCheck(socket net.Conn) func() bool {
	var raw syscall.RawConn
	if s, ok := socket.(syscall.Conn); ok {
		raw, _ = s.SyscallConn()
	}
	var one [1]byte
	var err error
	try := func(fd uintptr) bool {
		_, err = syscall.Read(int(fd), one[:])
		return true
	}
	return func() bool { return raw != nil && raw.Read(try) == nil && errors.Is(err, syscall.EAGAIN) }
}
