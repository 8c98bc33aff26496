//go:build !unix

package http1

import "net"

// Supported says whether a Client can reuse connections on this system.
const Supported = false

func newIdleCheck(net.Conn) func() bool { return func() bool { return false } }
