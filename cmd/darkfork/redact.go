package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/darkfork/darkfork/cmd/internal/cli"
	"github.com/darkfork/darkfork/redact"
)

func (a *app) redactCommand() *cobra.Command {
	var tokens bool
	cmd := &cobra.Command{
		Use:   "redact [FILE]",
		Short: "Show what would be stored of some JSON",
		Long: `Redacts each JSON document of FILE, or of standard input, as the proxy would a
body, and prints it on one line. The counts by kind go to standard error.

With --tokens it reads one value a line, and prints the digits that stand for it
in a lake. A value that can have several, as text and as a number, gets them on
one line with | between, which grep -E reads as "or".`,
		Example: `  darkfork redact answers.ndjson --config darkfork.yaml
  grep -rE "$(echo mara@example.com | darkfork redact --tokens)" ./lake`,
		Args: cli.AtMost(1),
		RunE: func(_ *cobra.Command, args []string) error {
			redactor, err := a.config.Redactor(a.logger)
			if err != nil {
				return err
			}
			file, name := os.Stdin, "standard input"
			if len(args) > 0 && args[0] != "-" {
				if file, err = os.Open(args[0]); err != nil {
					return err
				}
				defer file.Close()
				name = args[0]
			}
			in := &lineReader{in: bufio.NewReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)))}
			show := printRedacted
			if tokens {
				show = printDigits
			}
			if err := show(redactor, in); err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
			return nil
		},
	}
	cmd.Flags().BoolVar(&tokens, "tokens", false, "read one value a line, and print the digits to search a lake for")
	cli.KeyFlag(cmd.Flags(), &a.config)
	return cmd
}

func printRedacted(redactor *redact.Redactor, in *lineReader) error {
	counts := map[string]int{}
	for decoder := json.NewDecoder(in); ; {
		document, err := in.document(decoder)
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return err
		}
		x := redact.Exchange{Messages: []redact.Message{{Body: document}}, Counts: counts}
		redactor.Redact(&x)
		out := x.Messages[0].Body
		if x.Messages[0].Form == redact.Digest { // nested too deep to walk
			out = fmt.Appendf(nil, `{"digest":"%s","size":%d}`, out, len(document))
			counts["digest"]++
		}
		if _, err := fmt.Printf("%s\n", out); err != nil {
			return err
		}
	}
	if len(counts) == 0 {
		fmt.Fprintln(os.Stderr, "nothing was redacted")
	}
	for _, kind := range slices.Sorted(maps.Keys(counts)) {
		fmt.Fprintf(os.Stderr, "%-8s %d\n", kind, counts[kind])
	}
	return nil
}

func printDigits(redactor *redact.Redactor, in *lineReader) error {
	for {
		if err := in.next(); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if value := string(bytes.TrimRight(in.rest, "\r\n")); value != "" {
			if _, err := fmt.Println(strings.Join(redactor.Digits(value), "|")); err != nil {
				return err
			}
		}
	}
}

// A lineReader returns at most one line per Read, so it knows which line a decoder has reached. Its
// errors never quote the input, which is not redacted yet.
type lineReader struct {
	in    *bufio.Reader
	rest  []byte // the unread part of the current line
	line  int
	start int // the line on which the current document began, or 0
}

func (r *lineReader) next() (err error) {
	r.rest, err = r.in.ReadBytes('\n')
	if len(r.rest) == 0 || err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	r.line++
	if !utf8.Valid(r.rest) {
		return fmt.Errorf("line %d is not UTF-8: save the input as UTF-8", r.line)
	}
	if r.start == 0 && len(bytes.TrimSpace(r.rest)) > 0 {
		r.start = r.line
	}
	return nil
}

func (r *lineReader) Read(p []byte) (int, error) {
	if len(r.rest) == 0 {
		if err := r.next(); err != nil {
			return 0, err
		}
	}
	n := copy(p, r.rest)
	r.rest = r.rest[n:]
	return n, nil
}

// document returns the next JSON document. Nothing may follow it on its last line: "2025550143 is
// my phone" starts with a valid number, which must not be printed.
func (r *lineReader) document(decoder *json.Decoder) (json.RawMessage, error) {
	r.start = 0
	var document json.RawMessage
	err := decoder.Decode(&document)
	if _, syntax := errors.AsType[*json.SyntaxError](err); err != nil && !syntax && !errors.Is(err, io.ErrUnexpectedEOF) {
		return nil, err
	}
	after, _ := io.ReadAll(io.MultiReader(decoder.Buffered(), bytes.NewReader(r.rest)))
	switch {
	case err == nil && len(bytes.Trim(after, " \t\r\n")) == 0:
		return document, nil
	case r.start != 0 && r.start < r.line:
		return nil, fmt.Errorf("the JSON that starts on line %d breaks on line %d: give whole documents, each ending its line", r.start, r.line)
	}
	return nil, fmt.Errorf("line %d is not one JSON document: give whole documents, each ending its line, and put plain text in double quotes", r.line)
}
