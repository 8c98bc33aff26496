package lakeread

import (
	"path/filepath"
	"strings"
	"time"

	"github.com/oklog/ulid/v2"
)

// EmptyFile is the Problem of a file that a sidecar made and could write nothing to, not even a tally.
// It stands for an unknown number of records.
const EmptyFile = "empty: its sidecar could store nothing, as on a full disk"

// StartOf returns when a sidecar started a file, to the hour. ok is false if the name is not one that a
// sidecar gives: it is in no hour folder, and is no id.
func StartOf(name string) (start time.Time, ok bool) {
	name, isRecords := strings.CutSuffix(filepath.ToSlash(name), ".ndjson")
	if !isRecords {
		return time.Time{}, false
	}
	base := strings.LastIndexByte(name, '/') + 1
	if hour, err := time.Parse(hourLayout, dateOf(name[:base])); err == nil {
		return hour, true
	}
	id, err := ulid.ParseStrict(name[base:])
	return id.Timestamp().UTC().Truncate(time.Hour), err == nil
}

func isSidecarFile(name string) bool {
	_, ok := StartOf(name)
	return ok
}
