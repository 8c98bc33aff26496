package lakeread

import (
	"regexp"
	"strings"
	"time"
)

// hourLayout names an hour folder, in UTC, for when its files began to arrive.
const hourLayout = "2006/01/02/15/"

// A horizon is the name of the first hour folder that can matter, or "" if all do.
type horizon string

// horizonOf reaches back an hour: a file goes on taking records after its hour
// has ended, and the tally before since says where the counts stood. No later
// folder can be ruled out, as a spool may deliver at any time.
func horizonOf(since time.Time) horizon {
	if since.IsZero() {
		return ""
	}
	return horizon(since.Add(-time.Hour).UTC().Format(hourLayout))
}

// dateSoFar matches the end of the path of a year, month, day or hour folder.
var dateSoFar = regexp.MustCompile(`(?:^|/)(20\d\d/(?:\d\d/){0,3})$`)

// dateOf returns as much of hourLayout as folder, which ends with /, ends with.
func dateOf(folder string) string {
	if m := dateSoFar.FindStringSubmatch(folder[max(0, len(folder)-len(hourLayout)-1):]); m != nil {
		return m[1]
	}
	return ""
}

func isHour(date string) bool {
	_, err := time.Parse(hourLayout, date)
	return err == nil
}

// skips reports whether an entry below a lake's root is no part of what is read.
// Its path has slashes, starts above the root, and ends with one for a folder.
//
// Only a whole hour that the calendar has is ever skipped for its age. An old
// year or day may hold anything else beside its hours.
func (h horizon) skips(path string) bool {
	name := strings.TrimSuffix(path, "/")
	name = name[strings.LastIndexByte(name, '/')+1:]
	if strings.HasPrefix(name, ".") || strings.HasPrefix(name, "_") {
		return true
	}
	if h == "" {
		return false
	}
	date := dateOf(path)
	return date < string(h) && isHour(date)
}

// covers reports whether all the hours of folder, which ends with /, can matter.
func (h horizon) covers(folder string) bool { return dateOf(folder) >= string(h) }
