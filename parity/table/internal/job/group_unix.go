//go:build unix

package job

import (
	"os/exec"
	"syscall"
)

// setProcessGroup runs cmd in a new process group, which gets SIGTERM when the context ends. kill sends the group
// SIGKILL.
func setProcessGroup(cmd *exec.Cmd) (kill func()) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
	return func() { _ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) } // it fails if no process is left
}
