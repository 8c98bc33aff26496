package clients

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"

	"github.com/klauspost/compress/gzip"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/darkfork/darkfork/internal/files"
)

// headSize is how many bytes of a list are used to detect its format.
const headSize = 64 << 10

var markup = regexp.MustCompile(`(?i)^(?:<(?:\?xml|!doctype|html|table)|\{\\rtf)`)

// Options give what cannot always be detected from the list itself.
type Options struct {
	// Column names the id column (--client-column). Empty means the first.
	Column string
	// Separator separates the cells (--client-separator): one character, "tab", or "none"
	// if every line is an id. Empty means that it is detected from the header.
	Separator string
	// Needed names the columns that the caller will ask for. They help to find the header.
	Needed []string
}

// Read reads and checks the whole list at location: a path, s3://bucket/key, or -
// for standard input. A list with no clients is an error.
func Read(ctx context.Context, location string, o Options) (*List, error) {
	name, in := "standard input", io.Reader(os.Stdin)
	if location != "-" {
		file, err := files.Open(ctx, location)
		if err != nil {
			return nil, fmt.Errorf("cannot read the client list: %w", err)
		}
		defer file.Close()
		name, in = location, file
	}
	list, err := read(ctx, name, in, o)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return list, nil
}

func read(ctx context.Context, name string, r io.Reader, o Options) (*List, error) {
	text, head, err := decode(r)
	if err != nil {
		return nil, err
	}
	b := newBuilder(o)
	in := newLineReader(ctx, text, head)
	switch start := trim(string(head)); {
	case bytes.HasPrefix(head, []byte("PK\x03\x04")), bytes.HasPrefix(head, []byte("\xd0\xcf\x11\xe0")):
		err = errors.New("this is a workbook or a zip archive; save the sheet as CSV UTF-8")
	case bytes.HasPrefix(head, []byte("PAR1\x15")):
		err = errors.New("this is a Parquet file; export it as CSV")
	case strings.EqualFold(o.Separator, plainIDs) && o.Column != "":
		err = errors.New("--client-separator none means that there are no columns; leave out --client-column")
	case strings.EqualFold(o.Separator, plainIDs):
		err = readPlain(in, b)
	case markup.MatchString(start):
		err = errors.New("this is HTML, XML or RTF; save the list as CSV UTF-8")
	case jsonDocument.MatchString(start):
		err = readDocument(ctx, text, start[0] == '[', newObjectReader(b, o))
	case isJSONLines(in.peek()):
		err = readJSONLines(in, newObjectReader(b, o))
	default:
		err = readTable(in, b, o, strings.HasSuffix(strings.TrimSuffix(strings.ToLower(name), ".gz"), ".txt"))
	}
	if err != nil {
		return nil, err
	}
	return b.finish()
}

// decode returns r's text, decompressed and converted to UTF-8 by its byte order mark, and
// its first headSize bytes.
func decode(r io.Reader) (text io.Reader, head []byte, err error) {
	raw := bufio.NewReader(r)
	r = raw
	magic, err := raw.Peek(2)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, nil, err
	}
	if string(magic) == "\x1f\x8b" {
		if r, err = gzip.NewReader(raw); err != nil {
			return nil, nil, readError(err)
		}
	}
	in := bufio.NewReaderSize(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), headSize)
	if head, err = in.Peek(headSize); err != nil && !errors.Is(err, io.EOF) {
		return nil, nil, readError(err)
	}
	return in, head, nil
}

func readError(err error) error {
	return fmt.Errorf("the file is cut short or cannot be read: %w", err)
}
