package duck

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/darkfork/darkfork/internal/files"
	"github.com/darkfork/darkfork/parity/table/internal/plan"
	"github.com/darkfork/darkfork/parity/table/internal/source"
	"github.com/darkfork/darkfork/parity/table/internal/value"
)

// parquetFiles collects the files of one table. DuckDB cannot reach S3 or seek in a pipe, so such files are copied
// into dir.
type parquetFiles struct {
	dir   string
	files []source.File
	paths []string // each file's local path
}

func (p *parquetFiles) add(file source.File, content io.Reader) error {
	path, err := filepath.Abs(file.Location)
	if info, statErr := os.Stat(path); files.InS3(file.Location) || statErr != nil || !info.Mode().IsRegular() {
		var local *os.File
		if local, err = os.CreateTemp(p.dir, "*.parquet"); err != nil {
			return err
		}
		_, err = io.Copy(local, content)
		err = errors.Join(err, local.Close())
		path = local.Name()
	}
	p.files, p.paths = append(p.files, file), append(p.paths, path)
	return err
}

var globEscaper = strings.NewReplacer("[", "[[]", "*", "[*]", "?", "[?]")

func sqlList(texts []string, escape func(string) string) string {
	quoted := make([]string, len(texts))
	for i, text := range texts {
		quoted[i] = plan.DuckDB.Quote(escape(text))
	}
	return "[" + strings.Join(quoted, ", ") + "]"
}

func (p *parquetFiles) open(ctx context.Context, conn *sql.Conn, location string) (*source.Table, error) {
	var t source.Table
	var ids []string
	paths := sqlList(p.paths, globEscaper.Replace)
	read := "read_parquet(" + paths + ", union_by_name = true, hive_partitioning = false)"
	err := fetch(ctx, conn, "DESCRIBE SELECT * FROM "+read, func(r plan.Row) error {
		ids = append(ids, plan.NewColumn("c", len(ids), "").ID())
		return t.Add(r[0].String, typeOf(r[1].String))
	})
	if err == nil {
		err = checkExact(ctx, conn, paths)
	}
	selected := slices.Clone(ids)
	for _, partition := range source.PartitionsOf(p.files) {
		if err == nil && t.Find(partition.Name) < 0 {
			err = t.Add(partition.Name, value.Type{Origin: value.Path})
			selected = append(selected, fmt.Sprintf("nullif(%s[CAST(file_index AS BIGINT) + 1], '') AS %s",
				sqlList(partition.Values, strings.Clone), t.Columns[len(t.Columns)-1].ID()))
		}
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %s", location, p.withUserPaths(err.Error()))
	}
	t.SetScan(location, fmt.Sprintf("SELECT %s FROM %s AS file(%s)", strings.Join(selected, ", "), read, strings.Join(ids, ", ")))
	return &t, nil
}

// checkExact returns an error for a column that DuckDB would silently round. parquet_schema does not say which
// parent a nested column belongs to, so a name counts as mixing floats and exact numbers only if its type differs
// between files.
func checkExact(ctx context.Context, conn *sql.Conn, paths string) error {
	query := `WITH by_file AS (
			SELECT min(name) AS name, bool_or(type IN ('FLOAT', 'DOUBLE')) AS floats, bool_or(type LIKE 'INT__' OR precision > 0) AS exact,
				max(CASE WHEN precision > 0 THEN precision - scale WHEN type = 'INT64' THEN 19 WHEN type = 'INT32' THEN 10 END) AS whole,
				coalesce(max(scale), 0) AS scale, max(precision) AS digits
			FROM parquet_schema(` + paths + `) GROUP BY lower(name), file_name)
		SELECT min(name), max(digits) > 38 AS long, count(DISTINCT floats) > 1 AND count(DISTINCT coalesce(exact, false)) > 1 AS mixed
		FROM by_file GROUP BY lower(name) HAVING long OR mixed OR max(whole) + max(scale) > greatest(38, max(whole + scale)) LIMIT 1`
	return fetch(ctx, conn, query, func(r plan.Row) error {
		switch {
		case r.Bool(1):
			return fmt.Errorf("%q is a decimal of more than 38 digits, which cannot be compared exactly: save it as text", r[0].String)
		case r.Bool(2):
			return fmt.Errorf("%q is a float in some files and exact in others, which cannot be compared exactly: save them with one type", r[0].String)
		}
		return fmt.Errorf("%q has decimals of different scales in its files, which no one type holds exactly: save them with one type", r[0].String)
	})
}

// withUserPaths replaces the local paths in text with the locations that the user gave.
func (p *parquetFiles) withUserPaths(text string) string {
	for i, path := range p.paths {
		text = strings.ReplaceAll(text, path, p.files[i].Location)
	}
	return text
}

var typeNames = map[string]string{
	"TINYINT": "int8", "SMALLINT": "int16", "INTEGER": "int32", "BIGINT": "int64",
	"UTINYINT": "uint8", "USMALLINT": "uint16", "UINTEGER": "uint32", "UBIGINT": "uint64",
	"FLOAT": "float32", "DOUBLE": "float64", "VARCHAR": "text", "BLOB": "binary", "VARIANT": "json", "TIME_NS": "time",
	"TIMESTAMP_NS": "timestamp", "TIMESTAMP WITH TIME ZONE": "instant", "TIMESTAMPTZ_NS": "instant",
}

// TypeOf returns the type for one of DuckDB's type names.
func (*Engine) TypeOf(duck string) value.Type { return typeOf(duck) }

func typeOf(duck string) value.Type {
	name := cmp.Or(typeNames[duck], strings.ToLower(duck))
	switch {
	case strings.HasSuffix(name, "]"):
		name = "list"
	case strings.HasPrefix(name, "struct"), strings.HasPrefix(name, "map"):
		name, _, _ = strings.Cut(name, "(")
	case duck == `"NULL"`:
		name = ""
	}
	t := value.Declared(name)
	t.Native = duck != "VARCHAR"
	t.Nanos = strings.HasSuffix(duck, "_NS")
	return t
}
