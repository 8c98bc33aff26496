// Package store elects one leader among orchestrators, and keeps what it writes for the next.
package store

import (
	"context"
	"errors"
	"strings"
	"time"
)

// A Store is shared by the orchestrators of which one is to lead.
type Store interface {
	// Lead waits to be elected, calls lead, and resigns when that returns. The context
	// that lead gets ends before any other can be elected.
	Lead(ctx context.Context, lead func(context.Context, Shelf) error) error
}

// A Shelf holds documents by tenant and id, for as long as its leader leads.
type Shelf interface {
	// Load returns the documents with the greatest ids, up to limit, in the order of their ids.
	Load(ctx context.Context, tenant string, limit int) ([]Document, error)
	// Save adds or replaces a document, whole or not at all. One that has failed may have
	// held, but not later than the next Load.
	Save(ctx context.Context, tenant string, d Document) error
}

// A Document is one experiment.
type Document struct {
	ID   string
	JSON []byte
}

// Open checks that a folder or dynamodb://TABLE can be reached. Others take over from a
// leader that dies within about lease.
func Open(ctx context.Context, location string, lease time.Duration) (Store, error) {
	if table, ok := strings.CutPrefix(location, "dynamodb://"); ok {
		return openTable(ctx, table, lease)
	}
	if strings.Contains(location, "://") || strings.HasPrefix(location, "dynamodb:") {
		return nil, errors.New("give a folder on this machine, or dynamodb://TABLE")
	}
	return openFolder(location, lease)
}

// looksPerLease is how often those who wait look whether they can lead.
const looksPerLease = 8
