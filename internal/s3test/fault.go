package s3test

import (
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"strconv"
)

// A Fault answers a call in place of s3, or around it.
type Fault func(w http.ResponseWriter, r *http.Request, s3 http.HandlerFunc)

// Refuse answers with an error of S3, such as 503 SlowDown or 403 AccessDenied.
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
		if begin(w, r, s3, n) {
			panic(http.ErrAbortHandler)
		}
	}
}

// Stall goes silent after n bytes of a longer body.
func Stall(n int) Fault {
	return func(w http.ResponseWriter, r *http.Request, s3 http.HandlerFunc) {
		if begin(w, r, s3, n) {
			<-r.Context().Done()
		}
	}
}

// Hang never answers.
func Hang(_ http.ResponseWriter, r *http.Request, _ http.HandlerFunc) {
	_, _ = io.Copy(io.Discard, r.Body) // or else the server does not see the client leave
	<-r.Context().Done()
}

// begin sends the answer up to n bytes of its body, and reports whether it has more.
func begin(w http.ResponseWriter, r *http.Request, s3 http.HandlerFunc, n int) bool {
	whole := httptest.NewRecorder()
	s3(whole, r)
	maps.Copy(w.Header(), whole.Header())
	w.Header().Set("Content-Length", strconv.Itoa(whole.Body.Len()))
	w.WriteHeader(whole.Code)
	_, _ = w.Write(whole.Body.Next(n))
	_ = http.NewResponseController(w).Flush()
	return whole.Body.Len() > 0
}
