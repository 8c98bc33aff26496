package source

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/darkfork/darkfork/internal/files"
	"github.com/darkfork/darkfork/internal/files/bucket"
)

const (
	maxFiles = 1_000_000
	maxDepth = 32 // of folders. It also stops a symlink loop
)

// A File is one of a table's files.
type File struct {
	Location string
	// Partitions are the columns given by the names of its folders, as in day=2026-12-25. Only folders below the
	// table's location count.
	Partitions []Partition
}

// A Partition is a column with one value for a whole file. An empty value is null.
type Partition struct{ Name, Value string }

var clusterScheme = regexp.MustCompile(`^(?:s3a|hdfs|viewfs|gs|abfss?|wasbs?|dbfs|file):/`)

// OnCluster reports whether location is on one of Hadoop's file systems.
func OnCluster(location string) bool { return clusterScheme.MatchString(location) }

// List returns the files at a location: a file, a folder or a glob, local or in S3. In a folder, it skips names
// that start with . or _.
func List(ctx context.Context, location string) ([]File, error) {
	if OnCluster(location) {
		return nil, fmt.Errorf("only a cluster reads %s: give --engine, or write s3://bucket/key or a path on this machine", location)
	}
	if err := files.Check(location); err != nil {
		return nil, err
	}
	if files.InS3(location) {
		return listBy(ctx, location, listS3)
	}
	return listBy(ctx, location, listLocal)
}

// A Walk calls add with the location of each file under root, and its path relative to root. If root is a file, it
// calls add once, with an empty relative path.
type Walk func(root string, add func(location, rel string) error) (found bool, err error)

// ListWith is like List, but finds the files with walk. It is for file systems that only a cluster can reach.
func ListWith(ctx context.Context, location string, walk Walk) ([]File, error) {
	return listBy(ctx, location, func(_ context.Context, l *listing) (bool, error) { return walk(l.root, l.add) })
}

func listBy(ctx context.Context, location string, list func(context.Context, *listing) (bool, error)) ([]File, error) {
	l := listing{root: location}
	found, err := list(ctx, &l)
	if root, pattern := SplitGlob(location); !found && err == nil && pattern != "" { // a path that exists is never read as a glob
		if !doublestar.ValidatePattern(pattern) {
			return nil, fmt.Errorf("%s is no file or folder, and is malformed as a glob", location)
		}
		l = listing{root: root, pattern: pattern}
		_, err = list(ctx, &l)
		found = len(l.files) > 0
	}
	if !found && err == nil {
		err = fmt.Errorf("%s %w", location, ErrMissing)
	}
	return l.files, err
}

// Contains reports whether file is part of the table at a location, or would be once it is written.
func Contains(table, file string) bool {
	normalize := func(location string) string {
		if absolute, err := filepath.Abs(location); err == nil && !strings.Contains(location, ":/") {
			location = filepath.ToSlash(absolute)
		}
		return strings.TrimSuffix(location, "/")
	}
	root, pattern := SplitGlob(table)
	for _, l := range []listing{{root: table}, {root: root, pattern: pattern}} {
		rel, within := strings.CutPrefix(normalize(file), normalize(l.root)+"/")
		if hidden, _ := Hidden(rel); within && !hidden && l.matches(rel) {
			return true
		}
	}
	return normalize(table) == normalize(file) || files.Same(table, file)
}

// SplitGlob splits location before its first path segment that has a wildcard. If there is none, pattern is empty.
func SplitGlob(location string) (root, pattern string) {
	wild := strings.IndexAny(location, "*?[{")
	if wild < 0 {
		return location, ""
	}
	cut := strings.LastIndex(filepath.ToSlash(location[:wild]), "/") + 1
	if cut == 0 {
		return ".", location
	}
	return location[:cut], strings.TrimSuffix(location[cut:], "/")
}

// A listing collects the files below root that match pattern, or lie in a folder that does.
type listing struct {
	root, pattern string
	files         []File
}

func (l *listing) matches(rel string) bool {
	return l.pattern == "" || doublestar.MatchUnvalidated(l.pattern, rel) || doublestar.MatchUnvalidated(l.pattern+"/**", rel)
}

// TableLogs are the folders in which Delta and Hudi keep their transaction logs.
var TableLogs = []string{"_delta_log", ".hoodie"}

// Hidden reports whether a path, relative to a table's folder, is to be skipped. A transaction log is an error,
// because only the log knows which of the files are still current.
func Hidden(rel string) (bool, error) {
	for name := range strings.SplitSeq(rel, "/") {
		switch {
		case slices.Contains(TableLogs, name) || strings.HasSuffix(name, ".metadata.json"):
			return true, fmt.Errorf("%s marks a Delta, Hudi or Iceberg table, whose folder also holds deleted rows: export it as Parquet", name)
		case strings.HasPrefix(name, "."), strings.HasPrefix(name, "_") && !strings.Contains(name, "="), strings.HasSuffix(name, "_$folder$"),
			strings.HasSuffix(name, "._COPYING_"):
			return true, nil
		}
	}
	return false, nil
}

func (l *listing) add(location, rel string) error {
	top, _, _ := strings.Cut(rel, "/")
	if _, err := Hidden(top); err == nil && !l.matches(rel) { // a transaction log is an error even if the glob does not match it
		return nil
	}
	if hidden, err := Hidden(rel); err != nil {
		return fmt.Errorf("%s: %w", l.root, err)
	} else if hidden {
		return nil
	}
	if len(l.files) == maxFiles {
		return fmt.Errorf("%s has more than a million files: name a part of it", l.root)
	}
	l.files = append(l.files, File{location, Partitions(rel)})
	return nil
}

// Partitions parses the name=value folders in a path relative to a table's location.
func Partitions(rel string) (partitions []Partition) {
	unescape := func(text string) string {
		if plain, err := url.PathUnescape(text); err == nil {
			return plain
		}
		return text
	}
	for folder := range strings.SplitSeq(path.Dir(rel), "/") {
		if name, text, ok := strings.Cut(folder, "="); ok && name != "" {
			if text == "__HIVE_DEFAULT_PARTITION__" {
				text = ""
			}
			partitions = append(partitions, Partition{unescape(name), unescape(text)})
		}
	}
	return partitions
}

func listLocal(ctx context.Context, l *listing) (found bool, err error) {
	switch info, err := os.Stat(l.root); {
	case errors.Is(err, fs.ErrNotExist):
		return false, nil
	case err != nil:
		return false, err
	case !info.IsDir():
		l.files = []File{{Location: l.root}}
		return true, nil
	}
	return true, l.walk(ctx, "")
}

// walk follows symlinks, because the rows of a skipped file would be reported as missing.
func (l *listing) walk(ctx context.Context, folder string) error {
	if strings.Count(folder, "/") > maxDepth {
		return fmt.Errorf("%s has folders more than %d deep: look for a link that leads in a circle", l.root, maxDepth)
	}
	entries, err := os.ReadDir(filepath.Join(l.root, folder))
	for i := 0; i < len(entries) && err == nil; i++ {
		rel := path.Join(folder, entries[i].Name())
		location := filepath.Join(l.root, rel)
		hidden, _ := Hidden(rel)
		if info, statErr := os.Stat(location); hidden || statErr != nil || !info.IsDir() {
			err = l.add(location, rel)
		} else if l.mayMatchIn(rel) {
			err = l.walk(ctx, rel)
		}
	}
	return errors.Join(err, ctx.Err())
}

// mayMatchIn reports whether the pattern can match anything in folder, so that walk can skip the others.
func (l *listing) mayMatchIn(folder string) bool {
	parts, depth := strings.Split(l.pattern, "/"), strings.Count(folder, "/")+1
	return l.matches(folder) || strings.ContainsAny(l.pattern, "{") || strings.Contains(l.pattern, "**") ||
		depth < len(parts) && doublestar.MatchUnvalidated(strings.Join(parts[:depth], "/"), folder)
}

func listS3(ctx context.Context, l *listing) (found bool, err error) {
	b, key, err := bucket.Open(ctx, l.root)
	if err != nil {
		return false, err
	}
	var object *File
	if key != "" && !strings.HasSuffix(key, "/") {
		page, err := b.List(ctx, bucket.Query{Prefix: key, Folders: true})
		if err != nil {
			return false, err
		}
		if len(page.Entries) > 0 && page.Entries[0].Key == key {
			object = &File{Location: l.root}
		}
		key += "/"
	}
	for query := (&bucket.Query{Prefix: key}); query != nil; {
		page, err := b.List(ctx, *query)
		if err != nil {
			return false, err
		}
		for _, e := range page.Entries {
			found = true
			if !strings.HasSuffix(e.Key, "/") {
				if err := l.add(b.Location(e.Key), strings.TrimPrefix(e.Key, key)); err != nil {
					return false, err
				}
			}
		}
		query = page.Next
	}
	if object != nil && !found { // if a folder has the same name, the object is only that folder's marker
		l.files, found = []File{*object}, true
	}
	return found, nil
}

// A PartitionColumn has a value for each of a table's files.
type PartitionColumn struct {
	Name   string
	Values []string
}

// PartitionsOf returns the columns that any of the files' folders name.
func PartitionsOf(list []File) (columns []PartitionColumn) {
	for i, file := range list {
		for _, p := range file.Partitions {
			at := slices.IndexFunc(columns, func(c PartitionColumn) bool { return FoldName(c.Name) == FoldName(p.Name) })
			if at < 0 {
				at = len(columns)
				columns = append(columns, PartitionColumn{p.Name, make([]string, len(list))})
			}
			columns[at].Values[i] = p.Value
		}
	}
	return columns
}
