package state

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/gofrs/flock"

	"github.com/darkfork/darkfork/internal/pause"
)

// S3 has no lock that ends with its process, so a state there is leased: its owner saves it
// every renewInterval, and a state that stays the same for leaseTime is free. No clocks are
// compared. An owner that was only slow finds out at its next save, which is conditional.
const (
	renewInterval = 2 * time.Second
	leaseTime     = 10 * time.Second
	pollInterval  = time.Second / 4
)

func busyError(run string) error {
	return fmt.Errorf("another darkfork process is replaying the run %q: let it finish, or stop it", run)
}

// lockLocal locks the file called name, in a local folder, until unlock is called or the
// process ends. It tries for as long as wait.
func lockLocal(ctx context.Context, folder, name, run string, wait time.Duration) (unlock func(), err error) {
	if err := os.MkdirAll(folder, 0o750); err != nil {
		return nil, saveError(err)
	}
	lock := flock.New(name + ".lock")
	for waited := time.Duration(0); ; waited += pollInterval {
		switch locked, err := lock.TryLock(); {
		case err != nil:
			return nil, saveError(err)
		case locked:
			return func() { _ = lock.Close() }, nil
		case waited >= wait:
			return nil, busyError(run)
		}
		if err := pause.For(ctx, pollInterval); err != nil {
			return nil, err
		}
	}
}

// awaitLease watches a state that has an owner. It returns an error if the owner saves it.
func (s *Store) awaitLease(ctx context.Context) error {
	for start := time.Now(); time.Since(start) < leaseTime; {
		if err := pause.For(ctx, pollInterval); err != nil {
			return err
		}
		_, version, err := load(ctx, s.name, s.state.Run, s.state.Shard)
		if err != nil {
			return err
		}
		if version != s.version {
			return busyError(s.state.Run)
		}
	}
	return nil
}

// renewLease saves the state every renewInterval until ctx ends. It ignores errors, since the
// next save that matters reports one that lasts.
func (s *Store) renewLease(ctx context.Context) {
	for pause.For(ctx, renewInterval) == nil {
		_ = s.update(ctx, func(*State) {})
	}
}
