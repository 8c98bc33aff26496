//go:build unix

package job

import (
	"os/exec"
	"syscall"
)

// inGroup gives cmd a process group, all of which is asked to stop when its context ends.
func inGroup(cmd *exec.Cmd) (kill func()) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
	return func() { _ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) } // it fails if none is left
}
