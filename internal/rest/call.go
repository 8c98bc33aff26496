package rest

import (
	"bytes"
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
	maxAnswer  = 256 << 20
	maxMessage = 500
)

// A bare Transport follows no redirect and obeys no HTTP_PROXY, so a token goes to the
// address that was given and to no other.
var transport = &http.Transport{IdleConnTimeout: 4 * time.Second, MaxIdleConnsPerHost: 4, MaxResponseHeaderBytes: 64 << 10}

// Send makes one request, and returns an answer of any status with up to limit bytes of
// its body. Its error does not quote the URL, which may hold a secret.
func Send(ctx context.Context, method, url string, header http.Header, body []byte, limit int64) (*Response, error) {
	r, err := http.NewRequestWithContext(ctx, method, url, bytes.NewReader(body))
	if err != nil {
		return nil, errors.New("the address is not a URL")
	}
	if header != nil {
		r.Header = header
	}
	res, err := transport.RoundTrip(r)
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

// An Response has been read to its end, or to a limit.
type Response struct {
	Status int
	Header http.Header
	Body   []byte
}

// Err is a StatusError unless the status is a 2xx.
func (a *Response) Err() error {
	if a.Status/100 == 2 {
		return nil
	}
	return Errorf(a.Status, "it answered %d", a.Status)
}

// ErrNotDarkfork is in the error of a Call that something other than a Handler has answered.
var ErrNotDarkfork = errors.New("and not as darkfork does")

// Call sends in, unless that is nil, to a Handler, and reads its answer into out.
func Call(ctx context.Context, method, url, token string, in, out any) error {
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
	answer, err := Send(ctx, method, url, header, body, maxAnswer)
	if err != nil {
		return err
	}
	if err := answer.Err(); err != nil {
		var refusal StatusError
		_ = json.Unmarshal(answer.Body, &refusal) // something else may have answered
		if refusal.Message == "" {
			return fmt.Errorf("%w, %w", err, ErrNotDarkfork)
		}
		return &StatusError{answer.Status, payload.Truncate(refusal.Message, maxMessage)}
	}
	if json.Unmarshal(answer.Body, out) != nil {
		return fmt.Errorf("it answered %d, %w", answer.Status, ErrNotDarkfork)
	}
	return nil
}
