package tap

import (
	"encoding/json"
	"net/http"
	"strconv"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/internal/body/rpc"
	"github.com/darkfork/darkfork/internal/grpcstatus"
	"github.com/darkfork/darkfork/internal/propagation"
)

// reasonHeader holds a refusal's reason.
const reasonHeader = propagation.Prefix + "Playback"

// A refusal says why a call gets an error. It quotes nothing of the call.
type refusal struct {
	reason   string           // one word, for the header and the metric
	recorded capture.Playback // empty if the call has no record
	message  string           // the cause, and then the fix
}

func lost(reason, message string) *refusal { return &refusal{reason, capture.Lost, message} }

// The caller's faults.
var (
	noPair = &refusal{"no_pair", "", "the call names no pair: pass X-Darkfork-Pair and X-Darkfork-Leg on from the request, " +
		"or give the proxy --baggage; --forward-reads lets reads through"}
	prodOnPlayback = &refusal{"wrong_port", "", "a call of production came to the playback port: point production at the tap's --listen address"}
	wrongPort      = &refusal{"wrong_port", capture.Unmatched, "a write of the test path came to production's port: point the test path at the tap's --playback address"}
	noMatch        = &refusal{"unmatched", capture.Unmatched, "production made no matching call in this pair, or its answer was played already: " +
		"see that production calls this tap's --listen address; --forward-reads lets reads through, and read: true on a route makes it a read"}
)

// The tap's faults.
var (
	noStreams    = lost("stream", "upgrades and streams are not played back: give the test path its own instance for them")
	requestLost  = lost("not_held", "the request is over max_body, did not fit in max_held, or did not end in time")
	answerLost   = lost("not_held", "production's call is over max_body, did not fit in max_held, or was not read to its end")
	notModified  = lost("not_held", "production got 304 for a copy that it has cached, so the tap saw no body")
	forgotten    = lost("forgotten", "production's answers in this pair have expired, or made room for newer ones: raise max_held")
	tooManyCalls = lost("forgotten", "production made over "+strconv.Itoa(maxCalls)+" calls in this pair, and the rest were not kept")
	beforeStart  = lost("forgotten", "the pair is older than the answers that this tap holds")
	stopping     = lost("forgotten", "the tap is stopping")
	late         = lost("late", "production's answer was still under way: raise --playback-wait")
	hungUp       = lost("late", "the caller hung up while its call waited for production's: raise its timeout")
	busy         = lost("busy", strconv.Itoa(maxWaiters)+" calls already wait for production's")
)

func (r *refusal) because(message string) *refusal { return &refusal{r.reason, r.recorded, message} }

// refuse answers 501, or FAILED_PRECONDITION in gRPC. Clients retry neither, and take neither for
// the dependency's own verdict, as they would a 4xx. The body is also an error of Connect.
func (s *shadowCall) refuse(why *refusal) {
	s.Player.count(why.reason)
	s.Player.logs[why.reason].Warn("a call is not played back", "reason", why.reason, "why", why.message)
	message := "darkfork playback: " + why.message
	answer := capture.Leg{Status: http.StatusNotImplemented, Header: http.Header{"Content-Type": {"application/json"}}}
	if protocol := s.decision.RPC.Protocol; protocol == rpc.GRPC || protocol == rpc.GRPCWeb {
		answer = s.grpcError(grpcstatus.FailedPrecondition, message)
	} else {
		answer.Body, _ = json.Marshal(map[string]string{"code": "failed_precondition", "reason": why.reason, "message": message}) // strings always encode
	}
	answer.Header.Set(reasonHeader, why.reason)
	answer.Header.Set("Cache-Control", "no-store")
	s.record(why.recorded, answer)
	s.write(answer)
}

func (s *shadowCall) grpcError(code int, message string) capture.Leg {
	return capture.Leg{Status: http.StatusOK, Header: http.Header{
		"Content-Type": {s.in.Header.Get("Content-Type")}, "Grpc-Status": {strconv.Itoa(code)}, "Grpc-Message": {message},
	}}
}
