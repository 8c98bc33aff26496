package tap

import (
	"bytes"
	"compress/gzip"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/internal/alloc"
	"github.com/darkfork/darkfork/internal/body/edit"
	"github.com/darkfork/darkfork/internal/body/rpc"
	"github.com/darkfork/darkfork/internal/grpcstatus"
	"github.com/darkfork/darkfork/internal/hop"
	"github.com/darkfork/darkfork/internal/inflate"
)

// play answers with what production's call got.
func (s *shadowCall) play(m match) {
	prod := m.result.Load()
	if prod.ended.After(s.heldSince) { // until then, the dependency would have kept the caller waiting too
		s.heldSince = prod.ended
	}
	answer, why := prod.playable()
	switch h := s.in.Header; {
	case why != nil:
		s.fallBack(why)
		return
	case answer.Status == http.StatusNotModified && h["If-None-Match"] == nil && h["If-Modified-Since"] == nil:
		s.fallBack(notModified)
		return
	case answer.Failure == "" && s.in.Context().Err() != nil:
		s.refuse(hungUp)
		return
	case answer.Failure == "":
		answer = s.adapt(answer, m)
	}
	s.Player.count(string(capture.Played))
	if prod.whole {
		s.call.PlayedFor = &capture.PlayedFor{Request: m.decision.Request, Client: s.Player.requestOf(m.keptCall, prod).client, OtherIDs: m.ids}
		s.call.PlayedFor.Body = prod.body
	}
	s.record(capture.Played, answer)
	if answer.Status == 0 {
		answer = s.inPlaceOf(answer)
	}
	s.write(answer)
}

// inPlaceOf returns what a call gets whose match got no answer.
func (s *shadowCall) inPlaceOf(failed capture.Leg) capture.Leg {
	if failed.Failure != capture.Canceled && failed.Failure != capture.Timeout {
		return capture.Leg{Status: http.StatusBadGateway} // as production was told
	}
	// Production gave up. A caller with the same timeout does so too, if it is kept waiting as long.
	const margin = time.Second
	select {
	case <-s.in.Context().Done():
	case <-time.After(time.Until(s.call.Time.Add(min(failed.Duration+margin, s.Playback.wait())))):
	}
	if s.decision.RPC.Protocol == rpc.GRPC {
		return s.grpcError(grpcstatus.DeadlineExceeded, "deadline exceeded")
	}
	return capture.Leg{Status: http.StatusGatewayTimeout}
}

// digestHeaders would no longer fit a body that has changed.
var digestHeaders = []string{"Content-Md5", "Digest", "Content-Digest", "Repr-Digest", "X-Amz-Crc32"}

// adapt returns the answer with the caller's own ids, and decoded if only production accepts its encoding.
func (s *shadowCall) adapt(a capture.Leg, m match) capture.Leg {
	coding := strings.ToLower(a.Header.Get("Content-Encoding"))
	mustDecode := coding != "" && accepts(m.decision.Request.Header, coding) && !accepts(s.in.Header, coding)
	if len(m.swaps) == 0 && !mustDecode {
		return a
	}
	e := newEcho(m.swaps)
	a.Header, a.Trailer = e.inHeader(a.Header), e.inHeader(a.Trailer)
	s.Player.decode(func(meter alloc.Meter) {
		plain, err := inflate.Metered(meter, a.Header, a.Body, s.Server.MaxBody)
		if err != nil || len(plain) == 0 {
			return
		}
		message := edit.Message{Header: a.Header, Body: plain, Call: s.decision.RPC.Call, Schema: s.decision.Schema(), IsAnswer: true, MaxBody: s.Server.MaxBody}
		switch edited := edit.Body(message, e); {
		case edited != nil:
			a.Body = edited
		case mustDecode:
			a.Body = plain
		default:
			return
		}
		if coding == "gzip" && !mustDecode {
			a.Body = compress(a.Body)
		} else {
			a.Header.Del("Content-Encoding")
		}
		for _, name := range digestHeaders {
			a.Header.Del(name)
		}
		if a.Header["Content-Length"] != nil {
			a.Header.Set("Content-Length", strconv.Itoa(len(a.Body)))
		}
	})
	return a
}

func accepts(request http.Header, coding string) bool {
	accepted := strings.ToLower(strings.Join(request["Accept-Encoding"], ","))
	return strings.Contains(accepted, coding) || strings.Contains(accepted, "*")
}

func compress(plain []byte) []byte {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = w.Write(plain) // a Buffer takes everything
	_ = w.Close()
	return packed.Bytes()
}

// write sends an answer. If that has a Failure, it breaks off after the body.
func (s *shadowCall) write(a capture.Leg) {
	h, conn := s.w.Header(), http.NewResponseController(s.w)
	h["Content-Type"] = nil // or the server would guess one
	maps.Copy(h, a.Header.Clone())
	hop.Remove(h)
	if s.Server.Draining.Load() {
		h.Set("Connection", "close")
	}
	if a.Failure != "" && s.decision.RPC.Protocol == rpc.GRPC {
		a.Failure, a.Body, a.Trailer = "", nil, http.Header{"Grpc-Status": {strconv.Itoa(grpcstatus.Unavailable)}, "Grpc-Message": {"the service broke off the call"}}
	}
	if len(a.Trailer) > 0 && s.in.ProtoMajor == 1 {
		h.Del("Content-Length") // only a chunked body has trailers
		h["Trailer"] = slices.Sorted(maps.Keys(a.Trailer))
	}
	// A caller that does not read would keep the answer in memory. Its server resets the deadline.
	_ = conn.SetWriteDeadline(time.Now().Add(keepFor))
	s.w.WriteHeader(a.Status)
	if len(a.Body) > 0 {
		_, _ = s.w.Write(a.Body) // the caller has gone
	}
	if a.Failure != "" || len(a.Trailer) > 0 {
		_ = conn.Flush()
	}
	if a.Failure != "" && s.in.Context().Value(http.ServerContextKey) != nil {
		panic(http.ErrAbortHandler)
	}
	for name, values := range a.Trailer {
		h[http.TrailerPrefix+name] = values
	}
}
