package store

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"github.com/darkfork/darkfork/internal/awsconfig"
)

// A table is a Store in a DynamoDB table with the string keys tenant and id.
type table struct {
	client client
	name   *string
	lease  time.Duration
}

// A client has the few calls that a table makes. With a *dynamodb.Client in its place, the linker would
// keep all of DynamoDB's, which take 1.6 MB.
type client struct {
	GetItem            call[dynamodb.GetItemInput, dynamodb.GetItemOutput]
	PutItem            call[dynamodb.PutItemInput, dynamodb.PutItemOutput]
	TransactWriteItems call[dynamodb.TransactWriteItemsInput, dynamodb.TransactWriteItemsOutput]
	Query              call[dynamodb.QueryInput, dynamodb.QueryOutput]
}

type call[In, Out any] func(context.Context, *In, ...func(*dynamodb.Options)) (*Out, error)

type item = map[string]types.AttributeValue

func stringAttr(value string) types.AttributeValue { return &types.AttributeValueMemberS{Value: value} }

func stringOf(i item, name string) string {
	if value, ok := i[name].(*types.AttributeValueMemberS); ok {
		return value.Value
	}
	return ""
}

// slowCallTimeout is for calls that do not block a renewal of the lease.
const slowCallTimeout = 15 * time.Second

// callTimeout is for writes. It is short because a renewal waits for any write in progress.
func (t *table) callTimeout() time.Duration { return t.lease / 4 }

func openTable(ctx context.Context, name string, lease time.Duration) (*table, error) {
	if name == "" {
		return nil, errors.New("name a table, as in dynamodb://darkfork-canary")
	}
	config, err := awsconfig.Load(ctx)
	if err != nil {
		return nil, err
	}
	c := dynamodb.NewFromConfig(config)
	t := &table{client{c.GetItem, c.PutItem, c.TransactWriteItems, c.Query}, &name, lease}
	if _, err = t.readLease(ctx, slowCallTimeout); err != nil {
		return nil, fmt.Errorf("it needs a table in %s with the partition key tenant and the sort key id, both strings: %w", config.Region, err)
	}
	return t, nil
}

func (t *term) Load(ctx context.Context, tenant string, limit int) ([]Document, error) {
	// A new heartbeat makes sure that a failed Save cannot take effect after this read.
	if t.saveInDoubt.Swap(false) {
		if err := t.writeLease(ctx, t.holder, ""); err != nil {
			t.saveInDoubt.Store(true)
			return nil, err
		}
	}
	ctx, cancel := context.WithTimeout(ctx, slowCallTimeout)
	defer cancel()
	query := &dynamodb.QueryInput{
		TableName: t.name, ConsistentRead: new(true), ScanIndexForward: new(false), Limit: new(int32(limit)),
		KeyConditionExpression: new("tenant = :tenant"), ExpressionAttributeValues: item{":tenant": stringAttr(tenant)},
	}
	var documents []Document
	for more := true; more && len(documents) < limit; {
		page, err := t.client.Query(ctx, query)
		if err != nil {
			return nil, err
		}
		for _, i := range page.Items[:min(len(page.Items), limit-len(documents))] {
			documents = append(documents, Document{stringOf(i, "id"), []byte(stringOf(i, "experiment"))})
		}
		query.ExclusiveStartKey, more = page.LastEvaluatedKey, len(page.LastEvaluatedKey) > 0
	}
	slices.Reverse(documents)
	return documents, nil
}

// Save is conditional on the lease having this term's latest heartbeat. So a leader that was
// paused cannot overwrite its successor's data, and a write that timed out cannot take effect
// after the next renewal.
func (t *term) Save(ctx context.Context, tenant string, d Document) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	ctx, cancel := context.WithTimeout(ctx, t.callTimeout())
	defer cancel()
	_, err := t.client.TransactWriteItems(ctx, &dynamodb.TransactWriteItemsInput{TransactItems: []types.TransactWriteItem{
		{ConditionCheck: &types.ConditionCheck{
			TableName: t.name, Key: leaseKey(), ConditionExpression: new("beat = :beat"), ExpressionAttributeValues: item{":beat": stringAttr(t.heartbeat)},
		}},
		{Put: &types.Put{TableName: t.name, Item: item{"tenant": stringAttr(tenant), "id": stringAttr(d.ID), "experiment": stringAttr(string(d.JSON))}}},
	}})
	if err != nil {
		t.saveInDoubt.Store(true)
	}
	return err
}
