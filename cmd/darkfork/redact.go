package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/darkfork/darkfork/cmd/darkfork/internal/review"
	"github.com/darkfork/darkfork/cmd/darkfork/internal/samples"
	"github.com/darkfork/darkfork/cmd/internal/cli"
	"github.com/darkfork/darkfork/internal/payload"
	"github.com/darkfork/darkfork/internal/phrase"
	"github.com/darkfork/darkfork/internal/protofile"
	"github.com/darkfork/darkfork/redact"
)

type redactFlags struct {
	contentType, message string
	list, hidden, tokens bool
}

func (a *app) redactCommand() *cobra.Command {
	var flags redactFlags
	cmd := &cobra.Command{
		Use:   "redact [FILE...]",
		Short: "Show what would be stored of some bodies, and what stays readable",
		Long: `Redacts each FILE, or standard input, as the proxy would a body, and prints it.
In JSON each document is a body, and is printed on one line. Standard error gets
the counts by kind, and a list of what stays readable, by field, and why.

With --tokens it reads one value a line, and prints the digits that stand for it
in a lake. A value that can have several, as text and as a number, gets them on
one line with | between, which grep -E reads as "or".`,
		Example: `  darkfork redact answers.ndjson --config darkfork.yaml
  darkfork redact --list samples/* > readable.txt
  grep -rE "$(echo mara@example.com | darkfork redact --tokens)" ./lake`,
		RunE: func(_ *cobra.Command, files []string) error {
			redactor, err := a.config.Redactor(a.logger)
			if err != nil {
				return err
			}
			if !flags.tokens {
				return a.redactFiles(redactor, files, flags)
			}
			return readEach(files, func(_ string, file io.Reader) error {
				return samples.Lines(file, func(value string) error {
					_, err := fmt.Println(strings.Join(redactor.Digits(value), "|"))
					return err
				})
			})
		},
	}
	f := cmd.Flags()
	f.BoolVar(&flags.list, "list", false, "print only the list of what stays readable, on standard output")
	f.BoolVar(&flags.hidden, "hidden", false, "also list the fields that are hidden whole")
	f.StringVar(&flags.contentType, "type", "", "the bodies' media `type`, or a short name such as csv (default by each file's extension)")
	f.StringSliceVar(&a.config.Proto, "proto", nil, "the `path` of a .proto file, a folder of them or a descriptor set; may be repeated")
	f.StringVar(&flags.message, "message", "", "read protobuf of this `name`: package.Message, or package.Service/Method for a gRPC answer")
	f.BoolVar(&flags.tokens, "tokens", false, "read one value a line, and print the digits to search a lake for")
	cli.KeyFlag(f, &a.config)
	cli.CompleteWith(cmd, "type", samples.ShortTypes()...)
	cmd.MarkFlagsMutuallyExclusive("list", "tokens")
	return cmd
}

func (a *app) redactFiles(redactor *redact.Redactor, files []string, flags redactFlags) error {
	reader, err := a.sampleReader(redactor, flags)
	if err != nil {
		return err
	}
	list, counts := review.New(a.config.Redact.Options), map[string]int{}
	err = readEach(files, func(name string, file io.Reader) error {
		return reader.Read(name, file, func(m redact.Message) error {
			x := redact.Exchange{Messages: []redact.Message{m}, Counts: counts}
			redactor.Redact(&x)
			stored := x.Messages[0]
			text := string(stored.Body)
			if stored.Form == redact.Digest {
				text = fmt.Sprintf(`{"digest":"%s","size":%d}`, text, len(m.Body))
				counts["digest"]++
				fmt.Fprintf(os.Stderr, "%s: a body would be stored as a digest, since it is binary, broken, too deep, or in a charset that --type does not name\n", phrase.Inert(name))
			}
			if err := list.Add(stored); err != nil || flags.list {
				return err
			}
			return printBody(text)
		})
	})
	if err != nil {
		return err
	}
	if flags.list {
		_, err := fmt.Print(list.Text(flags.hidden))
		return err
	}
	if len(counts) == 0 {
		fmt.Fprintln(os.Stderr, "nothing was redacted")
	}
	for _, kind := range slices.Sorted(maps.Keys(counts)) {
		fmt.Fprintf(os.Stderr, "%-8s %d\n", kind, counts[kind])
	}
	fmt.Fprint(os.Stderr, "\n", list.Text(flags.hidden))
	return nil
}

func (a *app) sampleReader(redactor *redact.Redactor, flags redactFlags) (r samples.Reader, err error) {
	r.MaxBody = cmp.Or(int(a.config.MaxBody), payload.DefaultMaxBody)
	r.Protobuf = samples.Protobuf{Message: flags.message, Hide: redactor.AppendToken}
	if r.Type, err = samples.ParseType(flags.contentType); err != nil {
		return r, fmt.Errorf("--type: %w", err)
	}
	switch {
	case flags.message == "" && a.onCommandLine["proto"]:
		return r, errors.New("--proto needs --message, to say what the bodies are")
	case flags.message == "": // a sidecar's config may name schemas that are not on this machine
		return r, nil
	}
	r.Protobuf.Files, err = protofile.Load(a.config.Proto)
	if err != nil {
		return r, err
	}
	implied, err := r.Protobuf.DefaultType()
	if err != nil {
		return r, fmt.Errorf("--message: %w", err)
	}
	r.Type = cmp.Or(r.Type, implied)
	return r, nil
}

// readEach calls read with each of the files in turn. Standard input stands for "-", and for none.
func readEach(files []string, read func(name string, file io.Reader) error) error {
	if len(files) == 0 {
		files = []string{"-"}
	}
	for _, name := range files {
		file := io.NopCloser(os.Stdin)
		var err error
		if name == "-" {
			name = "standard input"
		} else if file, err = os.Open(name); err != nil {
			return err
		}
		err = read(name, file)
		file.Close()
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}

// printBody prints text with its tabs and line ends, and with any other unprintable character
// escaped. In JSON the escape means the same.
func printBody(text string) error {
	var out strings.Builder
	for line := range strings.Lines(text) {
		cells := strings.Split(strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r"), "\t")
		for i := range cells {
			cells[i] = phrase.Inert(cells[i])
		}
		out.WriteString(strings.Join(cells, "\t") + "\n")
	}
	_, err := fmt.Print(out.String())
	return err
}
