package lake_test

import (
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/darkfork/darkfork/capture/lake"
)

func TestOnlyASidecarsEmptyObjectIsDamage(t *testing.T) {
	startS3(t, map[string]string{
		"l/2026/12/25/10/a.ndjson": "", "l/2026/01JFZ3A0000000000000000000.ndjson": "", "l/2026/12/25/10/b.ndjson": pairLine("b"),
		"l/2026/12/25/10/": "", "l/2026/12/25/10/done": "", "l/notes.ndjson": "",
	})
	l, err := lake.Open("s3://b/l")
	if err != nil {
		t.Fatal(err)
	}
	var mu sync.Mutex
	var got []string
	err = l.Read(t.Context(), func(b lake.Batch) {
		mu.Lock()
		defer mu.Unlock()
		for _, d := range b.Damage {
			got = append(got, strings.TrimPrefix(d.File, "s3://b/l/"))
		}
		for _, r := range b.Records {
			got = append(got, r.ID)
		}
	})
	slices.Sort(got)
	if want := []string{"2026/01JFZ3A0000000000000000000.ndjson", "2026/12/25/10/a.ndjson", "b"}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v", got, err)
	}
}
