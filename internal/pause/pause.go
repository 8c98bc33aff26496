// Package pause has a sleep that a context can end.
package pause

import (
	"context"
	"time"
)

// For waits for d or until ctx is done, and returns ctx's cause.
func For(ctx context.Context, d time.Duration) error {
	if d > 0 {
		select {
		case <-time.After(d):
		case <-ctx.Done():
		}
	}
	return context.Cause(ctx)
}
