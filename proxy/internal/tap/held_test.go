package tap

import (
	"context"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"
	"time"

	"github.com/darkfork/darkfork/capture"
)

func TestARecordSaysHowLongTheTapItselfKeptTheCallerWaiting(t *testing.T) {
	var got []capture.Hold
	withRig(t, func(r *rig) {
		r.test("GET /extra", "unmatched", wait)

		end := r.begin("GET /orders/121")
		alike, equal := r.start("GET /orders/9001"), r.begin("GET /p")
		same := r.start("GET /p")
		time.Sleep(time.Second) // which the dependency takes
		end(http.StatusOK, "a")
		equal(http.StatusOK, "b")
		r.expect(same, "b", time.Second)
		r.expect(alike, "a", time.Second+settle)

		ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
		defer cancel()
		r.ServePlayback(httptest.NewRecorder(), newRequest("GET /extra\nX-Darkfork-Pair: p-2\nX-Darkfork-Leg: test").WithContext(ctx))
		for _, record := range r.records() {
			got = append(got, record.Call.Held)
		}
	})
	if want := []capture.Hold{{For: wait}, {After: time.Second, For: settle}, {}, {For: 2 * time.Second}}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
