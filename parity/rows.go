package parity

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"encoding/gob"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"

	"github.com/darkfork/darkfork/internal/lakeread"
)

// maxRow limits the bytes of a line between two steps. A JVM string cannot hold much more.
const maxRow = 1 << 30

var errBadRow = errors.New("the input holds a line that the step before did not write")

type rows = iter.Seq2[lakeread.Row, error]

// writeRow encodes the data as base64, because an engine may replace bytes that are not
// UTF-8, or end a line at a carriage return.
func writeRow(w *bufio.Writer, row lakeread.Row) error {
	line := fmt.Appendf(w.AvailableBuffer(), "%s\t%s\t", row.Key, row.Order)
	_, err := w.Write(append(base64.StdEncoding.AppendEncode(line, row.Data), '\n'))
	return err
}

func parseRow(line []byte) (lakeread.Row, error) {
	key, rest, _ := bytes.Cut(line, []byte("\t"))
	order, encoded, whole := bytes.Cut(rest, []byte("\t"))
	data, err := base64.StdEncoding.AppendDecode(nil, encoded)
	if err != nil || !whole {
		return lakeread.Row{}, errBadRow
	}
	return lakeread.Row{Key: string(key), Order: string(order), Data: data}, nil
}

// readPlan returns the plan on the first line of r, and the rows after it.
func readPlan(r io.Reader) (*plan, rows, error) {
	lines := bufio.NewScanner(r)
	lines.Buffer(make([]byte, 64<<10), maxRow)
	lines.Scan()
	var p plan
	if head, _ := parseRow(lines.Bytes()); head.Key != planKey || json.Unmarshal(head.Data, &p) != nil {
		return nil, nil, cmp.Or(lines.Err(), errors.New("the input must start with the first line that the plan step wrote"))
	}
	return &p, func(yield func(lakeread.Row, error) bool) {
		for lines.Scan() {
			if !yield(parseRow(lines.Bytes())) {
				return
			}
		}
		if err := lines.Err(); err != nil {
			yield(lakeread.Row{}, err)
		}
	}, nil
}

func writePartial(w *bufio.Writer, key string, p *partial) error {
	var data bytes.Buffer
	if err := gob.NewEncoder(&data).Encode(p); err != nil {
		return err
	}
	return writeRow(w, lakeread.Row{Key: key, Order: "0", Data: data.Bytes()})
}

func decodePartial(row lakeread.Row) (*partial, error) {
	var p partial
	if gob.NewDecoder(bytes.NewReader(row.Data)).Decode(&p) != nil {
		return nil, errBadRow
	}
	return &p, nil
}

func eachPartial(ctx context.Context, in rows, visit func(key string, p *partial) error) error {
	for row, err := range in {
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		p, err := decodePartial(row)
		if err == nil {
			err = visit(row.Key, p)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
