//go:build !unix

package job

import "os/exec"

// inGroup does nothing: only the shell itself is stopped when its context ends.
func inGroup(*exec.Cmd) (kill func()) { return func() {} }
