// Package schema finds a service's protobuf schema: among the user's files, or by its reflection.
package schema

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
)

const (
	// A schema is read again once it is this old, so that a deploy is followed.
	refreshAfter = time.Minute
	// After a failure the wait doubles from minRetry to maxRetry. After a refusal it is maxRetry.
	minRetry, maxRetry = 5 * time.Second, 10 * time.Minute
	// maxWait is how long after its start Await waits for a reading.
	maxWait = 2 * time.Second
)

// A Source has the schemas of one service: the user's files, and for what those lack, the
// service's reflection. It is safe for concurrent use, and a nil Source has none.
type Source struct {
	given   *protoregistry.Files
	reflect Reflection
	logger  *slog.Logger

	reflected atomic.Pointer[protoregistry.Files]

	mu      sync.Mutex
	reading chan struct{} // nil unless reflection is under way; closed when it ends
	started time.Time
	err     error         // of the last reading
	next    time.Time     // when it may be asked again
	retry   time.Duration // zero unless the last reading failed
}

// NewSource returns a Source that asks nothing yet. given and reflect may be nil.
func NewSource(given *protoregistry.Files, reflect Reflection, logger *slog.Logger) *Source {
	return &Source{given: given, reflect: reflect, logger: logger}
}

// Lookup returns the files that define a service or a message, or nil. It never waits.
func (s *Source) Lookup(name string) *protoregistry.Files {
	if s == nil {
		return nil
	}
	for _, files := range [...]*protoregistry.Files{s.given, s.reflected.Load()} {
		if defines(files, name) {
			return files
		}
	}
	return nil
}

func defines(files *protoregistry.Files, name string) bool {
	_, err := files.FindDescriptorByName(protoreflect.FullName(name))
	return err == nil
}

// Await is Lookup for a caller that can wait a moment, while the service is being asked.
func (s *Source) Await(name string) *protoregistry.Files { return s.await(name, maxWait) }

// Require is Want and Lookup for a caller that waits for the whole reading. If it returns no files,
// the error says why the last reading failed, if it did.
func (s *Source) Require(service string) (*protoregistry.Files, error) {
	s.Want(service)
	if files := s.await(service, reflectTimeout+maxWait); files != nil || s == nil {
		return files, nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return nil, s.err
}

func (s *Source) await(name string, limit time.Duration) *protoregistry.Files {
	if files := s.Lookup(name); files != nil || s == nil {
		return files
	}
	s.mu.Lock()
	reading, started := s.reading, s.started
	s.mu.Unlock()
	if reading != nil {
		select {
		case <-reading:
		case <-time.After(time.Until(started.Add(limit))):
		}
	}
	return s.Lookup(name)
}

// Want says that a client has called service. If the user's files lack it and reflection is due,
// that starts in the background.
func (s *Source) Want(service string) {
	if s == nil || s.reflect == nil || defines(s.given, service) {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.reading != nil || time.Now().Before(s.next) {
		return
	}
	s.reading, s.started = make(chan struct{}), time.Now()
	go func() { s.finish(s.reflect(context.Background())) }()
}

// finish keeps the last schema after a failure, unless the service has said that it has none.
func (s *Source) finish(files *protoregistry.Files, err error) {
	if err == nil || errors.Is(err, errRefused) {
		s.reflected.Store(files)
	}
	s.mu.Lock()
	wait, firstFailure := refreshAfter, err != nil && s.retry == 0
	switch {
	case err == nil:
		s.retry = 0
	case errors.Is(err, errRefused):
		s.retry, wait = maxRetry, maxRetry
	default:
		s.retry = min(max(minRetry, 2*s.retry), maxRetry)
		wait = s.retry
	}
	close(s.reading)
	s.reading, s.next, s.err = nil, time.Now().Add(wait), err
	s.mu.Unlock()
	if firstFailure {
		s.logger.Warn("cannot read the service's protobuf schema: without one, fields are compared by number, and only a route can make a method a read: give --proto", "why", err)
	}
}
