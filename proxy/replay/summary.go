package replay

import (
	"maps"
	"sync"
)

// maxNamed is how many clients or entries with one problem are named in the log.
const maxNamed = 5

// A Summary is what a shard has done.
type Summary struct {
	// Clients is how many the shard has.
	Clients int
	// Total is the shard's jobs: its clients or, with From, their requests. Done
	// of them are done, and Earlier of those were before this call of Run.
	Total, Done, Earlier int
	// Finished says that all are done and stored, and AlreadyFinished that they
	// were before this call, which sent nothing.
	Finished, AlreadyFinished bool

	// Pairs is how many this call made. Of them, Failed have no usable answer from
	// a service, and Refused have a 4xx from production. Retries is how often a
	// request was sent again.
	Pairs, Failed, Refused, Retries int
	// Problems counts the jobs that this call could not do in full, by cause.
	Problems map[string]int
	// Skipped counts the lines or entries of the input that are not replayed, by cause.
	Skipped map[string]int
}

// A tally is the Summary while workers add to it.
type tally struct {
	mu      sync.Mutex
	started bool
	Summary
}

func (t *tally) start(earlier int, finished bool) {
	t.started, t.Earlier, t.Done, t.Finished, t.AlreadyFinished = true, earlier, earlier, finished, finished
}

func (t *tally) add(to *int) int {
	t.mu.Lock()
	defer t.mu.Unlock()
	*to++
	return *to
}

// finish counts a job, and returns how many have had its problem.
func (t *tally) finish(problem string) int {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.Done++; problem == "" {
		return 0
	}
	return increase(&t.Problems, problem, 1)
}

func increase(counts *map[string]int, cause string, by int) int {
	if *counts == nil {
		*counts = map[string]int{}
	}
	if by > 0 {
		(*counts)[cause] += by
	}
	return (*counts)[cause]
}

func (t *tally) result() *Summary {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.started {
		return nil
	}
	s := t.Summary
	s.Problems = maps.Clone(s.Problems)
	return &s
}
