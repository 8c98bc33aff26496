package replay

import (
	"maps"
	"sync"
)

// maxLogged limits how many clients or entries with the same problem are logged.
const maxLogged = 5

// A Summary is what a shard has done.
type Summary struct {
	// Clients is the number of clients in the shard.
	Clients int
	// Total is the number of jobs in the shard: its clients or, with From, their
	// requests. Done is how many of those are done, including the Earlier ones that were
	// done before this call of Run.
	Total, Done, Earlier int
	// Finished means that all jobs are done and stored. AlreadyFinished means that this
	// was so before this call, which therefore sent nothing.
	Finished, AlreadyFinished bool

	// Pairs is the number of pairs that this call made. Of those, Failed have no usable
	// answer from a service, and Refused have a 4xx from production. Retries counts the
	// times that a request was sent again.
	Pairs, Failed, Refused, Retries int
	// Unknown is the number of jobs that a stop or a kill cut short around a write, in this
	// call or an earlier one. Their clients are not sent again, and are inconclusive.
	Unknown int
	// Problems counts the jobs that this call could not complete, by cause.
	Problems map[string]int
	// Skipped counts the lines or entries of the input that are not replayed, by cause.
	Skipped map[string]int
}

// stats is a Summary that several workers can update.
type stats struct {
	mu      sync.Mutex
	started bool
	Summary
}

func (s *stats) start(earlier int, finished bool) {
	s.started = true
	s.Earlier, s.Done = earlier, earlier
	s.Finished, s.AlreadyFinished = finished, finished
}

// increment adds one to a field of s, and returns its new value.
func (s *stats) increment(field *int) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	*field++
	return *field
}

// finishJob counts a job as done, and returns how many jobs have had the same problem.
func (s *stats) finishJob(problem string) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.Done++
	if problem == "" {
		return 0
	}
	return addCount(&s.Problems, problem, 1)
}

func addCount(counts *map[string]int, cause string, by int) int {
	if *counts == nil {
		*counts = map[string]int{}
	}
	if by > 0 {
		(*counts)[cause] += by
	}
	return (*counts)[cause]
}

// snapshot returns a copy of the Summary, or nil if the run has not started.
func (s *stats) snapshot() *Summary {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.started {
		return nil
	}
	summary := s.Summary
	summary.Problems = maps.Clone(summary.Problems)
	return &summary
}
