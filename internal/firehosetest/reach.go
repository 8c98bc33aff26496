package firehosetest

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"

	"github.com/aws/aws-sdk-go-v2/aws"
)

// Env is the variables that point a process's SDK at url, and at nothing else.
func Env(url string) []string {
	return []string{
		"AWS_ENDPOINT_URL=" + url, "AWS_REGION=us-east-1", "AWS_ACCESS_KEY_ID=dummy", "AWS_SECRET_ACCESS_KEY=dummy",
		"AWS_EC2_METADATA_DISABLED=true", "AWS_CONFIG_FILE=" + os.DevNull, "AWS_SHARED_CREDENTIALS_FILE=" + os.DevNull,
	}
}

// Config makes the SDK call f with no socket between, as testing/synctest needs.
func (f *Fake) Config(context.Context) (aws.Config, error) {
	return aws.Config{Region: "us-east-1", BaseEndpoint: new("http://127.0.0.1"), HTTPClient: f, Credentials: Key("dummy")}, nil
}

// A Key is credentials with this access key.
type Key string

// Retrieve implements aws.CredentialsProvider.
func (k Key) Retrieve(context.Context) (aws.Credentials, error) {
	return aws.Credentials{AccessKeyID: string(k), SecretAccessKey: "dummy"}, nil
}

// Do implements aws.HTTPClient.
func (f *Fake) Do(r *http.Request) (_ *http.Response, err error) {
	defer func() {
		if cause := recover(); cause == http.ErrAbortHandler { //nolint:errorlint // it is a panic's value, which nothing wraps
			err = errors.Join(errors.New("the connection was cut"), r.Context().Err())
		} else if cause != nil {
			panic(cause)
		}
	}()
	w := httptest.NewRecorder()
	f.ServeHTTP(w, r)
	return w.Result(), nil
}
