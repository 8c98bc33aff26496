package parity

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/internal/grpcstatus"
	"github.com/darkfork/darkfork/internal/payload"
)

// An outcome is how a call ended: its HTTP status, or the error that its protocol carries
// inside a 200.
type outcome struct {
	status   int
	protocol string // that carries the outcome, if HTTP does not
	code     string // the protocol's codes for its errors; empty if it succeeded
	class    outcomeClass
	label    string // names an error in the reason for an uncompared pair; one of a fixed set
}

// An outcomeClass says what an outcome shows about a service. Of several errors in one answer,
// the greatest class decides.
type outcomeClass uint8

const (
	succeeded outcomeClass = iota
	answered               // an error or a redirect that answers the call, as a 404 does
	refused                // no credentials, or an error that cannot be told from that
	failed                 // the service is broken or overloaded
)

func (o outcome) served() bool { return o.class <= answered }

func (o outcome) equal(other outcome) bool {
	return o.status == other.status && o.code == other.code && (o.code == "" || o.protocol == other.protocol)
}

// String returns the outcome as reports show it, as in 404 or grpc NOT_FOUND.
func (o outcome) String() string {
	if o.protocol == "" {
		return strconv.Itoa(o.status)
	}
	return o.protocol + " " + cmp.Or(o.code, "OK")
}

// outcomeOf returns the outcome of one of r's legs.
func outcomeOf(l *capture.RecordLeg, r *capture.Record) outcome {
	if o, ok := grpcOutcome(l); ok {
		return o
	}
	if l.Status == http.StatusOK {
		if o, ok := jsonError(l, r); ok {
			return o
		}
		if o, ok := soapFault(l); ok {
			return o
		}
	}
	return httpOutcome(l.Status)
}

func httpOutcome(status int) outcome {
	o := outcome{status: status, class: classOf(status)}
	switch {
	case status >= http.StatusInternalServerError:
		o.label = "5xx"
	case !o.served():
		o.label = strconv.Itoa(status)
	}
	return o
}

func classOf(status int) outcomeClass {
	switch {
	case status/100 == 2:
		return succeeded
	case status >= http.StatusInternalServerError, status == http.StatusTooManyRequests:
		return failed
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		return refused
	}
	return answered
}

// unknownCode stands for the code of an error that has none, and in a label for any code that
// is not in knownCodes.
const unknownCode = "error"

type knownCode struct {
	name  string
	class outcomeClass
}

// knownCodes holds the error codes whose meaning is known, by codeKey. Protocols borrow each
// other's names, so they share one list. Any other code counts as refused.
var knownCodes = func() map[string]knownCode {
	known := map[string]knownCode{}
	for _, code := range grpcstatus.Codes[1:] {
		known[codeKey(code.Name)] = knownCode{code.Name, classOf(code.HTTP)}
	}
	for class, names := range map[outcomeClass][]string{
		answered: {
			"BAD_USER_INPUT", "BAD_REQUEST", "CONFLICT", "GRAPHQL_PARSE_FAILED", "GRAPHQL_VALIDATION_FAILED", "ValidationError", "InvalidSyntax",
			"-32700", "-32600", "-32601", "-32602", // JSON-RPC: parse error, invalid request, method not found, invalid params
			"BadArguments", // SOAP
		},
		// A SOAP client's fault may be a lack of credentials.
		refused: {"UNAUTHORIZED", "FORBIDDEN", "Client", "Sender"},
		failed:  {"INTERNAL_SERVER_ERROR", "INTERNAL_ERROR", "SERVICE_UNAVAILABLE", "RATE_LIMITED", "PERSISTED_QUERY_NOT_FOUND", "-32603", "Server", "Receiver"},
	} {
		for _, name := range names {
			known[codeKey(name)] = knownCode{name, class}
		}
	}
	return known
}()

// codeKey is the same for NOT_FOUND, NotFound and not-found. A number is its own key.
func codeKey(code string) string {
	if strings.ContainsAny(code, "0123456789") {
		return code
	}
	return strings.Join(payload.Words(code), "")
}

// errorOutcome returns the outcome of a 200 that holds errors with the given codes, and no
// result. The order of the codes, and repeats, do not count.
func errorOutcome(protocol string, codes ...string) outcome {
	slices.Sort(codes)
	codes = slices.Compact(codes)
	var worst knownCode
	for _, code := range codes {
		if c := lookUpCode(code); c.class > worst.class {
			worst = c
		}
	}
	return outcome{http.StatusOK, protocol, strings.Join(codes, ", "), worst.class, protocol + " " + worst.name}
}

// lookUpCode goes by the last known part of a dotted code, as SOAP's Client.NotFound is.
func lookUpCode(code string) knownCode {
	for _, part := range slices.Backward(strings.Split(payload.Truncate(code, maxName), ".")) {
		if known, ok := knownCodes[codeKey(part)]; ok {
			return known
		}
	}
	return knownCode{unknownCode, refused}
}
