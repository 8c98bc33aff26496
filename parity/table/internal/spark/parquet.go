package spark

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/darkfork/darkfork/parity/table/internal/plan"
	"github.com/darkfork/darkfork/parity/table/internal/source"
	"github.com/darkfork/darkfork/parity/table/internal/value"
)

// isParquet decides by the files' extensions or, if none is known, by the first bytes of the first file.
func (t *fileTable) isParquet(ctx context.Context) (parquet bool, err error) {
	indexOfExtension := func(extensions ...string) int {
		return slices.IndexFunc(t.files, func(f file) bool { return slices.Contains(extensions, strings.ToLower(path.Ext(f.path))) })
	}
	first, text := indexOfExtension(".parquet"), indexOfExtension(".csv", ".tsv", ".json", ".jsonl", ".ndjson", ".gz")
	if first >= 0 && text >= 0 {
		return false, source.MixedFormatsError(t.files[first].Location, source.Parquet, t.files[text].Location, "text")
	} else if first >= 0 || text >= 0 {
		return first >= 0, nil
	}
	lines, err := t.createView(ctx, readRelation("text", t.files[:1], fields{}))
	if err == nil {
		err = t.Query(ctx, "SELECT startswith(value, 'PAR1') FROM "+lines+" LIMIT 1", false, func(r plan.Row) error {
			parquet = r.Bool(0)
			return nil
		})
	}
	return parquet, err
}

func (t *fileTable) readParquet(ctx context.Context) (string, error) {
	read := readRelation("parquet", t.files, fields{"mergeSchema": "true"})
	names, join := t.partitions()
	if join != "" {
		read = withColumns(read, fileColumn)
	}
	view, err := t.createView(ctx, read)
	if err != nil {
		return "", err
	}
	var described []plan.Row
	err = t.Query(ctx, "DESCRIBE QUERY SELECT * FROM "+view, false, func(r plan.Row) error {
		described = append(described, slices.Clone(r))
		return nil
	})
	if err != nil {
		return "", err
	}
	var cells []string
	for _, r := range described[:len(described)-min(len(join), 1)] {
		if err := t.Add(r[0].String, t.TypeOf(r[1].String)); err != nil {
			return "", fmt.Errorf("%s: %w", t.spec.Location, err)
		}
		cells = append(cells, t.Columns[len(cells)].ID())
	}
	ids := slices.Clone(cells)
	if join != "" {
		ids = append(ids, "file")
	}
	for i, name := range names {
		if t.Find(name) < 0 {
			cells = append(cells, partitionValue(i))
			err = cmp.Or(err, t.Add(name, value.Type{Origin: value.Path}))
		}
	}
	return fmt.Sprintf("SELECT %s FROM %s AS parquet(%s)%s", t.selectList(cells), view, strings.Join(ids, ", "), join), err
}

var typeNames = map[string]string{
	"tinyint": "int8", "smallint": "int16", "int": "int32", "bigint": "int64", "float": "float32", "double": "float64",
	"string": "text", "varchar": "text", "char": "text", "timestamp": "instant", "timestamp_ntz": "timestamp", "array": "list", "variant": "json", "void": "",
}

// TypeOf returns the type for one of Spark's type names.
func (*Engine) TypeOf(spark string) value.Type {
	name, known := typeNames[strings.FieldsFunc(spark, func(r rune) bool { return strings.ContainsRune("<( ", r) })[0]]
	if !known {
		name, _, _ = strings.Cut(spark, "<")
	}
	t := value.Declared(name)
	t.Native = name != "text"
	return t
}
