//go:build !unix

package job

import "os/exec"

// setProcessGroup does nothing on this platform: only the shell itself is stopped when its context ends.
func setProcessGroup(*exec.Cmd) (kill func()) { return func() {} }
