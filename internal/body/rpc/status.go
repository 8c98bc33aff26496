package rpc

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/darkfork/darkfork/internal/grpcstatus"
)

const (
	grpcStatusKey  = "Grpc-Status"
	grpcMessageKey = "Grpc-Message"
	grpcDetailsKey = "Grpc-Status-Details-Bin"

	// maxEndFrame bounds trailers that come in the body. It is the limit on a test leg's headers.
	maxEndFrame = 256 << 10
)

// Status returns the grpc-status of an answer, from its trailers or else its headers. found is
// false if neither has a code.
func Status(header, trailer http.Header) (code int, found bool) {
	parsed, err := strconv.ParseUint(cmp.Or(trailer.Get(grpcStatusKey), header.Get(grpcStatusKey)), 10, 16)
	return int(parsed), err == nil
}

// HTTPStatus returns an answer's status, or for a 200 the one that its grpc-status stands for, such
// as 503 for UNAVAILABLE.
func HTTPStatus(status int, header, trailer http.Header) int {
	if status != http.StatusOK || header[grpcStatusKey] == nil && trailer == nil {
		return status
	}
	code, _ := Status(header, trailer)
	if code >= len(grpcstatus.Codes) {
		code = grpcstatus.Unknown
	}
	return grpcstatus.Codes[code].HTTP
}

// withTrailers returns the trailers of both, and changes neither.
func withTrailers(trailer, more http.Header) http.Header {
	all := make(http.Header, len(trailer)+len(more))
	maps.Copy(all, trailer)
	maps.Copy(all, more)
	return all
}

// parseWebTrailers reads gRPC-Web's trailer frame, which is written like HTTP/1 headers.
func parseWebTrailers(frame []byte) (http.Header, error) {
	trailer := http.Header{}
	for line := range bytes.Lines(bytes.TrimSpace(frame)) {
		name, value, found := strings.Cut(string(line), ":")
		if !found || !httpguts.ValidHeaderFieldName(name) {
			return nil, errNotProto
		}
		trailer.Add(name, strings.TrimSpace(value))
	}
	return trailer, nil
}

// A connectError is the body of a unary Connect call that failed, or a part of a stream's last message.
type connectError struct {
	Code, Message string
	Details       []struct{ Type, Value string }
}

// code returns the error's gRPC code. known is false if Connect has no such name.
func (e *connectError) code() (code int, known bool) {
	name := strings.Replace(e.Code, "canceled", "cancelled", 1) // gRPC's spelling
	for code, c := range grpcstatus.Codes {
		if strings.ToLower(c.Name) == name && code > 0 {
			return code, true
		}
	}
	return grpcstatus.Unknown, false
}

// trailers returns the error as gRPC would send it. A nil error is OK.
func (e *connectError) trailers() http.Header {
	if e == nil {
		return http.Header{grpcStatusKey: {"0"}}
	}
	code, _ := e.code()
	trailer := http.Header{grpcStatusKey: {strconv.Itoa(code)}}
	if e.Message != "" {
		trailer.Set(grpcMessageKey, url.PathEscape(e.Message))
	}
	for _, detail := range e.Details {
		trailer.Add(grpcDetailsKey, detail.Type+" "+detail.Value)
	}
	return trailer
}

// parseConnectEnd reads the message that ends a Connect stream.
func parseConnectEnd(frame []byte) (http.Header, error) {
	var end struct {
		Error    *connectError
		Metadata map[string][]string
	}
	if err := json.Unmarshal(frame, &end); err != nil {
		return nil, errNotProto
	}
	trailer := http.Header{}
	for _, name := range slices.Sorted(maps.Keys(end.Metadata)) {
		if !httpguts.ValidHeaderFieldName(name) {
			return nil, errNotProto
		}
		for _, value := range end.Metadata[name] {
			trailer.Add(name, value)
		}
	}
	return withTrailers(trailer, end.Error.trailers()), nil
}

var percentEscapes = regexp.MustCompile(`(?:%[0-9A-Fa-f]{2})+`)

// unescapeGRPCMessage decodes grpc-message, so that the redactor can read it. As gRPC requires, a
// bad escape stays as it is.
func unescapeGRPCMessage(header http.Header) http.Header {
	if header[grpcMessageKey] == nil {
		return header
	}
	header = header.Clone()
	for i, value := range header[grpcMessageKey] {
		header[grpcMessageKey][i] = percentEscapes.ReplaceAllStringFunc(value, func(escapes string) string {
			plain, _ := url.PathUnescape(escapes) // the pattern allows no bad one
			return plain
		})
	}
	return header
}
