// Package rest is the client and server side of JSON calls with a bearer token. The canary uses
// it between publishers and the orchestrator, and between the orchestrator and proxies.
package rest

import (
	"cmp"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"reflect"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// A StatusError is a response whose status is not a 2xx.
type StatusError struct {
	Status  int    `json:"-"`
	Message string `json:"error"`
}

func (e *StatusError) Error() string { return e.Message }

// Errorf returns a StatusError.
func Errorf(status int, format string, args ...any) error {
	return &StatusError{status, fmt.Sprintf(format, args...)}
}

// Status returns the status of the StatusError in err, or 0 if there is none.
func Status(err error) int {
	if statusErr, ok := errors.AsType[*StatusError](err); ok {
		return statusErr.Status
	}
	return 0
}

const (
	maxRequest = 1 << 20
	// transferTimeout limits reading the request body and, separately, writing the response.
	transferTimeout = 30 * time.Second
)

// A Handler returns a status and a value to send as JSON. An error is sent with its
// StatusError's status, or else as a 503.
type Handler func(*http.Request) (status int, response any, err error)

func (h Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	control := http.NewResponseController(w)
	_ = control.SetReadDeadline(time.Now().Add(transferTimeout)) // fails only for a writer with no connection
	r.Body = http.MaxBytesReader(w, r.Body, maxRequest)
	status, response, err := h(r)
	if err != nil {
		status = cmp.Or(Status(err), http.StatusServiceUnavailable)
		response = StatusError{Message: err.Error()}
	}
	if status == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", "Bearer")
	}
	w.Header().Set("Content-Type", "application/json")
	_ = control.SetWriteDeadline(time.Now().Add(transferTimeout))
	defer func() { _ = control.SetWriteDeadline(time.Time{}) }()
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(response) // fails only if the caller has disconnected
}

// HasToken reports whether r carries the token. An empty token matches no request.
func HasToken(r *http.Request, token string) bool {
	scheme, sent, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	return token != "" && strings.EqualFold(scheme, "Bearer") && subtle.ConstantTimeCompare([]byte(sent), []byte(token)) == 1
}

// Authorize returns a StatusError unless r carries the token.
func Authorize(r *http.Request, token string) error {
	switch {
	case token == "":
		return Errorf(http.StatusForbidden, "no admin token is set there, so calls that change anything are off: start it with DARKFORK_ADMIN_TOKEN or admin_token_file")
	case !HasToken(r, token):
		return Errorf(http.StatusUnauthorized, "the token is missing or wrong: send it as Authorization: Bearer TOKEN")
	}
	return nil
}

// Decode reads one JSON object, and rejects unknown fields. Its error is a StatusError.
func Decode(body io.Reader, into any) error {
	decoder := json.NewDecoder(transform.NewReader(body, unicode.BOMOverride(transform.Nop)))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(into)
	wrongType, isWrongType := errors.AsType[*json.UnmarshalTypeError](err)
	_, tooLarge := errors.AsType[*http.MaxBytesError](err)
	switch {
	case err == nil && decoder.More():
		return Errorf(http.StatusBadRequest, "the body goes on after its JSON object")
	case err == nil:
		return nil
	case tooLarge:
		return Errorf(http.StatusRequestEntityTooLarge, "the body is over 1 MiB")
	case errors.Is(err, io.EOF), isWrongType && wrongType.Field == "":
		return Errorf(http.StatusBadRequest, "the body must be a JSON object")
	case isWrongType && wrongType.Type.Kind() == reflect.String:
		return Errorf(http.StatusBadRequest, "%s must be a string: put it in quotes", wrongType.Field)
	case isWrongType:
		return Errorf(http.StatusBadRequest, "%s must be of the type %s, and is a %s", wrongType.Field, wrongType.Type.Kind(), wrongType.Value)
	}
	return Errorf(http.StatusBadRequest, "the body cannot be read as JSON: %s", strings.TrimPrefix(err.Error(), "json: "))
}
