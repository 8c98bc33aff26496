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

// OAuth2 is the client credentials grant. Its values may hold {{env.NAME}}.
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
	// After freshTokens in a row that production never took, a 401 is not the
	// token's age, and gets a new one only every distrustEvery.
	freshTokens   = 3
	distrustEvery = 10 * time.Second
)

// tokens holds the one access token that all workers use. A nil one has none.
type tokens struct {
	config  clientcredentials.Config
	client  *http.Client
	giveUp  time.Duration
	renewal *semaphore.Weighted

	mu                 sync.Mutex
	token              string
	fetchedAt, renewAt time.Time // renewAt is zero if the token does not expire
	untaken            int
}

func (r *replay) newTokens() (*tokens, error) {
	var errs []error
	fill := func(key, text string) string {
		filled, err := placeholder.FillEnv(text)
		if err != nil {
			errs = append(errs, fmt.Errorf("%s %w", key, err))
		}
		return filled
	}
	o, t := r.OAuth2, &tokens{giveUp: r.GiveUpAfter, renewal: semaphore.NewWeighted(1)}
	t.config = clientcredentials.Config{
		TokenURL: fill("token_url", o.TokenURL), ClientID: fill("client_id", o.ClientID), ClientSecret: fill("client_secret", o.ClientSecret),
		Scopes: o.Scopes, EndpointParams: url.Values{},
	}
	for name, value := range o.Params {
		t.config.EndpointParams.Set(name, fill("params", value))
	}
	// A redirect would carry the secret to a host that nobody named.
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

func (t *tokens) current() (token string, everHadOne bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.renewAt.IsZero() || time.Now().Before(t.renewAt) {
		token = t.token
	}
	return token, !t.fetchedAt.IsZero()
}

// get returns a token that is still good. One worker fetches it while the rest wait.
func (t *tokens) get(ctx context.Context) (string, error) {
	if err := t.renewal.Acquire(ctx, 1); err != nil {
		return "", err
	}
	defer t.renewal.Release(1)
	token, everHadOne := t.current()
	if token != "" {
		return token, nil
	}
	patience := backoff.WithMaxTries(maxTries)
	if everHadOne {
		patience = backoff.WithMaxElapsedTime(t.giveUp)
	}
	fresh, err := backoff.Retry(ctx, func() (*oauth2.Token, error) { return t.fetch(ctx) }, backoff.WithBackOff(newPauses()), patience)
	if err != nil {
		return "", fmt.Errorf("oauth2: cannot get a token: %w", backoff.AsRetryError(err).LastErr)
	}

	t.mu.Lock()
	defer t.mu.Unlock()
	t.token, t.fetchedAt, t.renewAt = fresh.AccessToken, time.Now(), fresh.Expiry
	if t.untaken++; !fresh.Expiry.IsZero() {
		t.renewAt = fresh.Expiry.Add(-min(time.Until(fresh.Expiry)/4, time.Minute))
	}
	return t.token, nil
}

// fetch's errors leave out the server's answer, which may echo the secret.
func (t *tokens) fetch(ctx context.Context) (*oauth2.Token, error) {
	token, err := t.config.Token(context.WithValue(ctx, oauth2.HTTPClient, t.client))
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		status := refusal.Response.StatusCode
		if status >= http.StatusInternalServerError || status == http.StatusTooManyRequests {
			return nil, fmt.Errorf("token_url answered %d: try again when it is back", status)
		}
		return nil, backoff.Permanent(fmt.Errorf("token_url answered %d %q: check client_id, client_secret and scopes", status, payload.Truncate(refusal.ErrorCode, 24)))
	}
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return nil, fmt.Errorf("%w: check token_url", failure.Err)
	}
	if err != nil || !httpguts.ValidHeaderFieldValue(token.AccessToken) {
		return nil, errors.New("the answer holds no access_token: check token_url")
	}
	return token, nil
}

// accepted notes that production took a token.
func (t *tokens) accepted(token string) {
	if token == "" {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if token == t.token {
		t.untaken = 0
	}
}

// refused drops a token after a 401, and reports whether the next will be another.
func (t *tokens) refused(token string) bool {
	if token == "" {
		return false
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if token == t.token && (t.untaken < freshTokens || time.Since(t.fetchedAt) >= distrustEvery) {
		t.token = ""
	}
	return token != t.token
}
