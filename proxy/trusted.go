package proxy

import (
	"context"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/internal/hop"
	"github.com/darkfork/darkfork/proxy/internal/replayapi"
	"github.com/darkfork/darkfork/proxy/internal/route"
)

const (
	maxManifest     = 4 << 20
	manifestTimeout = 30 * time.Second
)

func (p *Proxy) hasToken(r *http.Request) bool {
	return p.adminToken != "" && subtle.ConstantTimeCompare([]byte(r.Header.Get(replayapi.TokenHeader)), []byte(p.adminToken)) == 1
}

// trust returns the pair that a trusted request's headers name, and lets them overrule d. A
// replayed request names its client even by naming none, since its manifests must agree with its
// pairs. prodOnly says that the request itself asks for production alone.
func trust(h http.Header, d *route.Decision) (pair capture.Pair, prodOnly bool) {
	pair = capture.Pair{ID: h.Get(replayapi.PairHeader), Client: h.Get(replayapi.ClientHeader), Run: h.Get(replayapi.RunHeader)}
	if text := h.Get(replayapi.ReplayHeader); text != "" {
		info := replayapi.ParseRequestInfo(text)
		pair.Source, pair.Template, pair.Secrets = capture.Replay, info.Template, info.Secrets
		d.KeepClient, d.IgnoreShare = true, true
		prodOnly = info.ProdOnly
	}
	if prodOnly {
		d.ProdOnly, d.Fork = true, false
	}
	return pair, prodOnly
}

// A replayWriter tells a replay whether its request has a pair, by naming that in the answer.
type replayWriter struct {
	http.ResponseWriter
	pair string // empty if the request is not forked
}

func (w replayWriter) WriteHeader(status int) {
	h := w.Header()
	delete(h, replayapi.PairHeader)
	if w.pair != "" && status >= http.StatusOK && !hop.IsEventStream(h) {
		h.Set(replayapi.PairHeader, w.pair)
	}
	w.ResponseWriter.WriteHeader(status)
}

// Unwrap lets http.ResponseController flush.
func (w replayWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func isManifest(r *http.Request) bool { return r.Header.Get(replayapi.ManifestHeader) != "" }

// storeManifest takes a manifest from a replay that goes through this sidecar, so
// that it ends up beside the pairs, and under the same key.
func (p *Proxy) storeManifest(w http.ResponseWriter, r *http.Request) {
	w.Header().Set(replayapi.ManifestHeader, "1")
	var m capture.Manifest
	err := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxManifest)).Decode(&m)
	switch {
	case errors.Is(err, io.EOF) && r.Header.Get(replayapi.RunHeader) == "": // it only tries the token
	case err != nil:
		http.Error(w, "the body is not a manifest", http.StatusBadRequest)
		return
	default:
		ctx, cancel := context.WithTimeout(r.Context(), manifestTimeout)
		defer cancel()
		if err := p.recorder.WriteManifest(ctx, r.Header.Get(replayapi.RunHeader), m); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
	}
	w.WriteHeader(http.StatusNoContent)
}
