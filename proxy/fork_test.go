package proxy

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/darkfork/darkfork/capture"
)

func TestForkWaitsWhereServeHTTPWouldShed(t *testing.T) {
	t.Parallel()
	f := newFixture(t, func(f *fixture) { f.options.MaxLegs, f.options.MaxHeld = 1, 1 })
	f.test.hangs()
	pairs := make(chan *capture.Pair)
	for range 3 {
		go func() {
			req := must(http.NewRequest(http.MethodPost, "/a", strings.NewReader("body")))
			req.Header.Set("X-Darkfork-Client", "c7")
			pairs <- must(f.proxy.Fork(req))
		}()
	}
	equal(t, "the first test leg", f.test.got(t).body, "body")

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := f.proxy.Fork(httptest.NewRequestWithContext(ctx, "GET", "/a", nil))
	equal(t, "a caller that stops waiting", err, context.Canceled)

	close(f.test.release)
	for range 3 {
		p := take(t, pairs, "a pair")
		equal(t, "the pair", p.Client+" "+string(p.Request.Body)+" "+string(p.Prod.Body)+" "+string(p.Test.Body), "c7 body prod late")
	}
	equal(t, "recording is left to the caller", f.options.Recorder.Tally().Seen, 0)
}

func TestForkSeesHowProductionFailed(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.prod.writes("HTTP/1.1 200 OK\r\nContent-Length: 8\r\n\r\nhalf")
	inHandler := context.WithValue(t.Context(), http.ServerContextKey, &http.Server{})
	p := must(f.proxy.Fork(httptest.NewRequestWithContext(inHandler, "GET", "/a", nil)))
	equal(t, "a cut answer", string(p.Prod.Failure)+" "+string(p.Test.Body), "broken test")

	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, inMemory)
		f.prod.hangs()
		ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
		defer cancel()
		equal(t, "no answer in time", must(f.proxy.Fork(httptest.NewRequestWithContext(ctx, "GET", "/a", nil))).Prod.Failure, capture.Timeout)
	})
}

func TestForkKeepsWritesFromAReadsOnlyTestPath(t *testing.T) {
	t.Parallel()
	f := newFixture(t, func(f *fixture) { f.options.ForkWrites = false })
	_, err := f.proxy.Fork(httptest.NewRequest(http.MethodPost, "/a", nil))
	equal(t, "ErrNotForked", errors.Is(err, ErrNotForked), true)
	equal(t, "requests sent", len(f.prod.arrivals)+len(f.test.arrivals), 0)
}

func TestForkDoesNotWaitForTheEndOfAnEventStream(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.prod.does(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		w.(http.Flusher).Flush()
		<-r.Context().Done()
	})
	equal(t, "production's leg", must(f.proxy.Fork(httptest.NewRequest(http.MethodGet, "/a", nil))).Prod.Failure, capture.Broken)
}
