package store

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"
)

// A lease is the table item that says who leads. It holds no timestamp, so clocks need not
// agree: the holder keeps changing the heartbeat, and a standby takes over once it has seen the
// same heartbeat for the lease's whole length.
type lease struct {
	holder, heartbeat string // an empty holder means that the lease is free
	length            time.Duration
}

func leaseKey() item { return item{"tenant": stringAttr(".leader"), "id": stringAttr("lease")} }

// A term is the Documents of a table from one election until that leader stops.
type term struct {
	*table
	holder    string
	mu        sync.Mutex // serializes writes: DynamoDB rejects one to an item that a transaction is checking
	heartbeat string     // the last one that this term is known to have written; guarded by mu

	saveInDoubt atomic.Bool // a Save has failed since the last Load, and may still take effect
}

var errLeaseLost = errors.New("another orchestrator holds the lease")

func (t *table) readLease(ctx context.Context, timeout time.Duration) (lease, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	got, err := t.client.GetItem(ctx, &dynamodb.GetItemInput{TableName: t.name, Key: leaseKey(), ConsistentRead: new(true)})
	if err != nil {
		return lease{}, err
	}
	length, _ := time.ParseDuration(stringOf(got.Item, "length")) // missing before the first election
	return lease{stringOf(got.Item, "holder"), stringOf(got.Item, "beat"), length}, nil
}

// writeLease gives the lease to holder, with a new heartbeat, provided that this term holds it
// or that it still has the given heartbeat. The first condition lets the SDK retry a write whose
// response was lost.
func (t *term) writeLease(ctx context.Context, holder, heartbeat string) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	ctx, cancel := context.WithTimeout(ctx, t.callTimeout())
	defer cancel()
	i := leaseKey()
	i["holder"], i["beat"], i["length"] = stringAttr(holder), stringAttr(rand.Text()), stringAttr(t.lease.String())
	_, err := t.client.PutItem(ctx, &dynamodb.PutItemInput{
		TableName: t.name, Item: i, ConditionExpression: new("attribute_not_exists(beat) OR holder = :holder OR beat = :beat"),
		ExpressionAttributeValues: item{":holder": stringAttr(t.holder), ":beat": stringAttr(heartbeat)},
	})
	if _, refused := errors.AsType[*types.ConditionalCheckFailedException](err); refused {
		return errLeaseLost
	}
	if err == nil {
		t.heartbeat = stringOf(i, "beat")
	}
	return err
}

func (t *table) Lead(ctx context.Context, lead func(context.Context, Documents) error) error {
	leader := &term{table: t, holder: rand.Text()}
	elected, err := leader.campaign(ctx)
	if err != nil {
		return err
	}
	ctx, end := context.WithCancelCause(ctx)
	var renewals sync.WaitGroup
	renewals.Go(func() { leader.keepAlive(ctx, elected, end) })
	defer func() {
		end(nil)
		renewals.Wait()
		_ = leader.writeLease(context.WithoutCancel(ctx), "", "") // release the lease; if that fails, it expires
	}()
	return lead(ctx, leader)
}

// campaign waits until it gets the lease, and returns the time at which it sent the winning
// write.
func (t *term) campaign(ctx context.Context) (time.Time, error) {
	var seen lease
	var since time.Time
	for tick := time.Tick(t.lease / pollsPerLease); ; {
		current, err := t.readLease(ctx, t.lease)
		if err != nil {
			return time.Time{}, err
		}
		if current != seen {
			seen, since = current, time.Now()
		}
		if sent := time.Now(); seen.holder == "" || sent.Sub(since) >= seen.length {
			if err := t.writeLease(ctx, t.holder, seen.heartbeat); !errors.Is(err, errLeaseLost) {
				return sent, err
			}
		}
		select {
		case <-tick:
		case <-ctx.Done():
			return time.Time{}, ctx.Err()
		}
	}
}

// keepAlive renews the lease until ctx ends. If renewals fail, it ends the term a quarter of the
// lease before a standby could take over.
func (t *term) keepAlive(ctx context.Context, renewed time.Time, end context.CancelCauseFunc) {
	left := func() time.Duration { return t.lease*3/4 - time.Since(renewed) }
	expiry := time.AfterFunc(left(), func() { end(fmt.Errorf("DynamoDB took no renewal of the lease for %v", t.lease*3/4)) })
	defer expiry.Stop()
	for tick := time.Tick(t.lease / 4); ; {
		select {
		case <-tick:
		case <-ctx.Done():
			return
		}
		sent := time.Now()
		switch err := t.writeLease(ctx, t.holder, ""); {
		case err == nil:
			renewed = sent
			expiry.Reset(left())
		case errors.Is(err, errLeaseLost):
			end(err)
		}
	}
}
