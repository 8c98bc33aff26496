package parity

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/darkfork/darkfork/capture/lake"
	"github.com/darkfork/darkfork/internal/lakeread"
	"github.com/darkfork/darkfork/internal/pause"
)

const (
	// retryPause is the least time after a failure that makes a Live start again.
	retryPause = 2 * time.Second
	// After a file is deleted, the lake is read again. If files go on being deleted, that takes at most one part in
	// this many of the time.
	rereadShare = 20
)

// Run follows the lake until ctx ends. It starts again if a file that it has read is rewritten or deleted, or if an
// accept rule ends. A failure shows in Status, and Run keeps trying.
func (l *Live) Run(ctx context.Context) {
	var closing sync.WaitGroup
	defer closing.Wait()
	for share := time.Duration(0); ctx.Err() == nil; share = rereadShare {
		started := time.Now()
		s, err := l.follow(ctx, share)
		if errors.Is(err, lakeread.ErrRewritten) {
			err = nil
		}
		l.publish(nil, err)
		if s != nil {
			closing.Go(func() { s.users.Wait(); s.sharded.close() })
		}
		if err != nil {
			_ = pause.For(ctx, max(retryPause, min(time.Since(started), time.Minute))) // the loop checks ctx
		}
	}
	l.publish(nil, ctx.Err())
}

// follow reads the lake from its start, and then its new records. It returns its score once it has to start again.
// A deleted file makes it do so only after share times as long as the first read took.
func (l *Live) follow(ctx context.Context, share time.Duration) (*liveScore, error) {
	cfg, err := l.options.validate()
	if err != nil {
		return nil, err
	}
	follower, err := l.lake.Follow()
	if err != nil {
		return nil, err
	}
	s := newLiveScore(cfg)
	l.update(func() { l.status.Records = 0 })
	started := time.Now()
	var mayReread, versioned time.Time
	for {
		err := l.readOn(ctx, s, follower)
		if follower.Broken() {
			return s, err
		}
		l.publish(s, err)
		now := time.Now()
		if mayReread.IsZero() && err == nil {
			mayReread, versioned = now.Add(share*now.Sub(started)), now
		}
		if now.Sub(versioned) > maxUnchangedVersionAge {
			l.update(func() { l.status.Version++ })
			versioned = now
		}
		how := cfg.judge.comparison
		if follower.Deleted() && !now.Before(mayReread) || !maps.Equal(how.accepted, acceptedAt(cfg.judge.now(), how.rules)) {
			return s, nil
		}
		if err := pause.For(ctx, follower.Interval()); err != nil {
			return s, err
		}
	}
}

// readOn adds the lake's new records to s. It keeps others from judging s only if there are any.
func (l *Live) readOn(ctx context.Context, s *liveScore, follower *lakeread.Follower) error {
	locked := false
	lock := sync.OnceFunc(func() {
		locked = l.scoring.Acquire(context.WithoutCancel(ctx), 1) == nil
		l.update(func() { l.status.Version++ }) // so that no earlier verdict is given while a large file is read
	})
	defer func() {
		if locked {
			l.scoring.Release(1)
		}
	}()
	err := follower.Read(ctx, func(b lakeread.Batch) {
		lock()
		s.add(lake.Batch(b))
		l.update(func() { l.status.Records += len(b.Records) })
	})
	if follower.Broken() {
		lock()
		l.update(l.withdraw)
		s.abandoned = true // before anyone can judge it
		return err
	}
	if damage := follower.OpenDamage(); locked || !slices.Equal(damage, s.openDamage) {
		lock()
		runs := s.merge(damage)
		l.update(func() {
			s.runs = runs
			l.growth++
			l.status.Version++
			l.setError(err)
		})
	}
	return err
}

func (l *Live) update(change func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	change()
}

// publish makes s the score that requests judge, unless there is an error. With a nil s, they wait for the next.
func (l *Live) publish(s *liveScore, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if err != nil && s != l.current { // it has never been read whole
		s = nil
	}
	if s != l.current {
		l.current, l.status.Loading = s, s == nil
		l.wake()
	}
	l.setError(err)
}

// withdraw makes requests wait for the next score. It needs l.mu.
func (l *Live) withdraw() {
	l.current, l.status.Loading = nil, true
	l.wake()
}

// setError needs l.mu.
func (l *Live) setError(err error) {
	var text string
	if err != nil {
		text = err.Error()
	}
	if l.err = err; text != l.status.Error {
		l.status.Error = text
		l.wake()
	}
}

// wake needs l.mu.
func (l *Live) wake() {
	l.status.Version++
	close(l.changed)
	l.changed = make(chan struct{})
}
