package state

import (
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"slices"
	"sync"

	"github.com/darkfork/darkfork/internal/files"
)

// A Store is one shard's state, locked against other processes. It is safe for concurrent
// use. Changes that are made during a save are stored together by the next one.
type Store struct {
	// Earlier is what an earlier process left. It is nil for a new shard.
	Earlier *State

	name, owner string
	leased      bool
	release     func() // unlocks a local state, or stops renewing a lease
	startRenew  func()
	version     string // of the file; only the goroutine that is saving uses it

	mu        sync.Mutex
	saveEnded sync.Cond
	saving    bool
	state     State // with every change so far; its Serial numbers them
	saved     State // as it was last stored
	failed    int   // the Serial of the last save that failed
	err       error // of that save
}

// Open locks and reads a shard's state in folder, and changes nothing before the first Advance.
// If the state is in S3 and its owner was killed, Open takes leaseTime.
func Open(ctx context.Context, folder, run string, shard int, plan Plan, logger *slog.Logger) (*Store, error) {
	return open(ctx, folder, State{Run: run, Shard: shard, Plan: plan}, files.InS3(folder), logger)
}

func open(ctx context.Context, folder string, fresh State, leased bool, logger *slog.Logger) (s *Store, err error) {
	s = &Store{name: location(folder, fresh.Run, fresh.Shard), owner: rand.Text(), leased: leased, startRenew: func() {}, state: fresh}
	s.saveEnded.L = &s.mu
	if leased {
		// The lease is still needed while a stopped run finishes its clients.
		renewCtx, cancel := context.WithCancel(context.WithoutCancel(ctx))
		var renewing sync.WaitGroup
		s.startRenew = sync.OnceFunc(func() { renewing.Go(func() { s.renewLease(renewCtx) }) })
		s.release = func() { cancel(); renewing.Wait() }
	} else {
		s.release, err = lockLocal(ctx, folder, s.name, fresh.Run, 0)
		if err != nil {
			return nil, err
		}
	}
	if err := s.resume(ctx, logger); err != nil {
		s.release()
		return nil, err
	}
	s.state.Owner = s.owner
	return s, nil
}

// resume takes up what an earlier process left, if anything.
func (s *Store) resume(ctx context.Context, logger *slog.Logger) (err error) {
	s.Earlier, s.version, err = load(ctx, s.name, s.state.Run, s.state.Shard)
	if err != nil || s.Earlier == nil {
		return err
	}
	if err := s.state.check(s.state.Run, s.Earlier.Plan); err != nil {
		return err
	}
	s.state, s.saved = s.Earlier.clone(), *s.Earlier
	if !s.leased || s.Earlier.Owner == "" || s.Earlier.Finished {
		return nil
	}
	logger.Info("the state is locked: waiting to see whether its process still runs", "at_most", leaseTime)
	return s.awaitLease(ctx)
}

// Advance stores a new position. The records of the jobs that it counts as done must be stored
// already.
func (s *Store) Advance(ctx context.Context, to Position, finished bool) error {
	err := s.update(ctx, func(state *State) {
		state.Position, state.Finished = to, finished
		state.Wrote = slices.DeleteFunc(state.Wrote, func(job int) bool { return to.Done(job) && !s.Earlier.MayHaveWritten(job) })
	})
	if err == nil {
		s.startRenew()
	}
	return err
}

// NoteWrite stores that a job is about to send a write. After an error, it must not send one.
func (s *Store) NoteWrite(ctx context.Context, job int) error {
	err := s.update(ctx, func(state *State) { state.Wrote = append(state.Wrote, job) })
	if err != nil { // if a later save works, the job can still be resumed
		s.mu.Lock()
		defer s.mu.Unlock()
		s.state.Wrote = slices.DeleteFunc(s.state.Wrote, func(noted int) bool { return noted == job })
	}
	return err
}

// Saved returns the state as it was last stored.
func (s *Store) Saved() State {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.saved
}

// Close unlocks the state. A lease that cannot be given back runs out by itself.
func (s *Store) Close(ctx context.Context) {
	s.release()
	if s.leased && s.saved.Owner == s.owner && !s.saved.Finished && !errors.Is(s.err, errTakenOver) {
		_ = s.update(ctx, func(state *State) { state.Owner = "" })
	}
}

// update changes the state, and returns once a save that holds the change has ended.
func (s *Store) update(ctx context.Context, change func(*State)) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	change(&s.state)
	s.state.Serial++
	for serial := s.state.Serial; s.saved.Serial < serial; {
		switch {
		case s.failed >= serial || errors.Is(s.err, errTakenOver):
			return s.err
		case s.saving:
			s.saveEnded.Wait()
			continue
		}
		s.saving = true
		snapshot := s.state.clone()
		s.mu.Unlock()
		err := s.save(ctx, snapshot)
		s.mu.Lock()
		s.saving = false
		if err == nil {
			s.saved = snapshot
		} else {
			s.failed, s.err = snapshot.Serial, err
		}
		s.saveEnded.Broadcast()
	}
	return nil
}

var errTakenOver = errors.New("another darkfork process has taken the run over: let that one finish")

// maxSaveTries bounds how often one save starts again because the file was not as expected.
const maxSaveTries = 3

// save replaces the file, unless another process has saved it since this one did.
func (s *Store) save(ctx context.Context, snapshot State) error {
	for tries := 1; ; tries++ {
		version, err := files.WriteIf(ctx, s.name, s.version, snapshot.encode())
		if err == nil {
			s.version = version
			return nil
		}
		if !errors.Is(err, files.ErrChanged) || tries == maxSaveTries {
			return saveError(err)
		}
		// The file may hold a save of this process whose answer was lost. Or it was deleted,
		// and must be put back, since nothing else says which writes were sent.
		found, version, err := load(ctx, s.name, snapshot.Run, snapshot.Shard)
		if err != nil {
			return err
		}
		if found != nil && found.Owner != s.owner {
			return errTakenOver
		}
		s.version = version
	}
}
