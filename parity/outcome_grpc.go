package parity

import (
	"cmp"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/internal/grpcstatus"
	"github.com/darkfork/darkfork/parity/internal/delta"
)

// grpcOutcome returns a leg's grpc-status, if it has one.
func grpcOutcome(l *capture.RecordLeg) (outcome, bool) {
	if l.Trailers == "" && !strings.Contains(l.Headers, "grpc-status") {
		return outcome{}, false
	}
	value := trailerOf(l, "grpc-status")
	switch code, known := grpcstatus.Parse(value); {
	case code.HTTP == http.StatusOK:
		return outcome{status: http.StatusOK, protocol: "grpc"}, l.Status == http.StatusOK
	case known:
		value = code.Name
	}
	// Connect sends an error under an HTTP status that several codes share. A gateway for REST
	// clients may leave the header in an answer whose status is what counts.
	return errorOutcome("grpc", value), value != "" && (l.Status == http.StatusOK || l.Trailers != "")
}

// trailerOf falls back on the headers, where a gRPC answer with no messages has its trailers.
func trailerOf(l *capture.RecordLeg, name string) string {
	value, found := headerOf(&capture.RecordLeg{Headers: l.Trailers}, name)
	if !found {
		value, _ = headerOf(l, name)
	}
	return value
}

// grpcErrorPart compares the texts and the details of gRPC errors, which stand where an HTTP error
// has its body.
func grpcErrorPart(prod, test, control *capture.RecordLeg) delta.Part {
	root := func(l *capture.RecordLeg) delta.Node {
		if l.Status == 0 {
			return delta.Node{}
		}
		const name = "grpc-status-details-bin"
		message := gjson.AppendJSONString(nil, trailerOf(l, "grpc-message"))
		details := cmp.Or(gjson.Get(l.Trailers, name).Raw, gjson.Get(l.Headers, name).Raw, "[]")
		return delta.JSON{}.Root(`{"grpc-message":` + string(message) + `,"` + name + `":` + details + "}")
	}
	return delta.Part{Format: delta.JSON{}, Prod: root(prod), Test: root(test), Control: root(control)}
}
