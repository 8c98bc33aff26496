package replay

import (
	"net/http"
	"strconv"

	"github.com/darkfork/darkfork/capture"
)

// prodFault and testFault say what is wrong with a leg, or nothing. Unless strict,
// they pass over what one client may well cause.
func prodFault(p *capture.Pair, strict bool) string {
	switch leg := p.Prod; {
	case leg.Failure != "" && leg.Failure != capture.TooLarge && (strict || leg.Failure != capture.Broken):
		return string(leg.Failure)
	case leg.Status == http.StatusTooManyRequests || gatewayFailed(leg) || strict && leg.Status >= http.StatusInternalServerError:
		return "status " + strconv.Itoa(leg.Status)
	}
	return ""
}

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

// whoseFault returns the watch of the service that kept a pair from being compared,
// if another try may do better.
func (r *replay) whoseFault(p *capture.Pair) *watch {
	switch {
	case prodFault(p, true) != "":
		return r.prod
	case testFault(p, false) != "":
		return r.test
	}
	return nil
}

// isFinding reports whether the test leg failed in a way that counts against it.
func isFinding(test capture.Leg) bool {
	return test.Failure == capture.Timeout || test.Failure == capture.Broken
}
