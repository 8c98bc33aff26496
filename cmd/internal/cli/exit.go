// Package cli holds what darkfork and darkfork-tables share: exit codes, usage errors, the progress
// bar and report output.
package cli

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/darkfork/darkfork/parity"
)

// The exit codes are part of the contract with scripts.
const (
	exitFail         exitCode = 1
	exitError        exitCode = 2
	exitInconclusive exitCode = 3
)

// NeverExitsWith2 is a cobra annotation that makes a command exit with 1 on an error, for callers
// that accept only 0 and 1.
const NeverExitsWith2 = "never exits with 2"

// An exitCode is an error that sets the exit status and prints no message.
type exitCode int

func (c exitCode) Error() string { return fmt.Sprint("exit status ", int(c)) }

// Main runs root and exits the process.
func Main(root *cobra.Command) {
	cmd, err := root.ExecuteC()
	var code exitCode
	if err != nil && !errors.As(err, &code) {
		fmt.Fprintln(os.Stderr, root.Name()+":", formatError(cmd, err))
		code = exitError
		if _, never := cmd.Annotations[NeverExitsWith2]; never {
			code = exitFail
		}
	}
	os.Exit(int(code))
}

// ExitFor returns the error that makes a command exit with the code for v.
func ExitFor(v parity.Verdict) error {
	switch v {
	case parity.Pass:
		return nil
	case parity.Fail:
		return exitFail
	}
	return exitInconclusive
}
