//go:build !unix

package http1

import (
	"errors"
	"net"
)

// Supported says whether a Client can reuse connections on this system.
const Supported = false

func newPoll(net.Conn) func([]byte) (int, error) {
	return func([]byte) (int, error) { return 0, errors.ErrUnsupported }
}
