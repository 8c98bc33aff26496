package translate

import (
	"container/list"
	"context"
	"hash/maphash"
	"sync"
	"time"
)

const (
	// entryOverhead is what an entry takes beside its key and its value.
	entryOverhead = 200
	// traceSlots is how many forgotten ids are remembered as forgotten, at most.
	traceSlots = 1 << 20
)

// A memory is the Store of one process.
//
// Most values are never used: the cookie of a visitor who leaves, the token of a form that is not
// sent. So a new entry is on trial until it is used, and those on trial are evicted first. An id
// needs no trial, since it may be used days later.
type memory struct {
	size func() int64
	ttl  time.Duration

	mu               sync.Mutex
	entries          map[string]*list.Element // of *stored
	trial, kept      queue
	traces           hashSet // of forgotten ids
	evicted, expired int64
}

// A queue holds entries, the one that was used last at the front.
type queue struct {
	list.List
	bytes int64
}

type stored struct {
	Entry
	used  time.Time
	queue *queue
}

func (s *stored) size() int64 { return int64(len(s.Key) + len(s.Value) + entryOverhead) }

// MemoryStats are the figures of the store in memory.
type MemoryStats struct {
	Entries, Bytes, MaxBytes int64
	// Evicted counts the entries that made room for others, and Expired those that outlived the TTL.
	Evicted, Expired int64
}

func newMemory(size func() int64, ttl time.Duration) *memory {
	return &memory{size: size, ttl: ttl, traces: hashSet{size: traceSlots}, entries: map[string]*list.Element{}}
}

func (m *memory) Get(_ context.Context, keys []string) ([]string, error) {
	values := make([]string, len(keys))
	for i, key := range keys {
		values[i] = m.get(key)
	}
	return values, nil
}

func (m *memory) get(key string) string {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.entries[key] != nil {
		now := time.Now()
		if m.expire(now); m.entries[key] != nil {
			s := m.remove(m.entries[key])
			m.add(s, &m.kept, now)
			return s.Value
		}
	}
	if m.traces.has(maphash.String(seed, key)) {
		return value{class: forgotten}.encode()
	}
	return ""
}

func (m *memory) Put(_ context.Context, entries []Entry) error {
	now := time.Now()
	m.mu.Lock()
	defer m.mu.Unlock()
	m.expire(now)
	for _, entry := range entries {
		to := &m.trial
		if e := m.entries[entry.Key]; e != nil {
			to = m.remove(e).queue
		}
		if decode(entry.Value).isID() {
			to = &m.kept
		}
		m.add(&stored{Entry: entry}, to, now)
	}
	for size := m.size(); m.trial.bytes+m.kept.bytes > size; {
		from := &m.trial
		if from.bytes <= size/5 { // a new session must last until its next request
			from = &m.kept
		}
		m.forget(from.Back())
		m.evicted++
	}
	return nil
}

func (m *memory) add(s *stored, to *queue, now time.Time) {
	s.used, s.queue = now, to
	to.bytes += s.size()
	m.entries[s.Key] = to.PushFront(s)
}

func (m *memory) remove(e *list.Element) *stored {
	s := e.Value.(*stored)
	s.queue.Remove(e)
	s.queue.bytes -= s.size()
	delete(m.entries, s.Key)
	return s
}

func (m *memory) expire(now time.Time) {
	for _, q := range [...]*queue{&m.trial, &m.kept} {
		for e := q.Back(); e != nil && now.Sub(e.Value.(*stored).used) >= m.ttl; e = q.Back() {
			m.forget(e)
			m.expired++
		}
	}
}

// forget removes an entry. An id leaves a trace, or it would be taken for one that both paths share.
func (m *memory) forget(e *list.Element) {
	if s := m.remove(e); decode(s.Value).class == mintedID {
		m.traces.add(maphash.String(seed, s.Key))
	}
}

func (m *memory) stats() MemoryStats {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.expire(time.Now())
	return MemoryStats{Entries: int64(len(m.entries)), Bytes: m.trial.bytes + m.kept.bytes, MaxBytes: m.size(), Evicted: m.evicted, Expired: m.expired}
}
