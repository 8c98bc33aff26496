package translate

import (
	"context"
	"slices"
	"time"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/internal/pause"
)

// Sidecars that share a store keep one order through it. Each claims its client and its minted values
// when production has answered, and until the test leg has ended and they are learned.

const (
	// claimDelay is how long after its arrival a request looks for claims. Production does not wait for
	// a claim to be stored, so the client's next request can overtake it. It outlasts the 100 ms
	// for which a container's CPU limit can stop a sidecar, and the making of a connection.
	claimDelay = 250 * time.Millisecond
	// The pause between two looks grows from minPoll to maxPoll.
	minPoll, maxPoll = time.Millisecond, 100 * time.Millisecond
	// maxClaimed bounds the values that one request claims, or looks for claims on.
	maxClaimed = 256
)

// senderKeys returns the keys that the client's writes or reads claim.
func (x *Translation) senderKeys(write bool) (keys []string) {
	prefix := "read "
	if write {
		prefix = "write "
	}
	for _, sender := range x.senders() {
		keys = append(keys, prefix+sender)
	}
	return keys
}

func (x *Translation) claimShared(ctx context.Context) {
	p := &x.progress
	if !p.await(ctx, identified|testEnded, time.Now().Add(claimDelay)) || p.has(testEnded) && len(x.announced) == 0 || !p.has(identified) {
		return
	}
	keys := slices.Clone(x.announced[:min(len(x.announced), maxClaimed)])
	if x.Ordered {
		keys = append(keys, x.senderKeys(x.write)...)
	}
	if len(keys) > 0 {
		// The leg may wait for one Timeout, and then run for another.
		x.claim = &Claim{ID: x.ID, Keys: keys, Arrived: x.Arrived, TTL: 2 * x.Timeout}
		_ = x.translator.shared.Claim(ctx, *x.claim) // the others cannot reach a store that is down either
	}
}

func (x *Translation) releaseShared(ctx context.Context) {
	if x.claim != nil {
		_ = x.translator.shared.Release(context.WithoutCancel(ctx), *x.claim) // even in a stop; if it fails, the claim expires
	}
}

func (x *Translation) awaitShared(ctx context.Context, w wait) capture.Failure {
	x.noteKeys()
	keys := slices.Concat(x.toTest.first, x.senderKeys(true))
	if x.write {
		keys = append(keys, x.senderKeys(false)...)
	}
	if pause.For(ctx, time.Until(x.Arrived.Add(min(claimDelay, x.Timeout/2)))) != nil {
		return capture.Canceled
	}
	// A client's next leg gets here only after this sidecar's earlier ones, so it seldom has long to wait.
	for start := time.Now(); ; {
		if w.parallel && time.Now().After(w.lagging) {
			keys = x.toTest.first
		}
		switch claimed, err := x.translator.shared.IsClaimed(ctx, keys, x.Arrived); {
		case err != nil:
			return storeFailure(ctx)
		case !claimed:
			return ""
		case time.Now().After(w.backlog):
			return capture.Behind
		case pause.For(ctx, min(max(minPoll, time.Since(start)/16), maxPoll)) != nil:
			return capture.Canceled
		}
	}
}
