package s3test

import (
	"net"
	"net/http"
	"testing"

	"github.com/darkfork/darkfork/internal/pipetest"
)

// PipeClient returns an HTTP client that reaches s over in-memory connections until t
// ends, for use under testing/synctest.
func (s *Server) PipeClient(t testing.TB) *http.Client {
	listener := pipetest.Listen(&net.UnixAddr{Name: "pipe"})
	server := &http.Server{Handler: http.HandlerFunc(s.serve)}
	go func() { _ = server.Serve(listener) }()
	transport := &http.Transport{DialContext: listener.Dial}
	t.Cleanup(func() {
		transport.CloseIdleConnections()
		_ = server.Close()
	})
	return &http.Client{Transport: transport}
}
