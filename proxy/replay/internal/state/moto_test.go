//go:build moto

package state

import (
	"strings"
	"testing"

	"github.com/darkfork/darkfork/internal/s3test"
)

// moto 5.1 ignores If-Match on a write, so it cannot show that an old owner is shut out.
func TestMotoKeepsASecondProcessOut(t *testing.T) {
	folder := "s3://" + s3test.MotoBucket(t) + "/state"
	must(t, Pin(t.Context(), folder, "week", Plan{}))
	testOneOfTwoNewOwnersWins(t, folder)
	if _, err := openLeased(t, folder); err == nil || !strings.Contains(err.Error(), "another darkfork process is replaying") {
		t.Errorf("got %v", err)
	}
}
