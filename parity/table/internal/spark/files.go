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

// clusterPath is a location as Hadoop has it. A path with no scheme is a local one, as it is for DuckDB.
func clusterPath(location string) (string, error) {
	if schemeAndHost.MatchString(location) && strings.Contains(location, ":/") {
		return location, nil
	}
	absolute, err := filepath.Abs(location)
	return "file:" + filepath.ToSlash(absolute), err
}

// withS3 calls use again if the cluster knows S3 only as s3a, as those outside EMR do.
func withS3(path string, use func(path string) error) error {
	err := use(path)
	if key, inS3 := strings.CutPrefix(path, "s3://"); inS3 && strings.Contains(fmt.Sprint(err), "No FileSystem for scheme") {
		return use("s3a://" + key)
	}
	return err
}

// A file is one of a table's, as the cluster names it.
type file struct {
	source.File
	path string
	uri  string // as a row's _metadata has it
}

var wildcard = regexp.MustCompile(`[][{}*?\\]`)

func reading(format string, files []file, options fields) fields {
	var paths []string
	for _, f := range files {
		paths = append(paths, wildcard.ReplaceAllString(f.path, `\$0`))
	}
	options["recursiveFileLookup"] = "true" // so that folders name no columns: darkfork's own rules do that
	return fields{"read": fields{"dataSource": fields{"format": format, "paths": paths, "options": options}}}
}

// selecting adds expressions to the columns of a relation that reads files.
func selecting(read fields, expressions ...string) fields {
	list := []fields{{"unresolvedStar": fields{}}}
	for _, e := range expressions {
		list = append(list, fields{"expressionString": fields{"expression": e}})
	}
	return fields{"project": fields{"input": read, "expressions": list}}
}

const fileColumn = "_metadata.file_path AS file"

// below returns the files at or below a path, but for those that Spark hides.
func (e *Engine) below(ctx context.Context, root string) (uris []string, found bool, err error) {
	err = withS3(root, func(root string) error {
		read := reading("binaryFile", []file{{path: root}}, fields{})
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

// list has the cluster name the files, and chooses among them as the embedded engine does.
func (e *Engine) list(ctx context.Context, location string) ([]file, error) {
	known := map[string]file{}
	chosen, err := source.ListWith(ctx, location, func(root string, add func(location, below string) error) (bool, error) {
		top, err := clusterPath(root)
		if err != nil {
			return false, err
		}
		uris, found, err := e.below(ctx, top)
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
			below, within := strings.CutPrefix(schemeAndHost.ReplaceAllString(f.path, ""), path.Clean(schemeAndHost.ReplaceAllString(top, "/")))
			if !within {
				return false, fmt.Errorf("the cluster lists %s as a part of %s: name the table as the cluster does", f.path, root)
			}
			below = strings.TrimPrefix(below, "/")
			if below == "" {
				known[root] = f
				return true, add(root, "")
			}
			location := strings.TrimSuffix(root, "/") + "/" + below
			known[location] = f
			if err := add(location, below); err != nil {
				return false, err
			}
		}
		for _, log := range source.TableLogs { // which Spark hides
			if _, there, _ := e.below(ctx, strings.TrimSuffix(top, "/")+"/"+log); there {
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
	if f, ok := errors.AsType[failure](err); ok {
		return nil, fmt.Errorf("the cluster cannot read %s: %s", spec.Location, t.asGiven(f.text))
	} else if err != nil {
		return nil, err
	}
	t.ScanWith(spec.Location, query)
	return &t.Table, nil
}

func (t *fileTable) read(ctx context.Context, noRows string) (string, error) {
	parquet, err := t.isParquet(ctx)
	if err != nil {
		return "", err
	} else if parquet {
		return t.readParquet(ctx)
	}
	format, heads, err := t.survey(ctx)
	switch {
	case err != nil:
		return "", err
	case format == source.CSV:
		return t.readCSV(ctx, heads)
	case format == source.JSONLines:
		return t.readJSON(ctx)
	}
	t.Sparse = true
	return noRows, nil
}

// asGiven names files as the user knows them.
func (t *fileTable) asGiven(text string) string {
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

// partitions returns the columns that folders name, and a clause that joins their values, as p0 and
// so on, to rows that have a column file.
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

// partitionValue fails the query, and loses no row, should the cluster spell a file in two ways.
func partitionValue(i int) string {
	return fmt.Sprintf("nullif(coalesce(p%d, raise_error('no partition is known for ' || file)), '')", i)
}

// addPartitions comes first for text, as it does in the embedded engine. It returns what each column holds.
func (t *fileTable) addPartitions() (cells []string, join string, err error) {
	names, join := t.partitions()
	for i, name := range names {
		cells = append(cells, partitionValue(i))
		err = errors.Join(err, t.Add(name, value.Type{Origin: value.Path}))
	}
	return cells, join, err
}

// selectList gives each expression the id of its column. One that is missing or empty is null.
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
