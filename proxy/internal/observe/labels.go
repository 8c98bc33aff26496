package observe

import (
	"net/http"
	"slices"
	"strconv"

	"go.opentelemetry.io/otel/attribute"
	semconv "go.opentelemetry.io/otel/semconv/v1.45.0"

	"github.com/darkfork/darkfork/capture"
)

const otherMethod = "_OTHER"

// labels are all that metrics and spans say of a request or of one of its legs.
// Each comes from the configuration or from a fixed list, so none is personal,
// and no client or service can make them grow.
type labels struct {
	leg     *Leg   // nil for the request as the client saw it
	route   string // the template, or empty if none matches
	method  string
	secure  bool
	status  int // zero if there was none
	failure capture.Failure
}

var methods = []string{"GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS", "CONNECT", "TRACE", "QUERY"}

// knownMethod returns a constant, since the request's own string shares memory with its URL.
func knownMethod(method string) string {
	if i := slices.Index(methods, method); i >= 0 {
		return methods[i]
	}
	return otherMethod
}

// knownStatus reads a code that has no name as RFC 9110 tells a client to: as the
// first of its class, and as a server error if it is in no class.
func knownStatus(status int) int {
	switch {
	case status == 0 || http.StatusText(status) != "":
		return status
	case status < 100 || status > 599:
		return http.StatusInternalServerError
	}
	return status / 100 * 100
}

// errorType is empty unless something went wrong. A client that hangs up is not
// an error, nor is an answer that came but could not be kept, nor, to a server, a 4xx.
func (l labels) errorType() string {
	switch {
	case l.failure == capture.Timeout || l.failure == capture.Broken || l.failure == capture.Unreachable,
		l.status == 0 && l.failure != capture.Canceled:
		return string(l.failure)
	case l.status >= http.StatusInternalServerError, l.status >= http.StatusBadRequest && l.leg != nil:
		return strconv.Itoa(l.status)
	}
	return ""
}

// appendRequest appends the attributes that are known before anything is sent.
func (l labels) appendRequest(to []attribute.KeyValue) []attribute.KeyValue {
	to = append(to, semconv.HTTPRequestMethodKey.String(l.method))
	if l.route != "" {
		to = append(to, semconv.HTTPRoute(l.route))
	}
	switch {
	case l.leg != nil:
		return append(to, l.leg.attributes...)
	case l.secure:
		return append(to, semconv.URLScheme("https"))
	}
	return append(to, semconv.URLScheme("http"))
}

// appendOutcome appends the attributes that say how it ended.
func (l labels) appendOutcome(to []attribute.KeyValue) []attribute.KeyValue {
	if l.status != 0 {
		to = append(to, semconv.HTTPResponseStatusCode(l.status))
	}
	if kind := l.errorType(); kind != "" {
		to = append(to, semconv.ErrorTypeKey.String(kind))
	}
	return to
}
