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

// An attempt is one request, which must pass region on to the SDK and be done
// with its answer when it returns.
type attempt func(ctx context.Context, region func(*s3.Options)) error

// errBroken marks an answer that began well, and so is worth asking for again.
var errBroken = errors.New("the answer broke off")

// call repeats do while its failure may pass, and starts no try after three
// timeouts' worth of time.
func (b *Bucket) call(ctx context.Context, timeout time.Duration, do attempt) error {
	pauses := &backoff.ExponentialBackOff{InitialInterval: b.pause, Multiplier: 2, RandomizationFactor: 0.5, MaxInterval: 50 * b.pause}
	_, err := backoff.Retry(ctx, func() (struct{}, error) {
		return struct{}{}, b.try(ctx, timeout, do)
	}, backoff.WithBackOff(pauses), backoff.WithMaxTries(b.tries()), backoff.WithMaxElapsedTime(3*timeout))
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
	// Asked for apart, since a refusal by STS would pass for one by S3.
	if _, err := b.config.Credentials.Retrieve(ctx); err != nil {
		return backoff.Permanent(noCredentials(err))
	}
	region, _ := b.regions.LoadOrStore(b.name, b.config.Region)
	in := func(o *s3.Options) { o.Region = region.(string) }
	err := do(ctx, in)
	if home := answerIn(err).region; home != "" && home != region {
		b.regions.Store(b.name, home)
		region = home
		err = do(ctx, in)
	}
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return fmt.Errorf("S3 did not answer within %v", timeout.Round(time.Millisecond))
	case mayPass(err):
		return err
	}
	return backoff.Permanent(err)
}

func mayPass(err error) bool {
	return errors.Is(err, errBroken) ||
		answerIn(err).status == http.StatusOK || // a listing that was cut
		retry.IsErrorRetryables(retry.DefaultRetryables).IsErrorRetryable(err) == aws.TrueTernary
}

// An answer is what S3 said beside an error.
type answer struct {
	status int    // 0 if it said nothing
	region string // of the bucket, if it told
}

func answerIn(err error) answer {
	if e, ok := errors.AsType[*smithyhttp.ResponseError](err); ok && e.Response != nil && e.Response.Response != nil {
		return answer{e.Response.StatusCode, e.Response.Header.Get("X-Amz-Bucket-Region")}
	}
	return answer{}
}
