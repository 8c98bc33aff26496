package replay

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v7"
	"golang.org/x/net/http/httpguts"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"
	"golang.org/x/sync/semaphore"

	"github.com/darkfork/darkfork/internal/payload"
	"github.com/darkfork/darkfork/internal/placeholder"
)

// OAuth2 configures the client credentials grant. Its values may hold {{env.NAME}}.
type OAuth2 struct {
	TokenURL     string   `yaml:"token_url"`
	ClientID     string   `yaml:"client_id"`
	ClientSecret string   `yaml:"client_secret"`
	Scopes       []string `yaml:"scopes"`
	// Params are more fields for the token request, such as audience.
	Params map[string]string `yaml:"params"`
}

const (
	tokenTimeout = 30 * time.Second
	// Once production has refused maxUnacceptedTokens new tokens in a row, its 401s are
	// not caused by expiry. A new token is then fetched only every refetchInterval.
	maxUnacceptedTokens = 3
	refetchInterval     = 10 * time.Second
)

// A tokenSource fetches and caches the access token that all workers share. It is nil
// without OAuth2, when every token is "".
type tokenSource struct {
	config      clientcredentials.Config
	client      *http.Client
	giveUpAfter time.Duration
	fetchLock   *semaphore.Weighted

	mu                 sync.Mutex
	token              string
	fetchedAt, renewAt time.Time // renewAt is zero if the token does not expire
	unaccepted         int       // tokens fetched since production last accepted one
}

func (r *replay) newTokenSource() (*tokenSource, error) {
	var errs []error
	fill := func(key, text string) string {
		filled, err := placeholder.FillEnv(text)
		if err != nil {
			errs = append(errs, fmt.Errorf("%s %w", key, err))
		}
		return filled
	}
	o := r.OAuth2
	t := &tokenSource{giveUpAfter: r.GiveUpAfter, fetchLock: semaphore.NewWeighted(1)}
	t.config = clientcredentials.Config{
		TokenURL: fill("token_url", o.TokenURL), ClientID: fill("client_id", o.ClientID), ClientSecret: fill("client_secret", o.ClientSecret),
		Scopes: o.Scopes, EndpointParams: url.Values{},
	}
	for name, value := range o.Params {
		t.config.EndpointParams.Set(name, fill("params", value))
	}
	// Do not follow redirects, which would send the secret to a host that is not
	// configured.
	t.client = &http.Client{Timeout: tokenTimeout, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	switch u, err := url.Parse(t.config.TokenURL); {
	case len(errs) > 0:
		return nil, errs[0]
	case err != nil || u.Host == "" || u.Scheme != "https" && u.Scheme != "http":
		return nil, errors.New("token_url is not a URL: write one such as https://login.example/oauth/token")
	case o.ClientID == "" || o.ClientSecret == "":
		return nil, errors.New("it needs a client_id and a client_secret, as in '{{env.CLIENT_SECRET}}'")
	}
	return t, nil
}

func (t *tokenSource) current() (token string, everHadOne bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.renewAt.IsZero() || time.Now().Before(t.renewAt) {
		token = t.token
	}
	return token, !t.fetchedAt.IsZero()
}

// get returns a valid token. If there is none, one caller fetches it while the others
// wait.
func (t *tokenSource) get(ctx context.Context) (string, error) {
	if err := t.fetchLock.Acquire(ctx, 1); err != nil {
		return "", err
	}
	defer t.fetchLock.Release(1)
	token, everHadOne := t.current()
	if token != "" {
		return token, nil
	}
	retryLimit := backoff.WithMaxTries(maxTries)
	if everHadOne {
		retryLimit = backoff.WithMaxElapsedTime(t.giveUpAfter)
	}
	fresh, err := backoff.Retry(ctx, func() (*oauth2.Token, error) { return t.fetch(ctx) }, backoff.WithBackOff(newBackOff()), retryLimit)
	if err != nil {
		return "", fmt.Errorf("oauth2: cannot get a token: %w", backoff.AsRetryError(err).LastErr)
	}

	t.mu.Lock()
	defer t.mu.Unlock()
	t.token = fresh.AccessToken
	t.fetchedAt = time.Now()
	t.renewAt = fresh.Expiry
	t.unaccepted++
	if !fresh.Expiry.IsZero() {
		t.renewAt = fresh.Expiry.Add(-min(time.Until(fresh.Expiry)/4, time.Minute))
	}
	return t.token, nil
}

// fetch requests a new token. Its errors leave out the response's body, which may echo
// the secret.
func (t *tokenSource) fetch(ctx context.Context) (*oauth2.Token, error) {
	token, err := t.config.Token(context.WithValue(ctx, oauth2.HTTPClient, t.client))
	if retrieveErr, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		status := retrieveErr.Response.StatusCode
		if status >= http.StatusInternalServerError || status == http.StatusTooManyRequests {
			return nil, fmt.Errorf("token_url answered %d: try again when it is back", status)
		}
		return nil, backoff.Permanent(fmt.Errorf("token_url answered %d %q: check client_id, client_secret and scopes", status, payload.Truncate(retrieveErr.ErrorCode, 24)))
	}
	if urlErr, ok := errors.AsType[*url.Error](err); ok {
		return nil, fmt.Errorf("%w: check token_url", urlErr.Err)
	}
	if err != nil || !httpguts.ValidHeaderFieldValue(token.AccessToken) {
		return nil, errors.New("the answer holds no access_token: check token_url")
	}
	return token, nil
}

// markAccepted records that production accepted a token.
func (t *tokenSource) markAccepted(token string) {
	if token == "" {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if token == t.token {
		t.unaccepted = 0
	}
}

// invalidate drops a token after a 401, within the limit of maxUnacceptedTokens. It
// reports whether a retry would use a different token.
func (t *tokenSource) invalidate(token string) bool {
	if token == "" {
		return false
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if token == t.token && (t.unaccepted < maxUnacceptedTokens || time.Since(t.fetchedAt) >= refetchInterval) {
		t.token = ""
	}
	return token != t.token
}
