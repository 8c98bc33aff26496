package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/darkfork/darkfork/cmd/darkfork/internal/config"
	"github.com/darkfork/darkfork/parity"
	"github.com/darkfork/darkfork/parity/report"
)

// An output is one report to write. With no file it goes to standard output.
type output struct{ format, file string }

// parseOutputs runs before the scoring, so that a typo does not waste it.
func parseOutputs(format string, files []string) ([]output, error) {
	if !slices.Contains(report.Formats(), format) {
		return nil, fmt.Errorf("unknown --format %q: %s", format, config.Suggest(format, report.Formats()))
	}
	outputs := []output{{format: format}}
	for _, text := range files {
		format, file, _ := strings.Cut(text, "=")
		if file == "" || !slices.Contains(report.Formats(), format) {
			return nil, fmt.Errorf("--output %q: write FORMAT=FILE, as in html=report.html, with a format of %s", text, strings.Join(report.Formats(), ", "))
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
	if err := os.MkdirAll(filepath.Dir(o.file), 0o750); err != nil {
		return err
	}
	file, err := os.Create(o.file)
	if err != nil {
		return err
	}
	return errors.Join(report.Write(file, o.format, result), file.Close())
}
