package spark

import (
	"context"
	"fmt"
	"strings"

	"github.com/darkfork/darkfork/parity/table/internal/plan"
	"github.com/darkfork/darkfork/parity/table/internal/source"
)

// findTheLine ends an error: Spark splits a file among tasks, so none of them knows a line's number.
const findTheLine = "without --engine, the error names the line"

// lines is a view of all the files' lines, with the file and the place of each.
func (t *fileTable) lines(ctx context.Context) (string, error) {
	return t.view(ctx, selecting(reading("text", t.files, fields{"lineSep": "\n"}), fileColumn,
		"_metadata.file_block_start AS block", "monotonically_increasing_id() AS line"))
}

// A head is what a pass over a file's lines has shown.
type head struct {
	file
	first      string // its first line that is not blank
	oddQuotes  bool
	blankLines bool
}

// survey finds the files' one format, and what Spark's own readers would pass over in silence.
func (t *fileTable) survey(ctx context.Context) (format source.Format, heads []head, err error) {
	lines, err := t.lines(ctx)
	if err != nil {
		return "", nil, err
	}
	quotes := "value"
	if t.spec.Backslash {
		quotes = `replace(replace(value, '\\\\', ''), '\\"', '')`
	}
	// A line of JSON is a row, so no more than its start comes back.
	query := fmt.Sprintf(`SELECT file, regexp_replace(make_valid_utf8(min_by(left(value, %d), struct(block, line)) FILTER (WHERE value RLIKE '\\S')), '(?s)^(\\s*\\[?\\s*\\{\\s*").*', '\u00241'),
		bool_and(is_valid_utf8(value)), sum(octet_length(%s) - octet_length(replace(%[2]s, '"', ''))) %% 2 = 1,
		min(struct(block, line)) FILTER (WHERE value IN ('', '\r')) < max(struct(block, line)) FILTER (WHERE value NOT IN ('', '\r'))
		FROM %s GROUP BY file`, source.HeadSize, quotes, lines)
	found, invalid := map[string]head{}, map[string]bool{}
	err = t.Query(ctx, query, false, func(r plan.Row) error {
		uri := r[0].String
		found[uri] = head{first: strings.TrimSuffix(r[1].String, "\r"), oddQuotes: r.Bool(3), blankLines: r.Bool(4)}
		invalid[uri] = !r.Bool(2)
		return nil
	})
	for i := 0; i < len(t.files) && err == nil; i++ {
		f := t.files[i]
		h := found[f.uri]
		delete(found, f.uri)
		own, formatErr := source.FormatOf(f.Location, []byte(h.first))
		h.file = f
		switch {
		case own == source.Parquet:
			err = source.Mixed(f.Location, own, t.files[0].Location, "text")
		case invalid[f.uri] && (formatErr == nil || strings.HasPrefix(h.first, "\ufffd")):
			err = fmt.Errorf("%s is not UTF-8: save it as UTF-8, and end a compressed file's name with .gz", f.Location)
		case formatErr != nil:
			err = fmt.Errorf("%s: %w", f.Location, formatErr)
		case own == source.Empty:
		case format != "" && own != format:
			err = source.Mixed(f.Location, own, heads[0].Location, format)
		default:
			format = own
			heads = append(heads, h)
		}
	}
	for uri := range found {
		if err == nil {
			err = fmt.Errorf("the cluster read %s, which it had listed by another name", uri)
		}
	}
	return format, heads, err
}

// firstMalformed returns the first file in which a row of the table is malformed, or nothing.
func (t *fileTable) firstMalformed(ctx context.Context, table string) (location string, err error) {
	err = t.Query(ctx, "SELECT min(malformed) FROM "+table, false, func(r plan.Row) error {
		if r[0].Valid {
			location = t.locationOf(r[0].String)
		}
		return nil
	})
	return location, err
}

// scanOf leaves out all but the table's own columns.
func (t *fileTable) scanOf(table string) string {
	ids := make([]string, len(t.Columns))
	for i, c := range t.Columns {
		ids[i] = c.ID()
	}
	return "SELECT " + strings.Join(ids, ", ") + " FROM " + table
}
