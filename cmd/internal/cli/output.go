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

	"github.com/darkfork/darkfork/internal/files"
	"github.com/darkfork/darkfork/internal/strictyaml"
	"github.com/darkfork/darkfork/parity/report"
)

// Outputs holds the --format and --output flags, which say what reports to write.
type Outputs struct {
	Format string   // of standard output
	Files  []string // each FORMAT=FILE
}

// Flags registers --format and --output on cmd.
func (o *Outputs) Flags(cmd *cobra.Command) {
	cmd.Flags().StringVar(&o.Format, "format", "text", "the `format` of standard output: "+strings.Join(report.Formats(), ", "))
	cmd.Flags().StringArrayVar(&o.Files, "output", nil, "also write a report, as `FORMAT=FILE`; may be repeated")
	CompleteWith(cmd, "format", report.Formats()...)
}

// Check reports a bad format or file. Call it before scoring, so that a typo does not waste a long
// run.
func (o Outputs) Check() error {
	if !slices.Contains(report.Formats(), o.Format) {
		return fmt.Errorf("unknown --format %q: %s", o.Format, strictyaml.Suggest(o.Format, report.Formats()))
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

// Has reports whether any of the reports is of this format.
func (o Outputs) Has(format string) bool {
	return o.Format == format || slices.ContainsFunc(o.Files, func(text string) bool { return strings.HasPrefix(text, format+"=") })
}

// Write writes every report, even after one fails, and returns all the errors.
func Write[R any](o Outputs, write func(io.Writer, string, R) error, result R) error {
	var errs []error
	collect := func(format string, err error) {
		if err != nil {
			errs = append(errs, fmt.Errorf("cannot write the %s report: %w", format, err))
		}
	}
	for _, text := range slices.Backward(o.Files) {
		format, file, _ := strings.Cut(text, "=")
		collect(format, files.Write(context.Background(), file, func(w io.Writer) error { return write(w, format, result) }))
	}
	collect(o.Format, write(os.Stdout, o.Format, result)) // last, since a closed pipe kills the process
	return errors.Join(errs...)
}
