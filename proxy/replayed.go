package proxy

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/proxy/internal/replayapi"
)

const (
	maxManifest     = 4 << 20
	manifestTimeout = 30 * time.Second
)

// trust lets a request name its own pair. A replayed one names its client even
// by naming none, since its manifests must agree with its pairs.
func (x *exchange) trust(h http.Header) {
	x.pair.ID, x.pair.Client, x.pair.Run = h.Get(replayapi.PairHeader), h.Get(replayapi.ClientHeader), h.Get(replayapi.RunHeader)
	if text := h.Get(replayapi.ReplayHeader); text != "" {
		note := replayapi.ParseRequestInfo(text)
		x.pair.Source, x.pair.Template, x.pair.Secrets, x.prodOnly = capture.Replay, note.Template, note.Secrets, note.ProdOnly
	}
}

func (x *exchange) replayed() bool { return x.pair.Source == capture.Replay }

// namePair tells a replay whether its request was forked. It waits for the final
// answer, since forwarding a 1xx clears the headers.
func (x *exchange) namePair(answer http.Header) {
	if delete(answer, replayapi.PairHeader); x.hasPair() {
		answer.Set(replayapi.PairHeader, x.pair.ID)
	}
}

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
