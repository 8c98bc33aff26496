package duck

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/darkfork/darkfork/internal/files"
	"github.com/darkfork/darkfork/parity/table/internal/plan"
	"github.com/darkfork/darkfork/parity/table/internal/source"
)

// Write saves a query's rows as one file, local or in S3. If it fails, an existing file is left unchanged.
func (e *Engine) Write(ctx context.Context, query string, names []string, format source.Format, location string) error {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
	}
	staged := filepath.Join(e.dir, e.newTableName())
	kind := map[source.Format]string{source.Parquet: "parquet", source.CSV: "csv", source.JSONLines: "json"}[format]
	err := e.exec(ctx, fmt.Sprintf("SET preserve_insertion_order = true; COPY (SELECT * FROM (%s) AS result(%s)) TO %s (FORMAT %s); SET preserve_insertion_order = false",
		query, strings.Join(quoted, ", "), plan.DuckDB.Quote(staged), kind))
	if err != nil {
		return err
	}
	return files.Write(ctx, location, func(w io.Writer) error {
		in, err := os.Open(staged)
		if err != nil {
			return err
		}
		_, err = io.Copy(w, in)
		return errors.Join(err, in.Close())
	})
}
