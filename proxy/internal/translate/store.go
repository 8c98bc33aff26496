package translate

import (
	"context"
	"time"
)

// A Store keeps what has been learned. Its keys and values hold live sessions, so one that
// leaves the process must encrypt them. It is safe for concurrent use.
type Store interface {
	// Get returns the value of each key, or "" if it has none. It renews their time to live.
	Get(ctx context.Context, keys []string) ([]string, error)
	// Put stores the entries, in order.
	Put(ctx context.Context, entries []Entry) error
}

// An Entry is a key of a Store, and its value.
type Entry struct{ Key, Value string }

// A SharedStore is a Store that several sidecars use. Through it, each also learns which of the
// others' test legs it must wait for.
type SharedStore interface {
	Store
	// Claim stores c until Release is called with it, or its TTL has passed.
	Claim(ctx context.Context, c Claim) error
	Release(ctx context.Context, c Claim) error
	// IsClaimed reports whether one of the keys has a Claim that arrived before that time.
	IsClaimed(ctx context.Context, keys []string, before time.Time) (bool, error)
}

// A Claim says that a request's test leg is under way, and that later ones with one of its Keys
// must wait for it. Those are apart from the keys of entries, and as secret.
type Claim struct {
	ID      string
	Keys    []string
	Arrived time.Time // by the sidecar's clock, to the microsecond
	TTL     time.Duration
}
