package rest

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/darkfork/darkfork/internal/payload"
)

const (
	maxResponse = 256 << 20
	maxMessage  = 500
)

// Requests go straight to a Transport, which follows no redirect and here ignores HTTP_PROXY, so
// a token is sent only to the address that was given.
var defaultTransport http.RoundTripper = &http.Transport{IdleConnTimeout: 4 * time.Second, MaxIdleConnsPerHost: 4, MaxResponseHeaderBytes: 64 << 10}

// A Client makes requests. The zero value is ready to use.
type Client struct {
	// Transport carries the requests. Nil means a shared one that connects directly.
	Transport http.RoundTripper
}

// Send makes one request and returns the response, whatever its status, with up to limit bytes
// of its body. Errors do not quote the URL, which may hold a secret.
func (c Client) Send(ctx context.Context, method, url string, header http.Header, body []byte, limit int64) (*Response, error) {
	r, err := http.NewRequestWithContext(ctx, method, url, bytes.NewReader(body))
	if err != nil {
		return nil, errors.New("the address is not a URL")
	}
	if header != nil {
		r.Header = header
	}
	res, err := cmp.Or(c.Transport, defaultTransport).RoundTrip(r)
	if err == nil {
		defer res.Body.Close()
		body, err = io.ReadAll(io.LimitReader(res.Body, limit))
	}
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return nil, errors.New("no answer in time")
	case err != nil:
		return nil, err
	}
	return &Response{res.StatusCode, res.Header, body}, nil
}

// A Response is an HTTP response whose body has been read, up to a limit.
type Response struct {
	Status int
	Header http.Header
	Body   []byte
}

// Err returns a StatusError unless the status is a 2xx.
func (r *Response) Err() error {
	if r.Status/100 == 2 {
		return nil
	}
	return Errorf(r.Status, "it answered %d", r.Status)
}

// ErrNotDarkfork is wrapped in the error of a Call whose response did not come from a Handler.
var ErrNotDarkfork = errors.New("and not as darkfork does")

// Call sends in as JSON, unless it is nil, to a Handler, and decodes the response into out.
func (c Client) Call(ctx context.Context, method, url, token string, in, out any) error {
	header := http.Header{}
	if token != "" {
		header.Set("Authorization", "Bearer "+token)
	}
	var body []byte
	var err error
	if in != nil {
		header.Set("Content-Type", "application/json")
		if body, err = json.Marshal(in); err != nil {
			return err
		}
	}
	res, err := c.Send(ctx, method, url, header, body, maxResponse)
	if err != nil {
		return err
	}
	if err := res.Err(); err != nil {
		var failure StatusError
		_ = json.Unmarshal(res.Body, &failure) // another kind of server may have responded
		if failure.Message == "" {
			return fmt.Errorf("%w, %w", err, ErrNotDarkfork)
		}
		return &StatusError{res.Status, payload.Truncate(failure.Message, maxMessage)}
	}
	if json.Unmarshal(res.Body, out) != nil {
		return fmt.Errorf("it answered %d, %w", res.Status, ErrNotDarkfork)
	}
	return nil
}
