// Package s3test runs a fake S3 on loopback for tests, and can inject the faults of the real
// one.
package s3test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/johannesboyne/gofakes3"
	"github.com/johannesboyne/gofakes3/backend/s3mem"

	"github.com/darkfork/darkfork/internal/awstest"
)

// A Server holds its objects in memory.
type Server struct {
	URL string

	t     testing.TB
	store *s3mem.Backend
	s3    http.Handler

	mu     sync.Mutex
	calls  []Call
	counts map[string]int
	choose func(Call) Fault
}

// A Call is one request to a Server.
type Call struct {
	Op     string // LIST, GET, PUT, HEAD or DELETE
	Key    string // for LIST, the prefix
	Nth    int    // among the calls with this Op and Key, from 1
	Header http.Header
}

// New is Start, and also points this process's AWS settings at the Server. It sets variables, so
// a parallel test cannot call it.
func New(t testing.TB, buckets ...string) *Server {
	s := Start(t, buckets...)
	Use(t, s.URL)
	return s
}

// Start starts a Server with the given buckets, which runs until the test ends. A child process
// finds it through awstest.Env.
func Start(t testing.TB, buckets ...string) *Server {
	s := &Server{t: t, store: s3mem.New(), counts: map[string]int{}}
	s.s3 = gofakes3.New(s.store).Server()
	for _, name := range buckets {
		s.must(s.store.CreateBucket(name))
	}
	server := httptest.NewServer(http.HandlerFunc(s.serve))
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	s.URL = server.URL
	return s
}

// Use makes awstest.Env the only AWS settings of this process until the test ends.
func Use(t testing.TB, endpoint string) {
	for _, v := range os.Environ() {
		if name, _, _ := strings.Cut(v, "="); strings.HasPrefix(name, "AWS_") {
			t.Setenv(name, "")
		}
	}
	for _, v := range awstest.Env(endpoint) {
		name, value, _ := strings.Cut(v, "=")
		t.Setenv(name, value)
	}
}

func (s *Server) must(err error) {
	if err != nil {
		s.t.Errorf("s3test: %v", err)
	}
}

func splitLocation(location string) (bucket, key string) {
	bucket, key, _ = strings.Cut(strings.TrimPrefix(location, "s3://"), "/")
	return bucket, key
}

// Put stores text at s3://bucket/key.
func (s *Server) Put(location, text string) {
	bucket, key := splitLocation(location)
	_, err := s.store.PutObject(bucket, key, map[string]string{}, strings.NewReader(text), int64(len(text)), nil)
	s.must(err)
}

// Get returns what is stored at s3://bucket/key, if anything is.
func (s *Server) Get(location string) (text string, found bool) {
	bucket, key := splitLocation(location)
	object, err := s.store.GetObject(bucket, key, nil)
	if err != nil {
		return "", false
	}
	data, err := io.ReadAll(object.Contents)
	s.must(err)
	return string(data), true
}

// Delete removes s3://bucket/key.
func (s *Server) Delete(location string) {
	_, err := s.store.DeleteObject(splitLocation(location))
	s.must(err)
}

// Inject sets a function that chooses the fault for each later call, or returns nil for none.
// choose is called concurrently.
func (s *Server) Inject(choose func(Call) Fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.choose = choose
}

// Calls returns the calls so far with the given Op.
func (s *Server) Calls(op string) []Call {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(s.calls), func(c Call) bool { return c.Op != op })
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	_, key := splitLocation(r.URL.Path[1:])
	call := Call{Op: r.Method, Key: key, Header: r.Header.Clone()}
	if r.URL.Query().Has("list-type") {
		call.Op, call.Key = "LIST", r.URL.Query().Get("prefix")
	}
	s.mu.Lock()
	s.counts[call.Op+" "+call.Key]++
	call.Nth = s.counts[call.Op+" "+call.Key]
	s.calls = append(s.calls, call)
	choose := s.choose
	s.mu.Unlock()

	if choose != nil {
		if fault := choose(call); fault != nil {
			fault(w, r, s.serveS3)
			return
		}
	}
	s.serveS3(w, r)
}

// serveS3 adds If-Match, which gofakes3 ignores on a read.
func (s *Server) serveS3(w http.ResponseWriter, r *http.Request) {
	if want := r.Header.Get("If-Match"); want != "" && r.Method == http.MethodGet {
		if object, err := s.store.HeadObject(splitLocation(r.URL.Path[1:])); err == nil && gofakes3.FormatETag(object.Hash) != want {
			Refuse(http.StatusPreconditionFailed, "PreconditionFailed")(w, r, nil)
			return
		}
	}
	s.s3.ServeHTTP(w, r)
}
