package spark

import (
	"context"
	"fmt"
	"strings"

	"github.com/darkfork/darkfork/parity/table/internal/plan"
	"github.com/darkfork/darkfork/parity/table/internal/source"
)

// lineNumberHint ends an error about a row. Spark splits a file among tasks, so no task knows a line's number.
const lineNumberHint = "without --engine, the error names the line"

// lines creates a view of the lines of all the files, with each line's file and position.
func (t *fileTable) lines(ctx context.Context) (string, error) {
	return t.createView(ctx, withColumns(readRelation("text", t.files, fields{"lineSep": "\n"}), fileColumn,
		"_metadata.file_block_start AS block", "monotonically_increasing_id() AS line"))
}

// A fileSummary is what one pass over a file's lines found.
type fileSummary struct {
	file
	first      string // its first line that is not blank
	oddQuotes  bool
	blankLines bool
}

// summarizeFiles returns the format that the files share, and a summary of each that is not empty. It looks for
// faults that Spark's own readers would silently accept.
func (t *fileTable) summarizeFiles(ctx context.Context) (format source.Format, summaries []fileSummary, err error) {
	lines, err := t.lines(ctx)
	if err != nil {
		return "", nil, err
	}
	quotes := "value"
	if t.spec.Backslash {
		quotes = `replace(replace(value, '\\\\', ''), '\\"', '')`
	}
	// In JSON lines the first line is data, so only its opening characters are fetched.
	query := fmt.Sprintf(`SELECT file, regexp_replace(make_valid_utf8(min_by(left(value, %d), struct(block, line)) FILTER (WHERE value RLIKE '\\S')), '(?s)^(\\s*\\[?\\s*\\{\\s*").*', '\u00241'),
		bool_and(is_valid_utf8(value)), sum(octet_length(%s) - octet_length(replace(%[2]s, '"', ''))) %% 2 = 1,
		min(struct(block, line)) FILTER (WHERE value IN ('', '\r')) < max(struct(block, line)) FILTER (WHERE value NOT IN ('', '\r'))
		FROM %s GROUP BY file`, source.HeadSize, quotes, lines)
	found, invalid := map[string]fileSummary{}, map[string]bool{}
	err = t.Query(ctx, query, false, func(r plan.Row) error {
		uri := r[0].String
		found[uri] = fileSummary{first: strings.TrimSuffix(r[1].String, "\r"), oddQuotes: r.Bool(3), blankLines: r.Bool(4)}
		invalid[uri] = !r.Bool(2)
		return nil
	})
	for i := 0; i < len(t.files) && err == nil; i++ {
		f := t.files[i]
		h := found[f.uri]
		delete(found, f.uri)
		fileFormat, formatErr := source.FormatOf(f.Location, []byte(h.first))
		h.file = f
		switch {
		case fileFormat == source.Parquet:
			err = source.MixedFormatsError(f.Location, fileFormat, t.files[0].Location, "text")
		case invalid[f.uri] && (formatErr == nil || strings.HasPrefix(h.first, "\ufffd")):
			err = fmt.Errorf("%s is not UTF-8: save it as UTF-8, and end a compressed file's name with .gz", f.Location)
		case formatErr != nil:
			err = fmt.Errorf("%s: %w", f.Location, formatErr)
		case fileFormat == source.Empty:
		case format != "" && fileFormat != format:
			err = source.MixedFormatsError(f.Location, fileFormat, summaries[0].Location, format)
		default:
			format = fileFormat
			summaries = append(summaries, h)
		}
	}
	for uri := range found {
		if err == nil {
			err = fmt.Errorf("the cluster read %s, which it had listed by another name", uri)
		}
	}
	return format, summaries, err
}

// firstMalformed returns the location of the first file that has a malformed row in table, or "".
func (t *fileTable) firstMalformed(ctx context.Context, table string) (location string, err error) {
	err = t.Query(ctx, "SELECT min(malformed) FROM "+table, false, func(r plan.Row) error {
		if r[0].Valid {
			location = t.locationOf(r[0].String)
		}
		return nil
	})
	return location, err
}

// scanOf returns a query for only the table's own columns, without the bookkeeping ones.
func (t *fileTable) scanOf(table string) string {
	ids := make([]string, len(t.Columns))
	for i, c := range t.Columns {
		ids[i] = c.ID()
	}
	return "SELECT " + strings.Join(ids, ", ") + " FROM " + table
}
