package parity

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/darkfork/darkfork/capture/lake"
	"github.com/darkfork/darkfork/internal/lakeread"
)

const (
	// The newest judgement is kept, and older ones up to these limits on all together.
	maxCachedRuns    = 8
	maxCachedClients = 100_000

	// If judging takes over slowJudgement, a query for a client or a pair is answered from an outdated judgement
	// of at most this age. A pair itself never changes.
	slowJudgement          = 100 * time.Millisecond
	maxClientAge           = 2 * time.Second
	maxPairAge             = time.Minute
	maxHistoryAge          = time.Minute
	maxUnchangedVersionAge = 15 * time.Second // time alone can change a verdict, as when a sidecar goes silent
)

// A Live follows a lake as it grows, and judges its runs on request. It keeps the records in a compressed
// temporary file, and writes nothing else. It is safe for concurrent use.
type Live struct {
	lake    *lakeread.Lake
	options Options

	scoring *semaphore.Weighted // held while the score grows or is judged
	trying  *semaphore.Weighted

	mu      sync.Mutex
	status  Status
	err     error
	changed chan struct{} // closed and replaced when Loading or err changes
	current *liveScore    // nil while loading
	growth  int           // counts the changes of the score
}

// A Status says how far a Live is.
type Status struct {
	Version int    `json:"version"` // grows whenever a result may have changed
	Loading bool   `json:"loading"` // the lake is being read from its start
	Records int    `json:"records"` // read so far
	Error   string `json:"error,omitempty"`
}

// A Query asks a Live for a result. Its fields are those of [Options], and an empty Run means the options' own.
type Query struct {
	Run, Client, Cause, Pair string
	KeepPairs                bool
}

// A RunInfo describes one run of a lake.
type RunInfo struct {
	Name    string    `json:"name"`
	Source  string    `json:"source"`
	Scope   string    `json:"scope,omitempty"`
	Last    time.Time `json:"last"`
	Clients int       `json:"clients"`
}

// Follow returns a Live for a folder, a file or an S3 prefix. It reads nothing before [Live.Run].
func Follow(l *lake.Lake, o Options) (*Live, error) {
	o.Command = o.commandFor(locationOf(l))
	if o.Suggest || o.Client+o.Cause+o.Pair != "" || o.Wait != 0 {
		return nil, errors.New("a lake that is followed takes no Suggest, Client, Cause, Pair or Wait")
	}
	if _, err := o.validate(); err != nil {
		return nil, err
	}
	since := (*lakeread.Lake)(l).Since(o.Since)
	if _, err := since.Follow(); err != nil {
		return nil, err
	}
	return &Live{
		lake: since, options: o, scoring: semaphore.NewWeighted(1), trying: semaphore.NewWeighted(1),
		status: Status{Loading: true}, changed: make(chan struct{}),
	}, nil
}

// Status never waits.
func (l *Live) Status() Status {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.status
}

// Runs returns the lake's runs, newest first. It waits as Result does.
func (l *Live) Runs(ctx context.Context) ([]RunInfo, error) {
	return withScore(ctx, l, func(s *liveScore) ([]RunInfo, error) {
		l.mu.Lock()
		defer l.mu.Unlock()
		return s.runs, nil
	})
}

// Result returns what [Run] would for the records so far. It waits until the lake has been read to its end
// once, and fails while a part of it cannot be read. Results share memory, so do not change one.
func (l *Live) Result(ctx context.Context, q Query) (*Result, error) {
	o := l.options
	o.Run, o.Client, o.Cause, o.Pair = cmp.Or(q.Run, o.Run), q.Client, q.Cause, q.Pair
	asked, err := newQuery(o)
	if err != nil {
		return nil, err
	}
	return withScore(ctx, l, func(s *liveScore) (*Result, error) {
		j := s.config.judge
		j.run, j.query, j.keepPairs = o.Run, asked, q.KeepPairs
		return l.answer(ctx, s, j)
	})
}

func (l *Live) answer(ctx context.Context, s *liveScore, j judge) (_ *Result, err error) {
	for _, judged := range l.cachedFor(s, j) {
		if result, err := judged.explainFor(j); !errors.Is(err, ErrNotFound) {
			return result, err
		}
	}
	if j.query.pair != "" {
		if j.run, err = s.runOfPair(j); err != nil {
			return nil, err
		}
	}
	judged, err := l.judgeWhole(ctx, s, j.run)
	if err == nil {
		if result, err := judged.explainFor(j); !errors.Is(err, ErrNotFound) {
			return result, err
		}
	} else if j.query.pair == "" || !errors.Is(err, ErrInvalid) {
		return nil, err
	}
	// The run's own result lacks what was asked for. This finds it after all, or says what to try.
	if err := l.scoring.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer l.scoring.Release(1)
	if judged, err = s.judge(ctx, j); err != nil {
		return nil, err
	}
	return judged.explainFor(j)
}

// withScore calls use with the score of the whole lake, whose temporary files stay until it returns. If that
// score is abandoned meanwhile, it waits for the next.
func withScore[T any](ctx context.Context, l *Live, use func(*liveScore) (T, error)) (answer T, _ error) {
	for {
		s, err := l.loaded(ctx)
		if err != nil {
			return answer, err
		}
		answer, err = use(s)
		s.users.Done()
		if !errors.Is(err, errAbandoned) {
			return answer, err
		}
	}
}

// loaded waits until the lake has been read to its end, or cannot be read. It adds the caller to the score's users.
func (l *Live) loaded(ctx context.Context) (*liveScore, error) {
	for {
		l.mu.Lock()
		s, err, changed := l.current, l.err, l.changed
		if s != nil && err == nil {
			s.users.Add(1)
		}
		l.mu.Unlock()
		if s != nil || err != nil {
			return s, err
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// cachedFor returns the judgements of s that are recent enough to answer j's query.
func (l *Live) cachedFor(s *liveScore, j judge) (recent []*liveJudgement) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, c := range s.cache {
		isCurrent := c.version == l.status.Version
		servesFor := func(maxAge time.Duration) bool {
			return isCurrent || c.took > slowJudgement && (c.growth == l.growth || time.Since(c.at) <= maxAge)
		}
		switch {
		case j.query.pair != "" && servesFor(maxPairAge),
			c.run == j.run && j.query.client != "" && servesFor(maxClientAge),
			c.run == j.run && isCurrent:
			recent = append(recent, c)
		}
	}
	return recent
}

// judgeWhole returns the current judgement of a run.
func (l *Live) judgeWhole(ctx context.Context, s *liveScore, run string) (*liveJudgement, error) {
	if err := l.scoring.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer l.scoring.Release(1)
	j := s.config.judge
	j.run = run
	if cached := l.cachedFor(s, j); len(cached) > 0 { // another request has made it meanwhile
		return cached[0], nil
	}
	l.mu.Lock()
	version, growth, isCurrent := l.status.Version, l.growth, l.current == s
	l.mu.Unlock()
	if !isCurrent {
		return nil, errAbandoned
	}
	// Others may be waiting for this judgement, so it is finished even if its caller goes away.
	judged, err := s.judge(context.WithoutCancel(ctx), j)
	if err != nil {
		return nil, err
	}
	judged.version, judged.growth = version, growth

	l.mu.Lock()
	defer l.mu.Unlock()
	cache, clients := []*liveJudgement{judged}, len(judged.result.Results)
	for _, c := range s.cache {
		if n := len(c.result.Results); c.run != run && len(cache) < maxCachedRuns && clients+n <= maxCachedClients {
			cache, clients = append(cache, c), clients+n
		}
	}
	s.cache = cache
	return judged, nil
}
