// Package grpcstatus names gRPC's status codes, and gives the HTTP status that means the same.
package grpcstatus

import (
	"net/http"
	"strconv"
)

// A Code is one of gRPC's status codes.
type Code struct {
	Name string
	HTTP int
}

// The numbers of the codes that darkfork sends or stores by itself.
const (
	Canceled           = 1
	Unknown            = 2
	DeadlineExceeded   = 4
	PermissionDenied   = 7
	ResourceExhausted  = 8
	FailedPrecondition = 9
	Internal           = 13
	Unavailable        = 14
)

// Codes is indexed by the number in a grpc-status. The HTTP statuses are those of google.rpc.Code,
// except that a call that the server canceled counts as the server's failure.
var Codes = [...]Code{
	{"OK", http.StatusOK},
	{"CANCELLED", http.StatusInternalServerError},
	{"UNKNOWN", http.StatusInternalServerError},
	{"INVALID_ARGUMENT", http.StatusBadRequest},
	{"DEADLINE_EXCEEDED", http.StatusGatewayTimeout},
	{"NOT_FOUND", http.StatusNotFound},
	{"ALREADY_EXISTS", http.StatusConflict},
	{"PERMISSION_DENIED", http.StatusForbidden},
	{"RESOURCE_EXHAUSTED", http.StatusTooManyRequests},
	{"FAILED_PRECONDITION", http.StatusBadRequest},
	{"ABORTED", http.StatusConflict},
	{"OUT_OF_RANGE", http.StatusBadRequest},
	{"UNIMPLEMENTED", http.StatusNotImplemented},
	{"INTERNAL", http.StatusInternalServerError},
	{"UNAVAILABLE", http.StatusServiceUnavailable},
	{"DATA_LOSS", http.StatusInternalServerError},
	{"UNAUTHENTICATED", http.StatusUnauthorized},
}

// Parse returns the code that the value of a grpc-status stands for, if gRPC defines one.
func Parse(value string) (Code, bool) {
	n, err := strconv.ParseUint(value, 10, 8)
	if err != nil || n >= uint64(len(Codes)) {
		return Code{}, false
	}
	return Codes[n], true
}
