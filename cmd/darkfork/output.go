package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/darkfork/darkfork/cmd/darkfork/internal/config"
	"github.com/darkfork/darkfork/internal/files"
	"github.com/darkfork/darkfork/parity"
	"github.com/darkfork/darkfork/parity/report"
)

// An output is one report to write. With no file it goes to standard output.
type output struct{ format, file string }

// parseOutputs runs before the scoring, so that a typo does not waste it.
func parseOutputs(format string, flags []string) ([]output, error) {
	if !slices.Contains(report.Formats(), format) {
		return nil, fmt.Errorf("unknown --format %q: %s", format, config.Suggest(format, report.Formats()))
	}
	outputs := []output{{format: format}}
	for _, text := range flags {
		format, file, _ := strings.Cut(text, "=")
		if file == "" || !slices.Contains(report.Formats(), format) {
			return nil, fmt.Errorf("--output %q: write FORMAT=FILE, as in html=report.html, with a format of %s", text, strings.Join(report.Formats(), ", "))
		}
		if err := files.CheckFile(file); err != nil {
			return nil, fmt.Errorf("--output %s: %w", format, err)
		}
		outputs = append(outputs, output{format, file})
	}
	return outputs, nil
}

// writeOutputs writes all that it can, even after one fails.
func writeOutputs(outputs []output, result *parity.Result) error {
	var errs []error
	for _, o := range slices.Backward(outputs) { // standard output last: its reader may hang up
		if err := o.write(result); err != nil {
			errs = append(errs, fmt.Errorf("cannot write the %s report: %w", o.format, err))
		}
	}
	return errors.Join(errs...)
}

func (o output) write(result *parity.Result) error {
	if o.file == "" {
		return report.Write(os.Stdout, o.format, result)
	}
	return files.Write(context.Background(), o.file, func(w io.Writer) error { return report.Write(w, o.format, result) })
}
