package firehosetest

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"

	"github.com/aws/aws-sdk-go-v2/aws"
)

// Config returns AWS settings that make the SDK call f directly, with no socket, as
// testing/synctest requires.
func (f *Fake) Config(context.Context) (aws.Config, error) {
	return aws.Config{Region: "us-east-1", BaseEndpoint: new("http://127.0.0.1"), HTTPClient: f, Credentials: Key("dummy")}, nil
}

// A Key provides dummy credentials with this access key.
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
