package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/darkfork/darkfork/cmd/internal/config"
	"github.com/darkfork/darkfork/internal/files"
	"github.com/darkfork/darkfork/parity/report"
)

// Outputs are the reports that a command is asked for.
type Outputs struct {
	Format string   // of standard output
	Files  []string // each FORMAT=FILE
}

// Flags lets cmd set o.
func (o *Outputs) Flags(cmd *cobra.Command) {
	cmd.Flags().StringVar(&o.Format, "format", "text", "the `format` of standard output: "+strings.Join(report.Formats(), ", "))
	cmd.Flags().StringArrayVar(&o.Files, "output", nil, "also write a report, as `FORMAT=FILE`; may be repeated")
	CompleteWith(cmd, "format", report.Formats()...)
}

// Check runs before the work, so that a typo does not waste it.
func (o Outputs) Check() error {
	if !slices.Contains(report.Formats(), o.Format) {
		return fmt.Errorf("unknown --format %q: %s", o.Format, config.Suggest(o.Format, report.Formats()))
	}
	for _, text := range o.Files {
		format, file, _ := strings.Cut(text, "=")
		if file == "" || !slices.Contains(report.Formats(), format) {
			return fmt.Errorf("--output %q: write FORMAT=FILE, as in html=report.html, with a format of %s", text, strings.Join(report.Formats(), ", "))
		}
		if err := files.CheckFile(file); err != nil {
			return fmt.Errorf("--output %s: %w", format, err)
		}
	}
	return nil
}

// Write writes all the reports that it can, even after one fails.
func Write[R any](o Outputs, write func(io.Writer, string, R) error, result R) error {
	var errs []error
	note := func(format string, err error) {
		if err != nil {
			errs = append(errs, fmt.Errorf("cannot write the %s report: %w", format, err))
		}
	}
	for _, text := range slices.Backward(o.Files) {
		format, file, _ := strings.Cut(text, "=")
		note(format, files.Write(context.Background(), file, func(w io.Writer) error { return write(w, format, result) }))
	}
	note(o.Format, write(os.Stdout, o.Format, result)) // last: its reader may hang up
	return errors.Join(errs...)
}
