package tap

import (
	"context"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/darkfork/darkfork/capture"
)

func TestACallThatProductionGaveUpOn(t *testing.T) {
	for _, c := range []struct {
		why    string
		answer capture.Leg
		status int
		waits  time.Duration
	}{
		{"before its answer, it hangs as long", capture.Leg{Duration: 2 * time.Second}, http.StatusGatewayTimeout, 3 * time.Second},
		{"with a whole value, that is the answer", capture.Leg{Status: http.StatusOK, Body: []byte("[1]")}, http.StatusOK, 0},
		{"halfway, the rest is unknown", capture.Leg{Status: http.StatusOK, Body: []byte("[1,")}, http.StatusNotImplemented, 0},
	} {
		withRig(t, func(r *rig) {
			c.answer.Failure = capture.Canceled
			r.Player.keep(r.pair, r.Server.Policy.Decide(newRequest("GET /p")))(&capture.Call{Response: c.answer})
			w, start := httptest.NewRecorder(), time.Now()
			r.ServePlayback(w, newRequest("GET /p\nX-Darkfork-Pair: p-1\nX-Darkfork-Leg: test"))
			if w.Code != c.status || time.Since(start) != c.waits {
				t.Errorf("%s: got %d after %v", c.why, w.Code, time.Since(start))
			}
		})
	}
}

func TestACallerThatGivesUpIsBlamedOnlyIfProductionMakesNoSuchCall(t *testing.T) {
	withRig(t, func(r *rig) {
		time.AfterFunc(2*time.Second, func() { r.prod("POST /c", "yes") })
		for _, want := range []string{"late", "unmatched"} {
			ctx, cancel := context.WithTimeout(context.Background(), time.Second)
			w := httptest.NewRecorder()
			r.ServePlayback(w, newRequest("POST /c\nX-Darkfork-Pair: p-1\nX-Darkfork-Leg: test").WithContext(ctx))
			cancel()
			if got := w.Header().Get(reasonHeader); got != want {
				t.Errorf("got %q, want %q", got, want)
			}
		}
	})
}
