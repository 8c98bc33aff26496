package source

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/darkfork/darkfork/internal/files"
	"github.com/darkfork/darkfork/parity/table/internal/value"
)

// HeadSize is how many bytes of a file are read to detect its format and its header.
const HeadSize = 1 << 20

// A Format is how a file holds its rows.
type Format string

// The formats.
const (
	Empty     Format = "empty"
	Parquet   Format = "Parquet"
	CSV       Format = "CSV"
	JSONLines Format = "JSON lines"
)

// FormatOf detects a file's format from its name and its first bytes, after decompression.
func FormatOf(location string, head []byte) (Format, error) {
	extension := path.Ext(strings.TrimSuffix(strings.TrimSuffix(strings.ToLower(location), ".gz"), ".zst"))
	text := bytes.TrimLeft(head, "\ufeff \t\r\n")
	switch {
	case extension == ".parquet" || bytes.HasPrefix(head, []byte("PAR1")) && extension != ".csv":
		return Parquet, nil
	case len(text) == 0:
		return Empty, nil
	case bytes.IndexByte(head[:min(len(head), 64)], 0) >= 0:
		return "", errors.New("this is not Parquet, CSV or JSON lines: export the table as one of them")
	case extension == ".csv" || extension == ".tsv":
		return CSV, nil
	case text[0] == '{' || strings.HasSuffix(extension, "json") || extension == ".jsonl":
		return JSONLines, nil
	}
	return CSV, nil
}

// A fileReader reads the files of one table.
type fileReader struct {
	Table
	spec    Spec
	sink    Sink
	parquet func(File, io.Reader) error

	format Format
	first  string // the first file of that format
	json   jsonColumns
	cells  []any
}

// ReadFiles passes the rows of CSV and JSON lines to sink, and each Parquet file to parquet.
// The files of a table must be of one format, and may differ in their columns.
func ReadFiles(ctx context.Context, spec Spec, sink Sink, parquet func(File, io.Reader) error) (*Table, error) {
	list, err := List(ctx, spec.Location)
	if err != nil {
		return nil, err
	}
	r := fileReader{spec: spec, sink: sink, parquet: parquet}
	for _, file := range list {
		in, err := files.Open(ctx, file.Location)
		if err != nil {
			return nil, err
		}
		stop := context.AfterFunc(ctx, func() { in.Close() }) // unblocks a read from a pipe
		err = r.read(file, in)
		stop()
		in.Close()
		if err != nil {
			return nil, fmt.Errorf("%s: %w", file.Location, err)
		}
	}
	r.json.setTypes(r.Columns)
	r.Sparse = r.format == "" || r.format == JSONLines
	return &r.Table, nil
}

func (r *fileReader) read(file File, stored io.Reader) error {
	in := bufio.NewReader(stored)
	magic, _ := in.Peek(4) // the next read returns any error again
	var plain io.Reader = in
	switch {
	case string(magic) == "PAR1" && path.Ext(file.Location) != ".csv":
		return errors.Join(r.checkFormat(file, Parquet), r.parquet(file, in))
	case bytes.HasPrefix(magic, []byte{0x1f, 0x8b}):
		unzipped, err := gzip.NewReader(in)
		if err != nil {
			return err
		}
		plain = unzipped
	case string(magic) == "\x28\xb5\x2f\xfd":
		unzipped, err := zstd.NewReader(in)
		if err != nil {
			return err
		}
		defer unzipped.Close()
		plain = unzipped
	}
	text := bufio.NewReaderSize(transform.NewReader(plain, unicode.BOMOverride(transform.Nop)), HeadSize)
	head, err := text.Peek(HeadSize)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	format, err := FormatOf(file.Location, head)
	switch {
	case err != nil || format == Empty:
		return err
	case format == Parquet:
		return errors.New("this does not begin as a Parquet file does: it is empty, damaged, encrypted or compressed as a whole")
	}
	if err := r.checkFormat(file, format); err != nil {
		return err
	}
	if format == CSV {
		return r.readCSV(file, head, text)
	}
	return r.readJSON(file, text)
}

// checkFormat returns an error if file's format differs from that of the files before it.
func (r *fileReader) checkFormat(file File, format Format) error {
	if r.format == "" {
		r.format, r.first = format, file.Location
	}
	if format != r.format {
		return MixedFormatsError("this", format, r.first, r.format)
	}
	return nil
}

// MixedFormatsError returns the error for a table whose files have two formats.
func MixedFormatsError(one string, format Format, other string, otherFormat Format) error {
	return fmt.Errorf("%s is %s, but %s is %s: name the table's files with a glob, such as *.parquet", one, format, other, otherFormat)
}

// blankRow returns a row that is all nulls, except for the file's partition values.
func (r *fileReader) blankRow(file File) (row []any, err error) {
	for _, p := range file.Partitions {
		i, err := r.FindOrAdd(p.Name, value.Type{Origin: value.Path})
		if err != nil {
			return nil, err
		}
		row = widen(row, i+1)
		if p.Value != "" {
			row[i] = p.Value
		}
	}
	return widen(row, len(r.Columns)), nil
}

func widen(row []any, width int) []any { return append(row, make([]any, max(width-len(row), 0))...) }
