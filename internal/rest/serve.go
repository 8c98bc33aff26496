// Package rest is both ends of a call that carries JSON and a bearer token, as the
// canary's orchestrator takes from publishers and makes to proxies.
package rest

import (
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

// A StatusError is an answer that is no 2xx.
type StatusError struct {
	Status  int    `json:"-"`
	Message string `json:"error"`
}

func (r *StatusError) Error() string { return r.Message }

// Errorf returns a StatusError.
func Errorf(status int, format string, args ...any) error {
	return &StatusError{status, fmt.Sprintf(format, args...)}
}

// Status is that of the StatusError in err, or 0 if there is none.
func Status(err error) int {
	if refusal, ok := errors.AsType[*StatusError](err); ok {
		return refusal.Status
	}
	return 0
}

const (
	maxRequest = 1 << 20
	// A caller has this long to send its body, and again to take the answer.
	transferTimeout = 30 * time.Second
)

// A Handler returns a status and what to send with it. An error that is no StatusError is a 503.
type Handler func(*http.Request) (status int, answer any, err error)

func (h Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	control := http.NewResponseController(w)
	_ = control.SetReadDeadline(time.Now().Add(transferTimeout)) // a writer with no connection has none
	r.Body = http.MaxBytesReader(w, r.Body, maxRequest)
	status, answer, err := h(r)
	if err != nil {
		if status, answer = Status(err), (StatusError{Message: err.Error()}); status == 0 {
			status = http.StatusServiceUnavailable
		}
	}
	if status == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", "Bearer")
	}
	w.Header().Set("Content-Type", "application/json")
	_ = control.SetWriteDeadline(time.Now().Add(transferTimeout))
	defer func() { _ = control.SetWriteDeadline(time.Time{}) }()
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(answer) // the caller has gone
}

// HasToken reports whether r carries the token, which nobody can if it is empty.
func HasToken(r *http.Request, token string) bool {
	scheme, sent, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	return token != "" && strings.EqualFold(scheme, "Bearer") && subtle.ConstantTimeCompare([]byte(sent), []byte(token)) == 1
}

// Authorize refuses a request that does not carry the token.
func Authorize(r *http.Request, token string) error {
	switch {
	case token == "":
		return Errorf(http.StatusForbidden, "no admin token is set there, so calls that change anything are off: start it with DARKFORK_ADMIN_TOKEN or admin_token_file")
	case !HasToken(r, token):
		return Errorf(http.StatusUnauthorized, "the token is missing or wrong: send it as Authorization: Bearer TOKEN")
	}
	return nil
}

// Decode reads one JSON object that has no fields but those of into. Its error is a StatusError.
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
