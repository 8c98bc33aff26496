package spark

import (
	"context"
	"fmt"
	"strings"

	"github.com/darkfork/darkfork/parity/table/internal/plan"
	"github.com/darkfork/darkfork/parity/table/internal/source"
	"github.com/darkfork/darkfork/parity/table/internal/value"
)

// parsedLines has each line's keys in order, and its members as JSON with marked numbers. Spark's own
// reader would round numbers, and pass over all that follows a line's first value.
var parsedLines = `SELECT file, block, line, keys, members,
		CASE WHEN members IS NULL OR size(array_distinct(transform(keys, k -> lower(trim(k))))) <> size(keys) THEN file END AS malformed
	FROM (SELECT file, block, line, json_object_keys(marked) AS keys,
			transform(array(try_cast(try_parse_json('[' || marked || ', "` + plan.Mark + `"]') AS ARRAY<VARIANT>)), pair ->
				CASE WHEN size(pair) = 2 AND to_json(pair[1]) = '"` + plan.Mark + `"' THEN try_cast(pair[0] AS MAP<STRING, VARIANT>) END)[0] AS members
		FROM (SELECT file, block, line, ` + plan.MarkNumbers(`trim(LEADING '\uFEFF' FROM value)`) + ` AS marked FROM {lines} WHERE value RLIKE '[^\\s\uFEFF]') marked) parsed`

// kindOfMember is null for a member that says nothing of its column.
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
		return "", fmt.Errorf("%s: a line is not one JSON object, or has a key twice: %s", location, findTheLine)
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

// addKeys gives the table a column for each key, in the order in which they first show, and returns what each holds.
func (t *fileTable) addKeys(ctx context.Context, parsed string, cells []string) ([]string, error) {
	query := fmt.Sprintf(`SELECT key, array_join(collect_set(%s), ' ')
		FROM (SELECT struct(file, block, line, place) AS shown, key, to_json(members[key]) AS text FROM %s LATERAL VIEW posexplode(keys) AS place, key) members
		GROUP BY key ORDER BY min(shown) LIMIT %d`, kindOfMember, parsed, maxSpellings+1)
	kinds, spellings := map[int]map[value.Kind]bool{}, 0
	err := t.Query(ctx, query, false, func(r plan.Row) error {
		place, err := t.Column(r[0].String, value.Type{Origin: value.JSONLines})
		spellings++
		if err != nil || spellings > maxSpellings {
			return fmt.Errorf("%s has too many keys: a table has up to %d columns", t.spec.Location, source.MaxColumns)
		}
		if kinds[place] == nil {
			kinds[place] = map[value.Kind]bool{}
		}
		for kind := range strings.FieldsSeq(r[1].String) {
			kinds[place][value.Kind(kind)] = true
		}
		cell := `regexp_replace(CAST(members[` + plan.Spark.Quote(r[0].String) + `] AS STRING), '"?` + plan.Mark + `([^"]*)` + plan.Mark + `"?', '\u00241')`
		if place < len(cells) {
			cells[place] = "coalesce(" + cell + ", " + cells[place] + ")"
		} else {
			cells = append(cells, cell)
		}
		return nil
	})
	for place, held := range kinds {
		source.NameJSON(&t.Columns[place], held)
	}
	return cells, err
}

const maxSpellings = 4 * source.MaxColumns // of keys, which may differ in their case
