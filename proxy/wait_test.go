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
	r := newRig(t, func(r *rig) { r.options.MaxLegs, r.options.MaxHeld = 1, 1 })
	r.test.hangs()
	pairs := make(chan *capture.Pair)
	for range 3 {
		go func() {
			req := must(http.NewRequest(http.MethodPost, "/a", strings.NewReader("body")))
			req.Header.Set("X-Darkfork-Client", "c7")
			pairs <- must(r.proxy.Fork(req))
		}()
	}
	equal(t, "the first test leg", r.test.got(t).body, "body")

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := r.proxy.Fork(httptest.NewRequestWithContext(ctx, "GET", "/a", nil))
	equal(t, "a caller that stops waiting", err, context.Canceled)

	close(r.test.release)
	for range 3 {
		p := take(t, pairs, "a pair")
		equal(t, "the pair", p.Client+" "+string(p.Request.Body)+" "+string(p.Prod.Body)+" "+string(p.Test.Body), "c7 body prod late")
	}
	equal(t, "recording is left to the caller", r.options.Recorder.Tally().Seen, 0)
}

func TestForkSeesHowProductionFailed(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.prod.writes("HTTP/1.1 200 OK\r\nContent-Length: 8\r\n\r\nhalf")
	inHandler := context.WithValue(t.Context(), http.ServerContextKey, &http.Server{})
	p := must(r.proxy.Fork(httptest.NewRequestWithContext(inHandler, "GET", "/a", nil)))
	equal(t, "a cut answer", string(p.Prod.Failure)+" "+string(p.Test.Body), "broken test")

	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, inMemory)
		r.prod.hangs()
		ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
		defer cancel()
		equal(t, "no answer in time", must(r.proxy.Fork(httptest.NewRequestWithContext(ctx, "GET", "/a", nil))).Prod.Failure, capture.Timeout)
	})
}

func TestForkKeepsWritesFromAReadsOnlyTestPath(t *testing.T) {
	t.Parallel()
	r := newRig(t, func(r *rig) { r.options.ForkWrites = false })
	_, err := r.proxy.Fork(httptest.NewRequest(http.MethodPost, "/a", nil))
	equal(t, "ErrNotForked", errors.Is(err, ErrNotForked), true)
	equal(t, "requests sent", len(r.prod.arrivals)+len(r.test.arrivals), 0)
}
