package lakeread

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/darkfork/darkfork/internal/s3test"
)

// sameAsRead reads on, and fails unless f has then seen what a read of the whole lake does.
func sameAsRead(t *testing.T, l *Lake, f *Follower, got *tally) {
	t.Helper()
	var want tally
	must(t, errors.Join(f.Read(t.Context(), got.visit), l.Read(t.Context(), want.visit)))
	if diff := cmp.Diff(want.with(nil), got.with(f.OpenDamage())); diff != "" || f.Deleted() {
		t.Fatal(diff, f.Deleted())
	}
}

func TestAFileThatIsCopiedInSlowlyAndRenamedIsReadOnce(t *testing.T) {
	var lines strings.Builder
	for i := range 1200 {
		lines.WriteString(pairLine(fmt.Sprint(i * i * 7919)))
	}
	first := gzipped(pairLine("first"))
	for name, text := range map[string]string{"plain": lines.String(), "gzip": first + gzipped(lines.String())} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			temporary, final := filepath.Join(dir, ".a.tmp"), filepath.Join(dir, "a")
			l, f := follow(t, dir)
			var got tally
			from := 0
			for _, to := range []int{1, 5, len(first), len(first) + 1, len(first) + 20, len(text) / 3, len(text) * 2 / 3, len(text) - 3, len(text)} {
				appendOld(t, temporary, text[from:to])
				sameAsRead(t, l, f, &got)
				from = to
			}
			must(t, errors.Join(os.Chtimes(temporary, time.Time{}, time.Now().Add(-time.Hour)), os.Rename(temporary, final)))
			sameAsRead(t, l, f, &got)

			longer := filepath.Join(t.TempDir(), "a")
			appendOld(t, longer, text+text)
			must(t, os.Rename(longer, final))
			sameAsRead(t, l, f, &got)
		})
	}
}

func TestAGzipFileIsDamageWhileItIsBeingWritten(t *testing.T) {
	file, whole := filepath.Join(t.TempDir(), "a"), gzipped(pairLine("a"))
	must(t, os.WriteFile(file, []byte(whole[:len(whole)-3]), 0o600))
	l, f := follow(t, file)
	sameAsRead(t, l, f, new(tally))
}

func TestARenamedFileWithDamageCountsAsDeleted(t *testing.T) {
	for _, damage := range []string{"a whole line\n", "a part of one"} {
		dir := t.TempDir()
		appendOld(t, filepath.Join(dir, "a"), pairLine("a")+damage)
		_, f := follow(t, dir)
		must(t, errors.Join(f.Read(t.Context(), func(Batch) {}), os.Rename(filepath.Join(dir, "a"), filepath.Join(dir, "b")), f.Read(t.Context(), func(Batch) {})))
		if !f.Deleted() {
			t.Errorf("%q keeps its old file's name", damage)
		}
	}
}

func TestAListingOfTheNewestHoursDoesNotHideAnOlderFileThatIsUnread(t *testing.T) {
	s3 := s3test.New(t, "lake")
	s3.Put("s3://lake/pairs/2020/01/01/00/a", pairLine("a"))
	s3.Inject(func(c s3test.Call) s3test.Fault {
		if c.Op == "GET" && c.Nth == 1 {
			return s3test.Refuse(http.StatusForbidden, "AccessDenied")
		}
		return nil
	})
	l, f := follow(t, "s3://lake/pairs")
	var got tally
	for range 2 {
		if f.Read(t.Context(), got.visit) == nil {
			t.Fatal("no error, and only these were read:", got.seen)
		}
		f.nextFullListing = time.Now().Add(time.Hour)
	}
	f.nextFullListing = time.Time{}
	sameAsRead(t, l, f, &got)
}
