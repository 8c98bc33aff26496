package replay

import (
	"net/http"
	"strconv"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/internal/body/rpc"
	"github.com/darkfork/darkfork/internal/grpcstatus"
)

// statusOf returns a leg's status, or the one that its grpc-status stands for.
func statusOf(leg capture.Leg) int { return rpc.HTTPStatus(leg.Status, leg.Header, leg.Trailer) }

// statusText returns a leg's status for a message, as in 503 or UNAVAILABLE.
func statusText(leg capture.Leg) string {
	if code, _ := rpc.Status(leg.Header, leg.Trailer); code > 0 && code < len(grpcstatus.Codes) {
		return grpcstatus.Codes[code].Name
	}
	return strconv.Itoa(leg.Status)
}

// prodFault describes what is wrong with production's leg, or returns "". Unless strict
// is set, it ignores failures that a single client can cause, such as a 500.
func prodFault(p *capture.Pair, strict bool) string {
	switch leg := p.Prod; {
	case leg.Failure != "" && leg.Failure != capture.TooLarge && (strict || leg.Failure != capture.Broken):
		return string(leg.Failure)
	case statusOf(leg) == http.StatusTooManyRequests || gatewayFailed(leg) || strict && statusOf(leg) >= http.StatusInternalServerError:
		return "status " + statusText(leg)
	}
	return ""
}

// testFault is prodFault for the test leg.
func testFault(p *capture.Pair, strict bool) string {
	switch leg := p.Test; {
	case leg.Failure == capture.Unreachable || strict && isFinding(leg):
		return string(leg.Failure)
	case strict && gatewayFailed(leg):
		return "status " + statusText(leg)
	}
	return ""
}

func gatewayFailed(leg capture.Leg) bool {
	return statusOf(leg) >= http.StatusBadGateway && statusOf(leg) <= http.StatusGatewayTimeout
}

// failingService returns the monitor of the service that kept the pair from being
// compared. It returns nil if there is none, or if a retry would not help.
func (r *replay) failingService(p *capture.Pair) *healthMonitor {
	switch {
	case prodFault(p, true) != "":
		return r.prodHealth
	case testFault(p, false) != "":
		return r.testHealth
	}
	return nil
}

// isFinding reports whether the test leg failed in a way that counts against the test
// path. A retry would hide such a failure.
func isFinding(test capture.Leg) bool {
	return test.Failure == capture.Timeout || test.Failure == capture.Broken
}
