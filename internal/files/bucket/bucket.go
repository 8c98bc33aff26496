// Package bucket lists, reads and writes objects in S3. Every call has a timeout and a limited
// number of retries, and every error is one line that names the object.
package bucket

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/darkfork/darkfork/internal/awsconfig"
)

// Scheme starts every location in S3.
const Scheme = "s3://"

const (
	callTimeout     = 20 * time.Second
	maxTries        = 8 // unless the AWS settings set the maximum attempts
	firstRetryDelay = 100 * time.Millisecond
	idleConns       = 128 // more than any caller uses at once
)

// Old buckets have capitals and underscores in their names.
var validName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]*$`)

// Parse splits s3://bucket/key. The key is literal, not a URL path, so %, ?, # and .. have no
// special meaning.
func Parse(location string) (name, key string, err error) {
	name, key, _ = strings.Cut(strings.TrimPrefix(location, Scheme), "/")
	if !validName.MatchString(name) { // do not quote the name: it may be an access key and its secret
		return "", "", errors.New("s3:// must be followed by the name of a bucket, as in s3://bucket/key")
	}
	return name, key, nil
}

// A Bucket is safe for concurrent use.
type Bucket struct {
	*connection
	name                string
	timeout, retryDelay time.Duration
}

// Open returns the bucket and the key of location. It makes no call to S3.
func Open(ctx context.Context, location string) (b *Bucket, key string, err error) {
	name, key, err := Parse(location)
	if err != nil {
		return nil, "", err
	}
	conn, err := cachedConnection(ctx)
	if err != nil {
		return nil, "", fmt.Errorf("%s: %w", location, err)
	}
	return &Bucket{conn, name, callTimeout, firstRetryDelay}, key, nil
}

// Location returns key as s3://bucket/key.
func (b *Bucket) Location(key string) string { return Scheme + b.name + "/" + key }

// A connection is an S3 client, with the AWS settings that it was made from.
type connection struct {
	client  *s3.Client
	config  aws.Config
	environ []string
	regions sync.Map // bucket name -> the region to use, which S3's responses may correct
}

var cache struct {
	sync.Mutex
	*connection
}

// cachedConnection reuses one client until the environment changes, so that writing a file
// every few seconds does not assume a role and reconnect each time.
func cachedConnection(ctx context.Context) (*connection, error) {
	cache.Lock()
	defer cache.Unlock()
	environ := os.Environ()
	if cache.connection != nil && slices.Equal(cache.environ, environ) {
		return cache.connection, nil
	}
	config, err := awsconfig.Load(ctx)
	if err != nil {
		return nil, err
	}
	client := s3.NewFromConfig(config, func(o *s3.Options) {
		o.UsePathStyle = o.BaseEndpoint != nil
		o.Retryer, o.RetryMaxAttempts = aws.NopRetryer{}, 0                       // the SDK's retries would not cover reading the body
		o.ResponseChecksumValidation = aws.ResponseChecksumValidationWhenRequired // a range has no checksum
		if c, ok := o.HTTPClient.(*awshttp.BuildableClient); ok {
			o.HTTPClient = c.WithTransportOptions(func(t *http.Transport) {
				t.MaxIdleConns, t.MaxIdleConnsPerHost = idleConns, idleConns
			})
		}
	})
	cache.connection = &connection{client: client, config: config, environ: environ}
	return cache.connection, nil
}

func (conn *connection) tries() uint { return uint(cmp.Or(conn.config.RetryMaxAttempts, maxTries)) }
