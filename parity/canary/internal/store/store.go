// Package store elects one leader among orchestrators, and stores its experiments for the next
// leader.
package store

import (
	"context"
	"errors"
	"strings"
	"time"
)

// A Store is shared by a group of orchestrators, and elects their leader.
type Store interface {
	// Lead waits to be elected, calls lead, and resigns when that returns. The context passed to
	// lead is canceled before another orchestrator can be elected.
	Lead(ctx context.Context, lead func(context.Context, Documents) error) error
}

// Documents is a leader's access to the stored documents, by tenant and id. It is valid only
// during that leader's term.
type Documents interface {
	// Load returns up to limit documents with the greatest ids, sorted by id.
	Load(ctx context.Context, tenant string, limit int) ([]Document, error)
	// Save adds or replaces a document atomically. A Save that returns an error may still take
	// effect, but not after the next Load.
	Save(ctx context.Context, tenant string, d Document) error
}

// A Document is one experiment.
type Document struct {
	ID   string
	JSON []byte
}

// Open opens a folder or dynamodb://TABLE, and checks that it can be reached. If a leader dies,
// another takes over within about lease.
func Open(ctx context.Context, location string, lease time.Duration) (Store, error) {
	if table, ok := strings.CutPrefix(location, "dynamodb://"); ok {
		return openTable(ctx, table, lease)
	}
	if strings.Contains(location, "://") || strings.HasPrefix(location, "dynamodb:") {
		return nil, errors.New("give a folder on this machine, or dynamodb://TABLE")
	}
	return openFolder(location, lease)
}

// pollsPerLease is how many times in one lease a standby checks whether it can lead.
const pollsPerLease = 8
