package replay

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v7"
	"golang.org/x/net/http/httpguts"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/internal/payload"
	"github.com/darkfork/darkfork/proxy/internal/via"
)

// manifestTimeout is a little more than the sidecar gives its sink.
const manifestTimeout = 35 * time.Second

// A sidecar is a running proxy, which shows a replay only production's answer.
type sidecar struct {
	*Options
	url       *url.URL
	transport *http.Transport
}

func (r *replay) connectToSidecar() error {
	u, err := url.Parse(r.Via)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || u.User != nil || strings.Trim(u.RequestURI(), "/") != "" {
		return errors.New("via: give the URL of the sidecar's traffic port, with no path, as in http://127.0.0.1:8080")
	}
	s := &sidecar{Options: &r.Options, url: u, transport: &http.Transport{
		DialContext: (&net.Dialer{Timeout: 10 * time.Second}).DialContext, TLSHandshakeTimeout: 10 * time.Second,
		DisableCompression: true, MaxIdleConnsPerHost: r.Concurrency + 1, IdleConnTimeout: 30 * time.Second,
	}}
	r.fork = s
	// With a wrong token, each request would pass as a live client's.
	if err := s.tell(r.running, "", nil); err != nil {
		return fmt.Errorf("via: %w", err)
	}
	return nil
}

func (s *sidecar) roundTrip(r *http.Request) (*http.Response, error) {
	r.URL.Scheme, r.URL.Host = s.url.Scheme, s.url.Host
	r.Header.Set(via.Token, s.Proxy.AdminToken)
	if _, set := r.Header["User-Agent"]; !set {
		r.Header["User-Agent"] = []string{""} // or the transport would add its own
	}
	return s.transport.RoundTrip(r)
}

func (s *sidecar) send(r *http.Request) (*capture.Pair, bool, error) {
	if !httpguts.ValidHeaderFieldValue(r.Header.Get(via.Client)) {
		return nil, false, unsent("the client's id cannot be passed in a header")
	}
	res, err := s.roundTrip(r)
	if err != nil {
		// A sidecar that was given up on has recorded the pair as canceled.
		failure := failureOf(r.Context(), err)
		return &capture.Pair{Prod: capture.Leg{Failure: failure}}, failure == capture.Timeout, nil
	}
	defer res.Body.Close()
	prod := capture.Leg{Status: res.StatusCode, Header: res.Header}
	switch prod.Body, err = io.ReadAll(io.LimitReader(res.Body, int64(s.Recording.MaxBody)+1)); {
	case err != nil:
		prod.Failure = failureOf(r.Context(), err)
	case len(prod.Body) > s.Recording.MaxBody:
		// Hanging up would turn the pair's too_large into canceled.
		_, _ = io.Copy(io.Discard, res.Body)
		prod.Failure = capture.TooLarge
	}
	pair, stored := &capture.Pair{Prod: prod}, res.Header.Get(via.Pair) != ""
	if !stored && prodFault(pair, true) == "" && !via.ParseNote(r.Header.Get(via.Replay)).ProdOnly {
		return nil, false, unsent("the sidecar did not fork it: see its reads_only and routes")
	}
	return pair, stored, nil
}

func failureOf(ctx context.Context, err error) capture.Failure {
	if op, ok := errors.AsType[*net.OpError](err); ok && op.Op == "dial" {
		return capture.Unreachable
	}
	if ctx.Err() != nil {
		return capture.Timeout
	}
	return capture.Broken
}

// writeManifest rides out a restart of the sidecar, since a repeat does no harm.
func (s *sidecar) writeManifest(ctx context.Context, m capture.Manifest) error {
	body, _ := json.Marshal(m) // strings and numbers
	_, err := backoff.Retry(ctx, func() (struct{}, error) { return struct{}{}, s.tell(ctx, s.Run, body) },
		backoff.WithBackOff(newPauses()), backoff.WithMaxElapsedTime(s.GiveUpAfter))
	if err != nil {
		return backoff.AsRetryError(err).LastErr
	}
	return nil
}

// tell sends a manifest or, with none, only the token.
func (s *sidecar) tell(ctx context.Context, run string, manifest []byte) error {
	ctx, cancel := context.WithTimeout(ctx, manifestTimeout)
	defer cancel()
	r, err := http.NewRequestWithContext(ctx, http.MethodOptions, "/", bytes.NewReader(manifest))
	if err != nil {
		return err
	}
	r.Header = http.Header{via.Manifest: {"1"}, via.Run: {run}}
	res, err := s.roundTrip(r)
	if err != nil {
		return fmt.Errorf("cannot reach the sidecar (%w): start it, or correct the URL", err)
	}
	defer res.Body.Close()
	switch own := res.Header.Get(via.Manifest) != ""; {
	case own && res.StatusCode == http.StatusNoContent:
		return nil
	case own:
		reason, _ := io.ReadAll(io.LimitReader(res.Body, 1<<10))
		return fmt.Errorf("the sidecar says: %s", payload.Truncate(strings.TrimSpace(string(reason)), 200))
	}
	return errors.New("the admin token was not taken: give the sidecar and replay the same DARKFORK_ADMIN_TOKEN, and name the sidecar's traffic port")
}

// The sidecar stores its own pairs. One that it loses is missed by the manifests.
func (*sidecar) submit(context.Context, *capture.Pair) error { return nil }
func (*sidecar) flush(context.Context) error                 { return nil }

func (s *sidecar) close(context.Context) error {
	s.transport.CloseIdleConnections()
	return nil
}
