package spark

import (
	"context"
	"fmt"
	"strings"

	"github.com/darkfork/darkfork/parity/table/internal/plan"
	"github.com/darkfork/darkfork/parity/table/internal/source"
	"github.com/darkfork/darkfork/parity/table/internal/value"
)

// parsedLines is the query that yields each line's keys in order, and its members with their numbers marked (see
// plan.MarkNumbers). Spark's own JSON reader would round numbers, and ignore anything after a line's first value.
var parsedLines = `SELECT file, block, line, keys, members,
		CASE WHEN members IS NULL OR size(array_distinct(transform(keys, k -> lower(trim(k))))) <> size(keys) THEN file END AS malformed
	FROM (SELECT file, block, line, json_object_keys(marked) AS keys,
			transform(array(try_cast(try_parse_json('[' || marked || ', "` + plan.Mark + `"]') AS ARRAY<VARIANT>)), pair ->
				CASE WHEN size(pair) = 2 AND to_json(pair[1]) = '"` + plan.Mark + `"' THEN try_cast(pair[0] AS MAP<STRING, VARIANT>) END)[0] AS members
		FROM (SELECT file, block, line, ` + plan.MarkNumbers(`trim(LEADING '\uFEFF' FROM value)`) + ` AS marked FROM {lines} WHERE value RLIKE '[^\\s\uFEFF]') marked) parsed`

// kindOfMember is the SQL for a member's kind. It is null for a value that does not decide the column's kind.
const kindOfMember = `CASE WHEN text IN ('null', '"NaN"', '"Infinity"', '"-Infinity"') THEN NULL WHEN startswith(text, '"` + plan.Mark + `') THEN 'number'
	WHEN startswith(text, '"') THEN 'text' WHEN text IN ('true', 'false') THEN 'boolean' WHEN text IS NOT NULL THEN 'json' END`

func (t *fileTable) readJSON(ctx context.Context) (string, error) {
	t.Sparse = true
	cells, join, err := t.addPartitions()
	if err != nil {
		return "", err
	}
	lines, err := t.lines(ctx)
	if err != nil {
		return "", err
	}
	parsed, err := t.load(ctx, strings.Replace(parsedLines, "{lines}", lines, 1))
	if err != nil {
		return "", err
	}
	if location, err := t.firstMalformed(ctx, parsed); err != nil {
		return "", err
	} else if location != "" {
		return "", fmt.Errorf("%s: a line is not one JSON object, or has a key twice: %s", location, lineNumberHint)
	}
	if cells, err = t.addKeys(ctx, parsed, cells); err != nil || len(cells) == 0 {
		return "SELECT CAST(NULL AS STRING) AS c0 FROM " + parsed, err
	}
	table, err := t.load(ctx, fmt.Sprintf("SELECT %s FROM %s%s", t.selectList(cells), parsed, join))
	if err == nil {
		err = t.Query(ctx, "UNCACHE TABLE "+parsed, false, nil)
	}
	return t.scanOf(table), err
}

// addKeys adds a column for each JSON key, in order of first appearance, and returns cells with each column's SQL.
func (t *fileTable) addKeys(ctx context.Context, parsed string, cells []string) ([]string, error) {
	query := fmt.Sprintf(`SELECT key, array_join(collect_set(%s), ' ')
		FROM (SELECT struct(file, block, line, place) AS shown, key, to_json(members[key]) AS text FROM %s LATERAL VIEW posexplode(keys) AS place, key) members
		GROUP BY key ORDER BY min(shown) LIMIT %d`, kindOfMember, parsed, maxKeys+1)
	kinds, keys := map[int]map[value.Kind]bool{}, 0
	err := t.Query(ctx, query, false, func(r plan.Row) error {
		index, err := t.FindOrAdd(r[0].String, value.Type{Origin: value.JSONLines})
		keys++
		if err != nil || keys > maxKeys {
			return fmt.Errorf("%s has too many keys: a table has up to %d columns", t.spec.Location, source.MaxColumns)
		}
		if kinds[index] == nil {
			kinds[index] = map[value.Kind]bool{}
		}
		for kind := range strings.FieldsSeq(r[1].String) {
			kinds[index][value.Kind(kind)] = true
		}
		cell := `regexp_replace(CAST(members[` + plan.Spark.Quote(r[0].String) + `] AS STRING), '"?` + plan.Mark + `([^"]*)` + plan.Mark + `"?', '\u00241')`
		if index < len(cells) {
			cells[index] = "coalesce(" + cell + ", " + cells[index] + ")"
		} else {
			cells = append(cells, cell)
		}
		return nil
	})
	for index, found := range kinds {
		source.SetJSONType(&t.Columns[index], found)
	}
	return cells, err
}

// maxKeys limits the distinct JSON keys. Keys that differ only in case share a column.
const maxKeys = 4 * source.MaxColumns
