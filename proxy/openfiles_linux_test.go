package proxy

import (
	"os"
	"regexp"
	"strconv"
	"testing"

	"github.com/darkfork/darkfork/proxy/internal/openfiles"
)

// It is not parallel, since the table is the whole process's.
func TestTheTableOfFilesHasRoomForEveryLegFromTheStart(t *testing.T) {
	room := func() int {
		status, err := os.ReadFile("/proc/self/status")
		size := regexp.MustCompile(`FDSize:\s*(\d+)`).FindSubmatch(status)
		if size == nil {
			t.Skip("the system does not tell the table's size", err)
		}
		n, _ := strconv.Atoi(string(size[1]))
		return n
	}
	legs := room() / 2
	if 4*legs > min(openfiles.Limit(), maxReservedFiles) {
		t.Skip("the table has no room to grow")
	}
	newFixture(t, func(f *fixture) { f.options.MaxLegs = legs })
	equal(t, "it has doubled", room() >= 4*legs, true)
}
