package spark

import (
	"context"
	"errors"

	"github.com/darkfork/darkfork/parity/table/internal/source"
)

// Write saves a query's rows in a new folder, and leaves alone one that is there.
func (e *Engine) Write(ctx context.Context, query string, names []string, format source.Format, location string) error {
	path, err := clusterPath(location)
	if err != nil {
		return err
	}
	kind := map[source.Format]string{source.Parquet: "parquet", source.CSV: "csv", source.JSONLines: "json"}[format]
	options := map[source.Format]fields{
		source.CSV:       {"header": "true", "escape": `"`, "ignoreLeadingWhiteSpace": "false", "ignoreTrailingWhiteSpace": "false"},
		source.JSONLines: {"ignoreNullFields": "false", "timestampFormat": "yyyy-MM-dd HH:mm:ss.SSSSSSx", "timestampNTZFormat": "yyyy-MM-dd HH:mm:ss.SSSSSS"},
	}[format]
	err = withS3Fallback(path, func(path string) error {
		return e.execute(ctx, fields{"command": fields{"writeOperation": fields{
			"input":  fields{"toDf": fields{"input": sqlRelation(query), "columnNames": names}},
			"source": kind, "path": path, "mode": "SAVE_MODE_ERROR_IF_EXISTS", "options": options,
		}}}, nil)
	})
	if classOf(err) == "PATH_ALREADY_EXISTS" {
		return errors.New("it exists, and a cluster writes only a new folder: remove it, or name another")
	}
	return err
}
