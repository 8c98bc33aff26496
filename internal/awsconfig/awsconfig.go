// Package awsconfig loads the AWS settings for darkfork's AWS clients.
package awsconfig

import (
	"context"
	"errors"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/smithy-go/logging"
)

// Load reads the standard credentials, region and endpoint settings. It does not fetch
// credentials yet.
func Load(ctx context.Context) (aws.Config, error) {
	c, err := config.LoadDefaultConfig(ctx, config.WithLogger(logging.Nop{}))
	switch {
	case err != nil:
		return c, fmt.Errorf("the AWS settings: %w", err)
	case c.Region == "":
		return c, errors.New("no AWS region is set: set AWS_REGION, as in us-east-1")
	}
	return c, nil
}
