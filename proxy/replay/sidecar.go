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
	"github.com/darkfork/darkfork/internal/body/rpc"
	"github.com/darkfork/darkfork/internal/payload"
	"github.com/darkfork/darkfork/proxy/internal/replayapi"
)

// manifestTimeout is a little longer than the sidecar's own timeout for storing a
// manifest.
const manifestTimeout = 35 * time.Second

// A sidecarFork sends requests to a running proxy, which forks and records them. The
// replay sees only production's answer.
type sidecarFork struct {
	*Options
	url       *url.URL
	transport *http.Transport
	// singleUse makes a connection for each request. A Transport resends a request with no
	// body, even some writes, but only if a connection that it reused breaks.
	singleUse *http.Transport
	grpc      *http.Transport // speaks only HTTP/2
}

func (r *replay) openSidecarFork() error {
	u, err := url.Parse(r.Via)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || u.User != nil || strings.Trim(u.RequestURI(), "/") != "" {
		return errors.New("via: give the URL of the sidecar's traffic port, with no path, as in http://127.0.0.1:8080")
	}
	s := &sidecarFork{Options: &r.Options, url: u, transport: &http.Transport{
		DialContext: (&net.Dialer{Timeout: 10 * time.Second}).DialContext, TLSHandshakeTimeout: 10 * time.Second,
		DisableCompression: true, MaxIdleConnsPerHost: r.Concurrency + 1, IdleConnTimeout: 30 * time.Second,
	}}
	s.singleUse = s.transport.Clone()
	s.singleUse.DisableKeepAlives = true
	s.grpc = s.transport.Clone()
	s.grpc.Protocols = new(http.Protocols)
	s.grpc.Protocols.SetHTTP2(true)
	s.grpc.Protocols.SetUnencryptedHTTP2(true)
	r.fork = s
	// Check the token now. With a wrong one, the sidecar would treat each request as
	// live traffic.
	if err := s.sendManifest(r.runCtx, "", nil); err != nil {
		return fmt.Errorf("via: %w", err)
	}
	return nil
}

func (s *sidecarFork) roundTrip(r *http.Request, read bool) (*http.Response, error) {
	r.URL.Scheme, r.URL.Host = s.url.Scheme, s.url.Host
	r.Header.Set(replayapi.TokenHeader, s.Proxy.AdminToken)
	if _, set := r.Header["User-Agent"]; !set {
		r.Header["User-Agent"] = []string{""} // or the transport would add its own
	}
	if rpc.ParseCall(r.Method, r.URL.Opaque, r.Header).Protocol == rpc.GRPC {
		return s.grpc.RoundTrip(r)
	}
	if !read && r.Body == nil {
		return s.singleUse.RoundTrip(r)
	}
	return s.transport.RoundTrip(r)
}

func (s *sidecarFork) send(r *http.Request, read bool) (*capture.Pair, bool, error) {
	if !httpguts.ValidHeaderFieldValue(r.Header.Get(replayapi.ClientHeader)) {
		return nil, false, unsentError("the client's id cannot be passed in a header")
	}
	res, err := s.roundTrip(r, read)
	if err != nil {
		// If the request timed out, the sidecar has already recorded the pair as
		// canceled.
		failure := failureOf(r.Context(), err)
		return &capture.Pair{Prod: capture.Leg{Failure: failure}}, failure == capture.Timeout, nil
	}
	defer res.Body.Close()
	prod := capture.Leg{Status: res.StatusCode, Header: res.Header}
	prod.Body, err = io.ReadAll(io.LimitReader(res.Body, int64(s.Recording.MaxBody)+1))
	switch {
	case err != nil:
		prod.Failure = failureOf(r.Context(), err)
	case len(prod.Body) > s.Recording.MaxBody:
		// Read the rest, or the sidecar would record canceled instead of too_large.
		_, _ = io.Copy(io.Discard, res.Body)
		prod.Failure = capture.TooLarge
	}
	prod.Trailer = res.Trailer
	pair := &capture.Pair{Prod: prod}
	stored := res.Header.Get(replayapi.PairHeader) != ""
	if !stored && prodFault(pair, true) == "" && !replayapi.ParseRequestInfo(r.Header.Get(replayapi.ReplayHeader)).ProdOnly {
		return nil, false, errNotForkedBySidecar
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

// writeManifest retries for up to GiveUpAfter, in case the sidecar is restarting. A
// manifest that arrives twice does no harm.
func (s *sidecarFork) writeManifest(ctx context.Context, m capture.Manifest) error {
	manifest, _ := json.Marshal(m) // cannot fail: it has only strings and numbers
	_, err := backoff.Retry(ctx, func() (struct{}, error) { return struct{}{}, s.sendManifest(ctx, s.Run, manifest) },
		backoff.WithBackOff(newBackOff()), backoff.WithMaxElapsedTime(s.GiveUpAfter))
	if err != nil {
		return backoff.AsRetryError(err).LastErr
	}
	return nil
}

// sendManifest sends a manifest to the sidecar. An empty one only checks the admin
// token.
func (s *sidecarFork) sendManifest(ctx context.Context, run string, manifest []byte) error {
	ctx, cancel := context.WithTimeout(ctx, manifestTimeout)
	defer cancel()
	r, err := http.NewRequestWithContext(ctx, http.MethodOptions, "/", bytes.NewReader(manifest))
	if err != nil {
		return err
	}
	r.Header = http.Header{replayapi.ManifestHeader: {"1"}, replayapi.RunHeader: {run}}
	res, err := s.roundTrip(r, true)
	if err != nil {
		return fmt.Errorf("cannot reach the sidecar (%w): start it, or correct the URL", err)
	}
	defer res.Body.Close()
	switch fromSidecar := res.Header.Get(replayapi.ManifestHeader) != ""; {
	case fromSidecar && res.StatusCode == http.StatusNoContent:
		return nil
	case fromSidecar:
		reason, _ := io.ReadAll(io.LimitReader(res.Body, 1<<10))
		return fmt.Errorf("the sidecar says: %s", payload.Truncate(strings.TrimSpace(string(reason)), 200))
	}
	return errors.New("the admin token was not taken: give the sidecar and replay the same DARKFORK_ADMIN_TOKEN, and name the sidecar's traffic port")
}

// submit and flush do nothing, since the sidecar stores its own pairs. If it loses one,
// the manifests show it as missing.
func (*sidecarFork) submit(context.Context, *capture.Pair) error { return nil }
func (*sidecarFork) flush(context.Context) error                 { return nil }

func (s *sidecarFork) close(context.Context) error {
	s.transport.CloseIdleConnections()
	s.grpc.CloseIdleConnections()
	return nil
}
