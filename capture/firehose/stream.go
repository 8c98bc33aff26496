package firehose

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/firehose"
	"github.com/aws/aws-sdk-go-v2/service/firehose/types"
	"golang.org/x/sync/singleflight"
)

// authorizeTimeout is how long the AWS settings and credentials may take to arrive.
const authorizeTimeout = 30 * time.Second

// A stream is one Firehose stream, reached through the SDK.
type stream struct {
	name   string
	load   func(context.Context) (aws.Config, error)
	client atomic.Pointer[sdk.Client] // nil when the AWS settings must be reloaded

	authorizing singleflight.Group
}

func (s *stream) connect(ctx context.Context) (*sdk.Client, error) {
	if client := s.client.Load(); client != nil {
		return client, nil
	}
	config, err := s.load(ctx)
	if err != nil {
		return nil, err
	}
	// The SDK's own retries would hide failures from the breaker and the window.
	client := sdk.NewFromConfig(config, func(o *sdk.Options) { o.Retryer, o.RetryMaxAttempts = aws.NopRetryer{}, 0 })
	s.client.Store(client)
	return client, nil
}

// authorize returns a client that has its credentials. PutRecordBatch would fetch them too, but
// its error would not identify a credentials problem.
//
// The work goes on after ctx ends, and later calls join it. So credentials that take longer than
// one call may still arrive, and a settings file that hangs blocks only one goroutine.
func (s *stream) authorize(ctx context.Context) (*sdk.Client, error) {
	result := s.authorizing.DoChan("", func() (any, error) {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), authorizeTimeout)
		defer cancel()
		client, err := s.connect(ctx)
		if err == nil && client.Options().Credentials != nil {
			_, err = client.Options().Credentials.Retrieve(ctx)
		}
		if err != nil {
			s.client.Store(nil)
		}
		return client, err
	})
	select {
	case r := <-result:
		return r.Val.(*sdk.Client), r.Err
	case <-ctx.Done():
		return nil, errors.New("the AWS settings or credentials have not arrived in time")
	}
}

// put returns the packs that Firehose did not accept, and why. It makes one call, and a second
// if the credentials are rejected, since they may just have been rotated.
func (s *stream) put(ctx context.Context, packs [][]byte) (failed [][]byte, putErr *putError) {
	failed, putErr = s.call(ctx, packs)
	if putErr != nil && putErr.fix == fixCredentials {
		return s.call(ctx, failed)
	}
	return failed, putErr
}

func (s *stream) call(ctx context.Context, packs [][]byte) (failed [][]byte, putErr *putError) {
	client, err := s.authorize(ctx)
	if err != nil {
		return packs, newPutError(nameNoCredentials, err.Error())
	}

	in := &sdk.PutRecordBatchInput{DeliveryStreamName: &s.name, Records: make([]types.Record, len(packs))}
	for i, pack := range packs {
		in.Records[i].Data = pack
	}
	out, err := client.PutRecordBatch(ctx, in)
	if err == nil && len(out.RequestResponses) != len(packs) {
		err = errors.New("the answer does not say what became of each record: is the endpoint Firehose?")
	}
	if err != nil {
		putErr = classifyError(err)
		if putErr.fix == fixCredentials {
			s.client.Store(nil) // the SDK reads a credentials file only once
			s.authorizing.Forget("")
		}
		return packs, putErr
	}
	for i, entry := range out.RequestResponses {
		if code := aws.ToString(entry.ErrorCode); code != "" || aws.ToString(entry.RecordId) == "" {
			failed = append(failed, packs[i])
			putErr = newPutError(code, aws.ToString(entry.ErrorMessage))
			putErr.kind = packsRejected
		}
	}
	return failed, putErr
}
