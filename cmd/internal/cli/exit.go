// Package cli holds what darkfork and darkfork-tables do alike: exit codes,
// mistakes on the command line, and where reports go.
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

// NeverExitsWith2 is the annotation of a command whose caller knows only 0 and 1.
const NeverExitsWith2 = "never exits with 2"

// An exitCode ends a command that has already said what there is to say.
type exitCode int

func (c exitCode) Error() string { return fmt.Sprint("exit status ", int(c)) }

// Main runs root and ends the process.
func Main(root *cobra.Command) {
	cmd, err := root.ExecuteC()
	var code exitCode
	if err != nil && !errors.As(err, &code) {
		fmt.Fprintln(os.Stderr, root.Name()+":", explain(cmd, err))
		code = exitError
		if _, never := cmd.Annotations[NeverExitsWith2]; never {
			code = exitFail
		}
	}
	os.Exit(int(code))
}

// ExitFor is what a command returns to exit with the code of v.
func ExitFor(v parity.Verdict) error {
	switch v {
	case parity.Pass:
		return nil
	case parity.Fail:
		return exitFail
	}
	return exitInconclusive
}
