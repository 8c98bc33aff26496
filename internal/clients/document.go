package clients

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"
)

// A document is JSON whose values are not one to a line: an array, or indented
// objects. It cannot be picked up again after a fault, so a fault is an error.
type document struct {
	ctx     context.Context
	in      io.Reader
	decoder *json.Decoder
	taken   int64   // bytes of in
	breaks  []int64 // the offsets of the line breaks that line does not count yet
	line    int
}

var errLongValue = errors.New("a JSON value is over 1 MiB; write an object for each client, in an array or one to a line")

func readDocument(ctx context.Context, in io.Reader, array bool, to *objects) error {
	d := &document{ctx: ctx, in: in, line: 1}
	d.decoder = json.NewDecoder(d)
	if array {
		if _, err := d.decoder.Token(); err != nil {
			return d.explain(err)
		}
	}
	for value := json.RawMessage(nil); d.decoder.More(); {
		if err := d.decoder.Decode(&value); err != nil {
			return d.explain(err)
		}
		line := d.lineAt(d.decoder.InputOffset() - int64(len(value)))
		if !utf8.Valid(value) {
			return errNotUTF8(line)
		}
		if err := to.take(line, string(value)); err != nil {
			return err
		}
	}
	if array {
		if _, err := d.decoder.Token(); err != nil {
			return d.explain(err)
		}
	}
	switch _, err := d.decoder.Token(); {
	case err == nil:
		return fmt.Errorf("line %d: more follows the JSON array; write an object for each client, in one array or one to a line", d.lineAt(d.decoder.InputOffset()))
	case !errors.Is(err, io.EOF):
		return d.explain(err)
	}
	return to.foundID()
}

// Read feeds the decoder, and keeps its buffer within the bound.
func (d *document) Read(p []byte) (int, error) {
	if err := context.Cause(d.ctx); err != nil {
		return 0, err
	}
	if d.taken-d.decoder.InputOffset() > maxRow {
		return 0, errLongValue
	}
	n, err := d.in.Read(p)
	for i, c := range p[:n] {
		if c == '\n' {
			d.breaks = append(d.breaks, d.taken+int64(i))
		}
	}
	d.taken += int64(n)
	return n, err
}

func (d *document) lineAt(offset int64) int {
	for ; len(d.breaks) > 0 && d.breaks[0] < offset; d.breaks = d.breaks[1:] {
		d.line++
	}
	return d.line
}

func (d *document) explain(err error) error {
	var syntax *json.SyntaxError // its text quotes the file
	switch line := d.lineAt(d.decoder.InputOffset()); {
	case errors.As(err, &syntax):
		return fmt.Errorf("the JSON is not valid from line %d on; export the list again", line)
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return fmt.Errorf("the JSON is cut short after line %d; export the list again", line)
	default:
		return fmt.Errorf("line %d: %w", line, err)
	}
}
