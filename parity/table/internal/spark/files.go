package spark

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/darkfork/darkfork/parity/table/internal/plan"
	"github.com/darkfork/darkfork/parity/table/internal/source"
	"github.com/darkfork/darkfork/parity/table/internal/value"
)

var schemeAndHost = regexp.MustCompile(`^[a-z][a-z0-9]+:(//[^/]*)?`)

// clusterPath converts a location to a Hadoop path. A location with no scheme is local, as it is for DuckDB.
func clusterPath(location string) (string, error) {
	if schemeAndHost.MatchString(location) && strings.Contains(location, ":/") {
		return location, nil
	}
	absolute, err := filepath.Abs(location)
	return "file:" + filepath.ToSlash(absolute), err
}

// withS3Fallback calls use with path. If the cluster does not know the scheme s3, as is usual outside EMR, it
// retries with s3a.
func withS3Fallback(path string, use func(path string) error) error {
	err := use(path)
	if key, inS3 := strings.CutPrefix(path, "s3://"); inS3 && strings.Contains(fmt.Sprint(err), "No FileSystem for scheme") {
		return use("s3a://" + key)
	}
	return err
}

// A file is one of a table's files, with the names that the cluster has for it.
type file struct {
	source.File
	path string
	uri  string // as it appears in a row's _metadata
}

var wildcard = regexp.MustCompile(`[][{}*?\\]`)

// readRelation returns the relation that reads files in a format.
func readRelation(format string, files []file, options fields) fields {
	var paths []string
	for _, f := range files {
		paths = append(paths, wildcard.ReplaceAllString(f.path, `\$0`))
	}
	options["recursiveFileLookup"] = "true" // turns off Spark's partition discovery: package source does that
	return fields{"read": fields{"dataSource": fields{"format": format, "paths": paths, "options": options}}}
}

// withColumns adds expressions to the columns of a relation that reads files.
func withColumns(read fields, expressions ...string) fields {
	list := []fields{{"unresolvedStar": fields{}}}
	for _, e := range expressions {
		list = append(list, fields{"expressionString": fields{"expression": e}})
	}
	return fields{"project": fields{"input": read, "expressions": list}}
}

const fileColumn = "_metadata.file_path AS file"

// filesUnder returns the files at or under root, except those that Spark hides.
func (e *Engine) filesUnder(ctx context.Context, root string) (uris []string, found bool, err error) {
	err = withS3Fallback(root, func(root string) error {
		read := readRelation("binaryFile", []file{{path: root}}, fields{})
		return e.call(ctx, "AnalyzePlan", fields{"inputFiles": fields{"plan": fields{"root": read}}}, func(r reply) error {
			for _, uri := range r.list("input_files", "files") {
				uris = append(uris, strings.Replace(uri.String(), ":///", ":/", 1))
			}
			return nil
		})
	})
	if classOf(err) == "PATH_NOT_FOUND" {
		return nil, false, nil
	}
	slices.Sort(uris)
	return uris, err == nil, err
}

// list asks the cluster for the files at a location, and filters them by the same rules as the embedded engine.
func (e *Engine) list(ctx context.Context, location string) ([]file, error) {
	known := map[string]file{}
	chosen, err := source.ListWith(ctx, location, func(root string, add func(location, rel string) error) (bool, error) {
		top, err := clusterPath(root)
		if err != nil {
			return false, err
		}
		uris, found, err := e.filesUnder(ctx, top)
		if err != nil {
			return false, fmt.Errorf("the cluster cannot read %s: %w", root, err)
		}
		if hidden, _ := source.Hidden(path.Base(top)); hidden && found && len(uris) == 0 {
			return false, fmt.Errorf("the cluster cannot read %s: Spark passes over a name that starts with . or _", root)
		}
		for _, uri := range uris {
			f := file{uri: uri}
			f.path, err = url.PathUnescape(uri)
			if err != nil {
				return false, err
			}
			rel, within := strings.CutPrefix(schemeAndHost.ReplaceAllString(f.path, ""), path.Clean(schemeAndHost.ReplaceAllString(top, "/")))
			if !within {
				return false, fmt.Errorf("the cluster lists %s as a part of %s: name the table as the cluster does", f.path, root)
			}
			rel = strings.TrimPrefix(rel, "/")
			if rel == "" {
				known[root] = f
				return true, add(root, "")
			}
			location := strings.TrimSuffix(root, "/") + "/" + rel
			known[location] = f
			if err := add(location, rel); err != nil {
				return false, err
			}
		}
		for _, log := range source.TableLogs { // Spark hides these, so look for each by name
			if _, exists, _ := e.filesUnder(ctx, strings.TrimSuffix(top, "/")+"/"+log); exists {
				return false, add("", log)
			}
		}
		return found, nil
	})
	files := make([]file, len(chosen))
	for i, f := range chosen {
		files[i] = known[f.Location]
		files[i].File = f
	}
	return files, err
}

// A fileTable is a table whose files are being read.
type fileTable struct {
	source.Table
	*Engine
	spec  source.Spec
	files []file
}

func (e *Engine) readFiles(ctx context.Context, spec source.Spec) (*source.Table, error) {
	files, err := e.list(ctx, spec.Location)
	if errors.Is(err, source.ErrMissing) {
		return nil, fmt.Errorf("%w on the cluster", err)
	} else if err != nil {
		return nil, err
	}
	t := &fileTable{Engine: e, spec: spec, files: files}
	query := "SELECT CAST(NULL AS STRING) AS c0 WHERE false"
	t.Sparse = len(files) == 0
	if !t.Sparse {
		query, err = t.read(ctx, query)
	}
	if f, ok := errors.AsType[clusterError](err); ok {
		return nil, fmt.Errorf("the cluster cannot read %s: %s", spec.Location, t.withUserPaths(f.text))
	} else if err != nil {
		return nil, err
	}
	t.SetScan(spec.Location, query)
	return &t.Table, nil
}

func (t *fileTable) read(ctx context.Context, noRows string) (string, error) {
	parquet, err := t.isParquet(ctx)
	if err != nil {
		return "", err
	} else if parquet {
		return t.readParquet(ctx)
	}
	format, summaries, err := t.summarizeFiles(ctx)
	switch {
	case err != nil:
		return "", err
	case format == source.CSV:
		return t.readCSV(ctx, summaries)
	case format == source.JSONLines:
		return t.readJSON(ctx)
	}
	t.Sparse = true
	return noRows, nil
}

// withUserPaths replaces the cluster's paths in text with the locations that the user gave.
func (t *fileTable) withUserPaths(text string) string {
	text = strings.ReplaceAll(text, ":///", ":/")
	for _, f := range t.files {
		text = strings.ReplaceAll(strings.ReplaceAll(text, f.uri, f.Location), f.path, f.Location)
	}
	return text
}

func (t *fileTable) locationOf(uri string) string {
	if at := slices.IndexFunc(t.files, func(f file) bool { return f.uri == uri }); at >= 0 {
		return t.files[at].Location
	}
	return uri
}

// partitions returns the names of the partition columns, and a JOIN clause that adds their values as p0, p1 and so
// on. The rows must have a column named file.
func (t *fileTable) partitions() (names []string, join string) {
	list := make([]source.File, len(t.files))
	for i, f := range t.files {
		list[i] = f.File
	}
	columns, ids := source.PartitionsOf(list), []string{"uri"}
	if len(columns) == 0 {
		return nil, ""
	}
	rows := make([]string, len(t.files))
	for i, f := range t.files {
		rows[i] = "(" + plan.Spark.Quote(f.uri)
		for _, c := range columns {
			rows[i] += ", " + plan.Spark.Quote(c.Values[i])
		}
		rows[i] += ")"
	}
	for i, c := range columns {
		names, ids = append(names, c.Name), append(ids, fmt.Sprint("p", i))
	}
	return names, fmt.Sprintf(" LEFT JOIN (VALUES %s) AS folders(%s) ON uri = file", strings.Join(rows, ", "), strings.Join(ids, ", "))
}

// partitionValue returns the SQL for partition column i. If the cluster named a file differently when it listed it
// and when it read it, the query fails, so that no row is silently wrong.
func partitionValue(i int) string {
	return fmt.Sprintf("nullif(coalesce(p%d, raise_error('no partition is known for ' || file)), '')", i)
}

// addPartitions adds the partition columns. For text files they come first, as in the embedded engine. It returns
// each column's SQL, and the JOIN clause that it needs.
func (t *fileTable) addPartitions() (cells []string, join string, err error) {
	names, join := t.partitions()
	for i, name := range names {
		cells = append(cells, partitionValue(i))
		err = errors.Join(err, t.Add(name, value.Type{Origin: value.Path}))
	}
	return cells, join, err
}

// selectList names each expression in cells by its column's id. A missing or empty expression is null.
func (t *fileTable) selectList(cells []string) string {
	list := make([]string, len(t.Columns))
	for i, c := range t.Columns {
		list[i] = "CAST(NULL AS STRING) AS " + c.ID()
		if i < len(cells) && cells[i] != "" {
			list[i] = cells[i] + " AS " + c.ID()
		}
	}
	return strings.Join(list, ", ")
}
