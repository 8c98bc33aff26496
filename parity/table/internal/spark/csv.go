package spark

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/darkfork/darkfork/parity/table/internal/plan"
	"github.com/darkfork/darkfork/parity/table/internal/source"
)

// maxHeaders bounds the different headers of one table, since each takes a reader.
const maxHeaders = 100

// A csvPart is the files that have one header.
type csvPart struct {
	source.Header
	line   string
	places []int
	files  []file
}

func (t *fileTable) readCSV(ctx context.Context, heads []head) (string, error) {
	partitions, join, err := t.addPartitions()
	if err != nil {
		return "", err
	}
	parts, err := t.csvParts(heads)
	if err != nil {
		return "", err
	}
	var selects []string
	for _, part := range parts {
		view, err := t.view(ctx, t.readingCSV(part))
		if err != nil {
			return "", err
		}
		cells := append(slices.Clone(partitions), make([]string, len(t.Columns)-len(partitions))...)
		for i, place := range part.places {
			cells[place] = fmt.Sprintf(`replace(cell%d, '\r\n', '\n')`, i)
			if i == len(part.places)-1 {
				cells[place] = "trim(TRAILING '\\r' FROM " + cells[place] + ")"
			}
			for _, mark := range append([]string{""}, t.spec.Nulls...) {
				cells[place] = "nullif(" + cells[place] + ", " + plan.Spark.Quote(mark) + ")"
			}
		}
		selects = append(selects, fmt.Sprintf("SELECT %s, CASE WHEN rejected IS NOT NULL THEN file END AS malformed FROM %s%s"+
			` WHERE NOT (cell0 <=> '\r' AND (rejected IS NOT NULL OR %t))`, t.selectList(cells), view, join, len(part.places) == 1))
	}
	table, err := t.load(ctx, strings.Join(selects, " UNION ALL "))
	if err != nil {
		return "", err
	}
	if location, err := t.firstMalformed(ctx, table); err != nil {
		return "", err
	} else if location != "" {
		return "", fmt.Errorf("%s: a row has more or fewer cells than the header: %s", location, findTheLine)
	}
	return t.scanOf(table), nil
}

func (t *fileTable) csvParts(heads []head) (parts []csvPart, err error) {
	for _, h := range heads {
		at := slices.IndexFunc(parts, func(p csvPart) bool { return p.line == h.first })
		if at < 0 {
			part := csvPart{line: h.first}
			if strings.HasPrefix(strings.ToLower(strings.TrimPrefix(h.first, `"`)), "sep=") {
				return nil, fmt.Errorf("%s: Spark cannot read past its sep= line: remove that", h.Location)
			}
			part.Header, err = source.ReadHeader([]byte(h.first), t.spec)
			if err == nil {
				part.places, err = part.Place(&t.Table)
			}
			at = len(parts)
			parts = append(parts, part)
		}
		switch {
		case err != nil:
			return nil, fmt.Errorf("%s: %w", h.Location, err)
		case len(parts) > maxHeaders:
			return nil, fmt.Errorf("%s: its files have more than %d different headers: give them one", t.spec.Location, maxHeaders)
		case h.oddQuotes:
			return nil, fmt.Errorf("%s: a quote is never closed: %s", h.Location, findTheLine)
		case h.blankLines && len(parts[at].places) == 1:
			return nil, fmt.Errorf(`%s: Spark would skip its empty lines, which in one column are nulls: write them as ""`, h.Location)
		}
		parts[at].files = append(parts[at].files, h.file)
	}
	return parts, nil
}

func (t *fileTable) readingCSV(part csvPart) fields {
	escape := `"`
	if t.spec.Backslash {
		escape = `\`
	}
	// Spark would take the first line's end for that of all. So LF ends a line, and readCSV drops a CR before it.
	read := reading("csv", part.files, fields{
		"lineSep": "\n",
		"header":  "true", "sep": strings.ReplaceAll(string(part.Separator), `\`, `\\`), "escape": escape, "multiLine": "true",
		"ignoreLeadingWhiteSpace": strconv.FormatBool(part.Spaced), "unescapedQuoteHandling": "RAISE_ERROR",
		"mode": "PERMISSIVE", "columnNameOfCorruptRecord": "rejected",
	})
	var schema string
	for i := range part.places {
		schema += fmt.Sprintf("cell%d STRING, ", i)
	}
	read["read"].(fields)["dataSource"].(fields)["schema"] = schema + "rejected STRING"
	return selecting(read, fileColumn)
}
