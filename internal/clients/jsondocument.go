package clients

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"
)

// A documentReader reads JSON that is not one value per line: an array, or indented
// objects. It cannot resume after a syntax error, so any such error fails the whole list.
type documentReader struct {
	ctx       context.Context
	in        io.Reader
	decoder   *json.Decoder
	bytesRead int64   // bytes read from in
	breaks    []int64 // the offsets of the line breaks not yet counted in line
	line      int
}

var errLongValue = errors.New("a JSON value is over 1 MiB; write an object for each client, in an array or one to a line")

func readDocument(ctx context.Context, in io.Reader, array bool, to *objectReader) error {
	d := &documentReader{ctx: ctx, in: in, line: 1}
	d.decoder = json.NewDecoder(d)
	if array {
		if _, err := d.decoder.Token(); err != nil {
			return d.wrapError(err)
		}
	}
	for value := json.RawMessage(nil); d.decoder.More(); {
		if err := d.decoder.Decode(&value); err != nil {
			return d.wrapError(err)
		}
		line := d.lineAt(d.decoder.InputOffset() - int64(len(value)))
		if !utf8.Valid(value) {
			return errNotUTF8(line)
		}
		if err := to.addValue(line, string(value)); err != nil {
			return err
		}
	}
	if array {
		if _, err := d.decoder.Token(); err != nil {
			return d.wrapError(err)
		}
	}
	switch _, err := d.decoder.Token(); {
	case err == nil:
		return fmt.Errorf("line %d: more follows the JSON array; write an object for each client, in one array or one to a line", d.lineAt(d.decoder.InputOffset()))
	case !errors.Is(err, io.EOF):
		return d.wrapError(err)
	}
	return to.checkIDFound()
}

// Read feeds the decoder, and fails once the decoder has buffered over maxRow bytes.
func (d *documentReader) Read(p []byte) (int, error) {
	if err := context.Cause(d.ctx); err != nil {
		return 0, err
	}
	if d.bytesRead-d.decoder.InputOffset() > maxRow {
		return 0, errLongValue
	}
	n, err := d.in.Read(p)
	for i, c := range p[:n] {
		if c == '\n' {
			d.breaks = append(d.breaks, d.bytesRead+int64(i))
		}
	}
	d.bytesRead += int64(n)
	return n, err
}

func (d *documentReader) lineAt(offset int64) int {
	for ; len(d.breaks) > 0 && d.breaks[0] < offset; d.breaks = d.breaks[1:] {
		d.line++
	}
	return d.line
}

func (d *documentReader) wrapError(err error) error {
	var syntax *json.SyntaxError // not wrapped, because its message quotes the file
	switch line := d.lineAt(d.decoder.InputOffset()); {
	case errors.As(err, &syntax):
		return fmt.Errorf("the JSON is not valid from line %d on; export the list again", line)
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return fmt.Errorf("the JSON is cut short after line %d; export the list again", line)
	default:
		return fmt.Errorf("line %d: %w", line, err)
	}
}
