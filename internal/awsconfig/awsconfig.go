// Package awsconfig loads the AWS settings for darkfork's AWS clients.
package awsconfig

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/smithy-go/logging"
)

var errNoRegion = errors.New("no AWS region is set: set AWS_REGION, as in us-east-1")

// Load reads the standard credentials, region and endpoint settings. It does not fetch
// credentials yet.
func Load(ctx context.Context) (aws.Config, error) {
	c, err := config.LoadDefaultConfig(ctx, config.WithLogger(logging.Nop{}))
	switch {
	case err != nil:
		return c, fmt.Errorf("the AWS settings: %w", err)
	case c.Region == "":
		return c, errNoRegion
	}
	return c, nil
}

// CheckRegion fails if the settings are known to name no region, which is the one error of Load
// that is surely a mistake. It reads the settings' files only if no variable names a region, and
// then waits for at most a second.
func CheckRegion(ctx context.Context) error {
	if env, _ := config.NewEnvConfig(); env.Region != "" {
		return nil
	}
	loaded := make(chan error, 1)
	go func() {
		_, err := Load(ctx)
		loaded <- err
	}()
	select {
	case err := <-loaded:
		if errors.Is(err, errNoRegion) {
			return err
		}
	case <-time.After(time.Second):
	}
	return nil
}
