package lakeread

import (
	"regexp"
	"strings"
	"time"
)

// hourLayout is the name of an hour folder: the hour, in UTC, in which its files were started.
const hourLayout = "2006/01/02/15/"

// A cutoff is the name of the oldest hour folder to read, or "" to read them all.
type cutoff string

// cutoffFor goes back an extra hour, because a file can receive records after its hour has
// ended, and the last tally before since gives the starting totals. There is no upper limit,
// as a spool may deliver its records at any later time.
func cutoffFor(since time.Time) cutoff {
	if since.IsZero() {
		return ""
	}
	return cutoff(since.Add(-time.Hour).UTC().Format(hourLayout))
}

// dateSuffix matches the end of the path of a year, month, day or hour folder.
var dateSuffix = regexp.MustCompile(`(?:^|/)(20\d\d/(?:\d\d/){0,3})$`)

// dateOf returns the date at the end of folder, from "2026/" to "2026/12/25/10/", or "" if
// there is none. folder must end with a slash.
func dateOf(folder string) string {
	if m := dateSuffix.FindStringSubmatch(folder[max(0, len(folder)-len(hourLayout)-1):]); m != nil {
		return m[1]
	}
	return ""
}

func isHour(date string) bool {
	_, err := time.Parse(hourLayout, date)
	return err == nil
}

// skips reports whether an entry below a lake's root is hidden or too old to read. path uses
// slashes, includes the root, and ends with a slash for a folder.
//
// Only a folder that names a valid hour is skipped for its age. An old year or day folder may
// hold other files besides its hours.
func (c cutoff) skips(path string) bool {
	name := strings.TrimSuffix(path, "/")
	name = name[strings.LastIndexByte(name, '/')+1:]
	if strings.HasPrefix(name, ".") || strings.HasPrefix(name, "_") {
		return true
	}
	if c == "" {
		return false
	}
	date := dateOf(path)
	return date < string(c) && isHour(date)
}

// covers reports whether every hour in folder, which ends with a slash, is at or after the
// cutoff.
func (c cutoff) covers(folder string) bool { return dateOf(folder) >= string(c) }
