package lake_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/darkfork/darkfork/capture/lake"
)

// inFolderAndS3 runs test on a folder and on a bucket that hold the same files. The test makes
// a location by appending a name to base.
func inFolderAndS3(t *testing.T, files map[string]string, test func(t *testing.T, base string)) {
	t.Run("folder", func(t *testing.T) {
		chdirToFiles(t, files)
		test(t, "./")
	})
	t.Run("s3", func(t *testing.T) {
		startS3(t, files)
		test(t, "s3://b/")
	})
}

func expectSince(t *testing.T, location string, since time.Time, want ...string) {
	t.Helper()
	l, err := lake.Open(location)
	must(t, err)
	got, err := read(l.Since(since))
	if diff := cmp.Diff(slices.Sorted(slices.Values(want)), got); err != nil || diff != "" {
		t.Error(location, err, diff)
	}
}

// since is 10:30 in UTC, so that 09 is the first hour to keep.
var since = time.Date(2026, 12, 25, 19, 30, 0, 0, time.FixedZone("east", 9*3600))

func TestSinceSkipsOldHoursAndNothingElse(t *testing.T) {
	old := []string{
		"l/2026/12/25/08/a", "l/2026/12/25/08/deep/a", "l/2026/12/24/23/a", "l/2026/11/30/10/a", "l/2025/12/25/10/a",
		"l/a/2026/12/25/08/a", "l/b/c/2026/12/25/08/a", "l/2027/copy/2026/12/25/08/a", "l/2024/02/29/00/a",
	}
	kept := []string{
		"l/2026/12/25/09/a", "l/2026/12/25/10/a", "l/2026/12/26/00/a", "l/2027/01/01/00/a", "l/a/2026/12/25/09/a", "l/b/c/2026/12/25/09/a",
		// not in an hour folder
		"l/a.ndjson", "l/2025/a", "l/2025/12/a", "l/2025/12/25/a", "l/2025/12/25/11", "l/2025-copy/a",
		// only partly like an hour
		"l/2025/13/01/00/a", "l/2025/02/29/00/a", "l/2025/12/25/24/a", "l/2025/12/25/1/a", "l/2025/12/25/10x/a", "l/2025/1/2/3/a",
		"l/1234/01/02/03/a", "l/v2025/12/25/10/a", "l/12025/12/25/10/a", "l/2025/x/12/25/10/a",
	}
	inFolderAndS3(t, onePairEach(slices.Concat(old, kept, []string{"l/2026/12/25/10/_a", "l/2027/.b/a"})...), func(t *testing.T, base string) {
		expectSince(t, base+"l", time.Time{}, slices.Concat(old, kept)...)
		expectSince(t, base, since, kept...)
		for _, root := range []string{"l", "l/", "l/2026", "l/2026/12/", "l/2026/12/25", "l/2026/11", "l/b"} {
			expectSince(t, base+root, since, slices.DeleteFunc(slices.Clone(kept), func(name string) bool {
				return !strings.HasPrefix(name, strings.TrimSuffix(root, "/")+"/")
			})...)
		}
		// A location that the user names is read, however old it is.
		expectSince(t, base+"l/2026/12/25/08", since, old[:2]...)
		expectSince(t, base+old[0], since, old[0])
	})
}

func TestSinceKnowsAYearThatFollowsThePrefix(t *testing.T) {
	startS3(t, onePairEach("p2025/12/25/10/a", "p2026/12/25/08/a", "p2026/12/25/09/a", "p2027/01/01/00/a", "p2026/notes", "p2027/notes"))
	expectSince(t, "s3://b/p", since, "p2026/12/25/09/a", "p2027/01/01/00/a")
}

func TestSinceListsNoOldHourAndEachOldDayOnce(t *testing.T) {
	files := map[string]string{}
	for hour := -3 * 24; hour < 3*24; hour++ {
		name := since.UTC().Add(time.Duration(hour) * time.Hour).Format("l/2006/01/02/15/a")
		files[name] = pairLine(name)
	}
	s3 := startS3(t, files)
	kept := slices.Sorted(maps.Keys(files))[3*24-1:]
	expectSince(t, "s3://b/l/", since, kept...)

	want := []string{"l/", "l/2026/", "l/2026/12/"}
	for day := 22; day <= 28; day++ {
		want = append(want, fmt.Sprintf("l/2026/12/%d/", day))
	}
	for hour := 9; hour < 24; hour++ { // the one day that is only partly wanted
		want = append(want, fmt.Sprintf("l/2026/12/25/%02d/", hour))
	}
	var listed []string
	for _, c := range s3.Calls("LIST") {
		listed = append(listed, c.Key)
	}
	slices.Sort(want)
	slices.Sort(listed)
	if diff := cmp.Diff(want, listed); diff != "" || len(s3.Calls("GET")) != len(kept) {
		t.Errorf("%d reads for %d objects, and listings: %s", len(s3.Calls("GET")), len(kept), diff)
	}
}

func TestSameRecordCountsWhereverTheLakeIs(t *testing.T) {
	files := map[string]string{"l/a/a": pairLineFor("1", "later"), "l/a.b": gzipped(pairLineFor("1", "first")), "l/b": pairLineFor("1", "later")}
	inFolderAndS3(t, files, func(t *testing.T, base string) {
		l, err := lake.Open(base + "l")
		must(t, err)
		for _, l := range []*lake.Lake{l, l.Since(since)} {
			var mu sync.Mutex
			var clients []string
			must(t, l.Read(t.Context(), func(b lake.Batch) {
				mu.Lock()
				defer mu.Unlock()
				for _, r := range b.Records {
					clients = append(clients, r.Client)
				}
			}))
			if !slices.Equal(clients, []string{"first"}) {
				t.Errorf("kept %v", clients)
			}
		}
	})
}
