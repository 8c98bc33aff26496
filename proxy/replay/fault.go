package replay

import (
	"net/http"
	"strconv"

	"github.com/darkfork/darkfork/capture"
)

// prodFault describes what is wrong with production's leg, or returns "". Unless strict
// is set, it ignores failures that a single client can cause, such as a 500.
func prodFault(p *capture.Pair, strict bool) string {
	switch leg := p.Prod; {
	case leg.Failure != "" && leg.Failure != capture.TooLarge && (strict || leg.Failure != capture.Broken):
		return string(leg.Failure)
	case leg.Status == http.StatusTooManyRequests || gatewayFailed(leg) || strict && leg.Status >= http.StatusInternalServerError:
		return "status " + strconv.Itoa(leg.Status)
	}
	return ""
}

// testFault is prodFault for the test leg.
func testFault(p *capture.Pair, strict bool) string {
	switch leg := p.Test; {
	case leg.Failure == capture.Unreachable || strict && isFinding(leg):
		return string(leg.Failure)
	case strict && gatewayFailed(leg):
		return "status " + strconv.Itoa(leg.Status)
	}
	return ""
}

func gatewayFailed(leg capture.Leg) bool {
	return leg.Status >= http.StatusBadGateway && leg.Status <= http.StatusGatewayTimeout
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
