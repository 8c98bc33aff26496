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

// A lease is one item of a table. It holds no time of day, so no two clocks need agree:
// its holder keeps changing the beat, and others take it once they have seen one beat
// for its whole length.
type lease struct {
	holder, beat string // with no holder, it is free
	length       time.Duration
}

func leaseKey() item { return item{"tenant": text(".leader"), "id": text("lease")} }

// A term is one leadership, from one election.
type term struct {
	*table
	holder string
	turn   sync.Mutex // DynamoDB refuses a write to an item that a transaction is checking
	beat   string     // the last that it is known to have written; guarded by turn

	unsure atomic.Bool // a Save has failed since the last Load, and may still be on its way
}

var errDeposed = errors.New("another orchestrator holds the lease")

func (t *table) readLease(ctx context.Context, timeout time.Duration) (lease, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	got, err := t.client.GetItem(ctx, &dynamodb.GetItemInput{TableName: t.name, Key: leaseKey(), ConsistentRead: new(true)})
	if err != nil {
		return lease{}, err
	}
	length, _ := time.ParseDuration(textOf(got.Item, "length")) // there is none before the first election
	return lease{textOf(got.Item, "holder"), textOf(got.Item, "beat"), length}, nil
}

// write gives the lease to holder if it is this term's, or still has the beat. The first
// lets the SDK repeat a write whose answer was lost.
func (t *term) write(ctx context.Context, holder, beat string) error {
	t.turn.Lock()
	defer t.turn.Unlock()
	ctx, cancel := context.WithTimeout(ctx, t.callTimeout())
	defer cancel()
	i := leaseKey()
	i["holder"], i["beat"], i["length"] = text(holder), text(rand.Text()), text(t.lease.String())
	_, err := t.client.PutItem(ctx, &dynamodb.PutItemInput{
		TableName: t.name, Item: i, ConditionExpression: new("attribute_not_exists(beat) OR holder = :holder OR beat = :beat"),
		ExpressionAttributeValues: item{":holder": text(t.holder), ":beat": text(beat)},
	})
	if _, refused := errors.AsType[*types.ConditionalCheckFailedException](err); refused {
		return errDeposed
	}
	if err == nil {
		t.beat = textOf(i, "beat")
	}
	return err
}

func (t *table) Lead(ctx context.Context, lead func(context.Context, Shelf) error) error {
	own := &term{table: t, holder: rand.Text()}
	elected, err := own.campaign(ctx)
	if err != nil {
		return err
	}
	ctx, end := context.WithCancelCause(ctx)
	var keeping sync.WaitGroup
	keeping.Go(func() { own.keep(ctx, elected, end) })
	defer func() {
		end(nil)
		keeping.Wait()
		_ = own.write(context.WithoutCancel(ctx), "", "") // or else it lapses
	}()
	return lead(ctx, own)
}

// campaign returns when it sent the write that won.
func (t *term) campaign(ctx context.Context) (time.Time, error) {
	var seen lease
	var since time.Time
	for look := time.Tick(t.lease / looksPerLease); ; {
		now, err := t.readLease(ctx, t.lease)
		if err != nil {
			return time.Time{}, err
		}
		if now != seen {
			seen, since = now, time.Now()
		}
		if sent := time.Now(); seen.holder == "" || sent.Sub(since) >= seen.length {
			if err := t.write(ctx, t.holder, seen.beat); !errors.Is(err, errDeposed) {
				return sent, err
			}
		}
		select {
		case <-look:
		case <-ctx.Done():
			return time.Time{}, ctx.Err()
		}
	}
}

// keep renews the lease. Without a renewal it ends the term a quarter of the lease early.
func (t *term) keep(ctx context.Context, renewed time.Time, end context.CancelCauseFunc) {
	left := func() time.Duration { return t.lease*3/4 - time.Since(renewed) }
	lapse := time.AfterFunc(left(), func() { end(fmt.Errorf("DynamoDB took no renewal of the lease for %v", t.lease*3/4)) })
	defer lapse.Stop()
	for beat := time.Tick(t.lease / 4); ; {
		select {
		case <-beat:
		case <-ctx.Done():
			return
		}
		sent := time.Now()
		switch err := t.write(ctx, t.holder, ""); {
		case err == nil:
			renewed = sent
			lapse.Reset(left())
		case errors.Is(err, errDeposed):
			end(err)
		}
	}
}
