// Package bucket lists, reads and writes objects in S3. Every call has a
// deadline and is tried a bounded number of times, and every error is one line
// that names the object.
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
	callTimeout = 20 * time.Second
	maxTries    = 8 // unless the AWS settings give a number
	firstPause  = 100 * time.Millisecond
	idleConns   = 128 // more than any caller uses at once
)

// Old buckets have capitals and underscores in their names.
var validName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]*$`)

// Parse splits s3://bucket/key. The key is taken literally: it is no URL path,
// so %, ?, # and .. mean nothing in it.
func Parse(location string) (name, key string, err error) {
	name, key, _ = strings.Cut(strings.TrimPrefix(location, Scheme), "/")
	if !validName.MatchString(name) { // not quoted: it may be a key and its secret
		return "", "", errors.New("s3:// must be followed by the name of a bucket, as in s3://bucket/key")
	}
	return name, key, nil
}

// A Bucket may be used from many goroutines.
type Bucket struct {
	*account
	name           string
	timeout, pause time.Duration
}

// Open returns the bucket and the key of location. It makes no call to S3.
func Open(ctx context.Context, location string) (b *Bucket, key string, err error) {
	name, key, err := Parse(location)
	if err != nil {
		return nil, "", err
	}
	a, err := currentAccount(ctx)
	if err != nil {
		return nil, "", fmt.Errorf("%s: %w", location, err)
	}
	return &Bucket{a, name, callTimeout, firstPause}, key, nil
}

// Location returns key as s3://bucket/key.
func (b *Bucket) Location(key string) string { return Scheme + b.name + "/" + key }

// An account is S3 as the AWS settings reach it.
type account struct {
	client  *s3.Client
	config  aws.Config
	environ []string
	regions sync.Map // of the buckets that proved to be in another region, by name
}

var current struct {
	sync.Mutex
	*account
}

// currentAccount keeps credentials and connections for as long as the
// environment that they came from stands, so that a file written every few
// seconds does not assume a role each time.
func currentAccount(ctx context.Context) (*account, error) {
	current.Lock()
	defer current.Unlock()
	environ := os.Environ()
	if current.account != nil && slices.Equal(current.environ, environ) {
		return current.account, nil
	}
	config, err := awsconfig.Load(ctx)
	if err != nil {
		return nil, err
	}
	client := s3.NewFromConfig(config, func(o *s3.Options) {
		o.UsePathStyle = o.BaseEndpoint != nil
		o.Retryer, o.RetryMaxAttempts = aws.NopRetryer{}, 0                       // the SDK's tries would not cover a body
		o.ResponseChecksumValidation = aws.ResponseChecksumValidationWhenRequired // a range has no checksum
		if c, ok := o.HTTPClient.(*awshttp.BuildableClient); ok {
			o.HTTPClient = c.WithTransportOptions(func(t *http.Transport) {
				t.MaxIdleConns, t.MaxIdleConnsPerHost = idleConns, idleConns
			})
		}
	})
	current.account = &account{client: client, config: config, environ: environ}
	return current.account, nil
}

func (a *account) tries() uint { return uint(cmp.Or(a.config.RetryMaxAttempts, maxTries)) }
