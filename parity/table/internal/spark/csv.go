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

// maxHeaders limits the distinct headers in one table, because each needs its own reader.
const maxHeaders = 100

// A csvPart is a group of files that have the same header.
type csvPart struct {
	source.Header
	line    string
	indexes []int
	files   []file
}

func (t *fileTable) readCSV(ctx context.Context, summaries []fileSummary) (string, error) {
	partitions, join, err := t.addPartitions()
	if err != nil {
		return "", err
	}
	parts, err := t.csvParts(summaries)
	if err != nil {
		return "", err
	}
	var selects []string
	for _, part := range parts {
		view, err := t.createView(ctx, t.csvRelation(part))
		if err != nil {
			return "", err
		}
		cells := append(slices.Clone(partitions), make([]string, len(t.Columns)-len(partitions))...)
		for i, index := range part.indexes {
			cells[index] = fmt.Sprintf(`replace(cell%d, '\r\n', '\n')`, i)
			if i == len(part.indexes)-1 {
				cells[index] = "trim(TRAILING '\\r' FROM " + cells[index] + ")"
			}
			for _, mark := range append([]string{""}, t.spec.Nulls...) {
				cells[index] = "nullif(" + cells[index] + ", " + plan.Spark.Quote(mark) + ")"
			}
		}
		selects = append(selects, fmt.Sprintf("SELECT %s, CASE WHEN rejected IS NOT NULL THEN file END AS malformed FROM %s%s"+
			` WHERE NOT (cell0 <=> '\r' AND (rejected IS NOT NULL OR %t))`, t.selectList(cells), view, join, len(part.indexes) == 1))
	}
	table, err := t.load(ctx, strings.Join(selects, " UNION ALL "))
	if err != nil {
		return "", err
	}
	if location, err := t.firstMalformed(ctx, table); err != nil {
		return "", err
	} else if location != "" {
		return "", fmt.Errorf("%s: a row has more or fewer cells than the header: %s", location, lineNumberHint)
	}
	return t.scanOf(table), nil
}

func (t *fileTable) csvParts(summaries []fileSummary) (parts []csvPart, err error) {
	for _, h := range summaries {
		at := slices.IndexFunc(parts, func(p csvPart) bool { return p.line == h.first })
		if at < 0 {
			part := csvPart{line: h.first}
			if strings.HasPrefix(strings.ToLower(strings.TrimPrefix(h.first, `"`)), "sep=") {
				return nil, fmt.Errorf("%s: Spark cannot read past its sep= line: remove that", h.Location)
			}
			part.Header, err = source.ReadHeader([]byte(h.first), t.spec)
			if err == nil {
				part.indexes, err = part.AddColumns(&t.Table)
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
			return nil, fmt.Errorf("%s: a quote is never closed: %s", h.Location, lineNumberHint)
		case h.blankLines && len(parts[at].indexes) == 1:
			return nil, fmt.Errorf(`%s: Spark would skip its empty lines, which in one column are nulls: write them as ""`, h.Location)
		}
		parts[at].files = append(parts[at].files, h.file)
	}
	return parts, nil
}

func (t *fileTable) csvRelation(part csvPart) fields {
	escape := `"`
	if t.spec.Backslash {
		escape = `\`
	}
	// Spark would assume that all lines end as the first one does. So LF is given as the line separator, and
	// readCSV drops a CR before it.
	read := readRelation("csv", part.files, fields{
		"lineSep": "\n",
		"header":  "true", "sep": strings.ReplaceAll(string(part.Separator), `\`, `\\`), "escape": escape, "multiLine": "true",
		"ignoreLeadingWhiteSpace": strconv.FormatBool(part.Spaced), "unescapedQuoteHandling": "RAISE_ERROR",
		"mode": "PERMISSIVE", "columnNameOfCorruptRecord": "rejected",
	})
	var schema string
	for i := range part.indexes {
		schema += fmt.Sprintf("cell%d STRING, ", i)
	}
	read["read"].(fields)["dataSource"].(fields)["schema"] = schema + "rejected STRING"
	return withColumns(read, fileColumn)
}
