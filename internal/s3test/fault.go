package s3test

import (
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"strconv"
)

// A Fault handles a call instead of s3, or wraps it.
type Fault func(w http.ResponseWriter, r *http.Request, s3 http.HandlerFunc)

// Refuse responds with an S3 error, such as 503 SlowDown or 403 AccessDenied.
func Refuse(status int, code string) Fault {
	return func(w http.ResponseWriter, r *http.Request, _ http.HandlerFunc) {
		_, _ = io.Copy(io.Discard, r.Body)
		w.Header().Set("X-Amz-Request-Id", "4442587FB7D0A2F9")
		w.WriteHeader(status)
		fmt.Fprintf(w, "<Error><Code>%s</Code><Message>Refused by a test.</Message><RequestId>4442587FB7D0A2F9</RequestId></Error>", code)
	}
}

// Cut drops the connection after n bytes of a longer body.
func Cut(n int) Fault {
	return func(w http.ResponseWriter, r *http.Request, s3 http.HandlerFunc) {
		if sendPartial(w, r, s3, n) {
			panic(http.ErrAbortHandler)
		}
	}
}

// Stall stops sending after n bytes of a longer body, and keeps the connection open.
func Stall(n int) Fault {
	return func(w http.ResponseWriter, r *http.Request, s3 http.HandlerFunc) {
		if sendPartial(w, r, s3, n) {
			<-r.Context().Done()
		}
	}
}

// Hang never responds.
func Hang(_ http.ResponseWriter, r *http.Request, _ http.HandlerFunc) {
	_, _ = io.Copy(io.Discard, r.Body) // the server notices a disconnect only after the body is read
	<-r.Context().Done()
}

// sendPartial sends the response with at most n bytes of its body, and reports whether any
// remain.
func sendPartial(w http.ResponseWriter, r *http.Request, s3 http.HandlerFunc, n int) bool {
	whole := httptest.NewRecorder()
	s3(whole, r)
	maps.Copy(w.Header(), whole.Header())
	w.Header().Set("Content-Length", strconv.Itoa(whole.Body.Len()))
	w.WriteHeader(whole.Code)
	_, _ = w.Write(whole.Body.Next(n))
	_ = http.NewResponseController(w).Flush()
	return whole.Body.Len() > 0
}
