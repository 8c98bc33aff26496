package proxy

import (
	"os"
	"regexp"
	"strconv"
	"testing"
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
	if 4*legs > min(maxOpenFiles(), maxReservedFiles) {
		t.Skip("the table has no room to grow")
	}
	newRig(t, func(r *rig) { r.options.MaxLegs = legs })
	equal(t, "it has doubled", room() >= 4*legs, true)
}
