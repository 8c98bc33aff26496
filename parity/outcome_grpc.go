package parity

import (
	"net/http"
	"net/url"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/internal/grpcstatus"
	"github.com/darkfork/darkfork/parity/internal/delta"
)

// grpcOutcome returns a leg's grpc-status, if it has one or should have.
func grpcOutcome(l *capture.RecordLeg, r *capture.Record) (outcome, bool) {
	if l.Trailers == "" && !strings.Contains(l.Headers, "grpc") {
		return outcome{}, false
	}
	value := trailerOf(l, "grpc-status")
	switch code, known := grpcstatus.Parse(value); {
	case code.HTTP == http.StatusOK:
		return outcome{status: http.StatusOK, protocol: "grpc"}, true
	case known:
		return errorOutcome("grpc", code.Name), true
	case value != "":
		return errorOutcome("grpc", value), true
	}
	// An answer with no status is an error to its client. But a record with no trailers on
	// either leg may come from a release that did not store them.
	contentType, _ := headerOf(l, "content-type")
	return errorOutcome("grpc", "without a status"), strings.HasPrefix(contentType, "application/grpc") && r.Prod.Trailers+r.Test.Trailers != ""
}

// trailerOf falls back on the headers, where a gRPC answer with no messages has its trailers.
func trailerOf(l *capture.RecordLeg, name string) string {
	value, found := headerOf(&capture.RecordLeg{Headers: l.Trailers}, name)
	if !found {
		value, _ = headerOf(l, name)
	}
	return value
}

// grpcMessagePart compares the texts of gRPC errors, which stand where an HTTP error has its
// body.
func grpcMessagePart(prod, test, control *capture.RecordLeg) delta.Part {
	root := func(l *capture.RecordLeg) delta.Node {
		if l.Status == 0 {
			return delta.Node{}
		}
		message := trailerOf(l, "grpc-message")
		if decoded, err := url.PathUnescape(message); err == nil {
			message = decoded
		}
		return delta.JSON{}.Root(`{"grpc-message":` + string(gjson.AppendJSONString(nil, message)) + "}")
	}
	return delta.Part{Format: delta.JSON{}, Prod: root(prod), Test: root(test), Control: root(control)}
}
