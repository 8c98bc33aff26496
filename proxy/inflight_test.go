package proxy

import (
	"fmt"
	"net/http"
	"testing"
	"testing/synctest"
	"time"
)

func TestARequestIsInFlightWhileItMayMakeAPair(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, inMemory, func(f *fixture) { f.options.TestTimeout = time.Second })
		w := f.options.Recorder.Watch(time.Now(), time.Now().Add(time.Hour))
		expect := func(when, want string) {
			t.Helper()
			synctest.Wait()
			equal(t, "in flight and ended, "+when, fmt.Sprint(w.Pairs()), want)
		}
		f.test.takes(time.Hour)
		f.ask("GET /a", "")
		expect("while the test leg hangs", "1 0")
		f.pair()
		expect("once it has timed out", "0 1")

		ended := make(chan struct{})
		defer close(ended)
		f.prod.does(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "text/event-stream")
			w.(http.Flusher).Flush()
			<-ended
		})
		stream := f.dial()
		stream.start("GET /events")
		stream.head("GET")
		expect("during a stream", "0 1")
	})
}
