package bucket

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	smithyhttp "github.com/aws/smithy-go/transport/http"
	"github.com/cenkalti/backoff/v7"
)

// An attempt makes one request. It must pass region to the SDK, and finish reading the
// response before it returns.
type attempt func(ctx context.Context, region func(*s3.Options)) error

// errTruncated marks a successful response whose body was cut short, which is worth a retry.
var errTruncated = errors.New("the answer broke off")

// call runs do, and retries transient failures. It starts no retry once three times the
// timeout has passed.
func (b *Bucket) call(ctx context.Context, timeout time.Duration, do attempt) error {
	delays := &backoff.ExponentialBackOff{InitialInterval: b.retryDelay, Multiplier: 2, RandomizationFactor: 0.5, MaxInterval: 50 * b.retryDelay}
	_, err := backoff.Retry(ctx, func() (struct{}, error) {
		return struct{}{}, b.try(ctx, timeout, do)
	}, backoff.WithBackOff(delays), backoff.WithMaxTries(b.tries()), backoff.WithMaxElapsedTime(3*timeout))
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	}
	return backoff.AsRetryError(err).LastErr
}

func (b *Bucket) try(ctx context.Context, timeout time.Duration, do attempt) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	// Fetch the credentials separately. Otherwise an error from STS would look like one from
	// S3.
	if _, err := b.config.Credentials.Retrieve(ctx); err != nil {
		return backoff.Permanent(credentialsError(err))
	}
	region, _ := b.regions.LoadOrStore(b.name, b.config.Region)
	inRegion := func(o *s3.Options) { o.Region = region.(string) }
	err := do(ctx, inRegion)
	if actual := responseOf(err).region; actual != "" && actual != region {
		b.regions.Store(b.name, actual)
		region = actual
		err = do(ctx, inRegion)
	}
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return fmt.Errorf("S3 did not answer within %v", timeout.Round(time.Millisecond))
	case isRetryable(err):
		return err
	}
	return backoff.Permanent(err)
}

func isRetryable(err error) bool {
	return errors.Is(err, errTruncated) ||
		responseOf(err).status == http.StatusOK || // a truncated listing
		responseOf(err).status == http.StatusConflict || // a conditional write met another one
		retry.IsErrorRetryables(retry.DefaultRetryables).IsErrorRetryable(err) == aws.TrueTernary
}

// A responseInfo describes the HTTP response behind an error.
type responseInfo struct {
	status int    // 0 if there was no response
	region string // the bucket's region, if the response names it
}

func responseOf(err error) responseInfo {
	if e, ok := errors.AsType[*smithyhttp.ResponseError](err); ok && e.Response != nil && e.Response.Response != nil {
		return responseInfo{e.Response.StatusCode, e.Response.Header.Get("X-Amz-Bucket-Region")}
	}
	return responseInfo{}
}
