package firehose

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/firehose"
	"github.com/aws/aws-sdk-go-v2/service/firehose/types"
)

// A stream is one Firehose stream, reached through the SDK.
type stream struct {
	name   string
	load   func(context.Context) (aws.Config, error)
	client atomic.Pointer[sdk.Client] // nil when the settings are to be read again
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

// put returns the packs that Firehose did not take, and why. It makes one call, and
// a second if the credentials are refused, since they may just have been replaced.
func (s *stream) put(ctx context.Context, packs [][]byte) (failed [][]byte, why *fault) {
	if failed, why = s.call(ctx, packs); why != nil && why.fix == fixCredentials {
		return s.call(ctx, failed)
	}
	return failed, why
}

func (s *stream) call(ctx context.Context, packs [][]byte) (failed [][]byte, why *fault) {
	client, err := s.connect(ctx)
	if err == nil && client.Options().Credentials != nil {
		// The call would ask too, but its error would not say that this is what failed.
		_, err = client.Options().Credentials.Retrieve(ctx)
	}
	if err != nil {
		s.client.Store(nil)
		return packs, newFault(noCredentials, err.Error())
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
		if why = callFault(err); why.fix == fixCredentials {
			s.client.Store(nil) // the SDK reads a credentials file only once
		}
		return packs, why
	}
	for i, entry := range out.RequestResponses {
		if code := aws.ToString(entry.ErrorCode); code != "" || aws.ToString(entry.RecordId) == "" {
			failed, why = append(failed, packs[i]), newFault(code, aws.ToString(entry.ErrorMessage))
			why.kind = someRefused
		}
	}
	return failed, why
}
