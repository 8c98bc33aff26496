package canary

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/darkfork/darkfork/internal/pause"
	"github.com/darkfork/darkfork/internal/rest"
)

// A Client calls whichever of its orchestrators is the leader. If only standbys respond, it
// retries for 30 s.
type Client struct {
	URLs []string
	// Token is the admin token or the tenant's. Only Announce and Abort send it.
	Token string

	client rest.Client // makes the HTTP requests
}

const (
	clientPollInterval = 500 * time.Millisecond
	// Reads are answered from memory. Writes wait for the store, and perhaps for proxies.
	readTimeout  = 5 * time.Second
	writeTimeout = 30 * time.Second

	electionTimeout = 30 * time.Second
	outageTimeout   = 2 * time.Minute
)

// Announce queues an experiment on a version, and returns it. If the same announcement was made
// before, it returns that experiment, which may have ended.
func (c Client) Announce(ctx context.Context, a Announcement) (e Experiment, err error) {
	err = c.call(ctx, http.MethodPost, "", a, &e)
	return e, err
}

// Abort ends an experiment as inconclusive. One that has ended keeps its verdict.
func (c Client) Abort(ctx context.Context, id string) (e Experiment, err error) {
	err = c.call(ctx, http.MethodPost, "/"+url.PathEscape(id)+"/abort", nil, &e)
	return e, err
}

// Get returns an experiment's current state.
func (c Client) Get(ctx context.Context, id string) (e Experiment, err error) {
	err = c.call(ctx, http.MethodGet, "/"+url.PathEscape(id), nil, &e)
	return e, err
}

// List returns the newest experiments first, up to limit, of one tenant or, if that is empty, of all.
func (c Client) List(ctx context.Context, tenant string, limit int) ([]Experiment, error) {
	var l listResponse
	err := c.call(ctx, http.MethodGet, "?"+url.Values{"tenant": {tenant}, "limit": {strconv.Itoa(limit)}}.Encode(), nil, &l)
	return l.Experiments, err
}

// Wait polls an experiment until it has ended, and returns it. Each earlier state is passed to
// progress, unless that is nil. It tolerates two minutes with no leader.
func (c Client) Wait(ctx context.Context, id string, progress func(Experiment)) (Experiment, error) {
	for lastSeen := time.Now(); ; {
		e, err := c.Get(ctx, id)
		switch {
		case err != nil && (!errors.Is(err, errNoLeader) || time.Since(lastSeen) >= outageTimeout), e.State == Ended:
			return e, err
		case err == nil:
			lastSeen = time.Now()
			if progress != nil {
				progress(e)
			}
		}
		if err := pause.For(ctx, clientPollInterval); err != nil {
			return e, err
		}
	}
}

var errNoLeader = errors.New("cannot reach a leading orchestrator")

// A response can tell whether it was decoded from an orchestrator's JSON, and not from another
// service's.
type response interface{ isSet() bool }

func (e *Experiment) isSet() bool   { return e.V > 0 && e.ID != "" }
func (l *listResponse) isSet() bool { return l.Experiments != nil }

// call tries each orchestrator in turn. Every call is idempotent, so retrying is safe.
func (c Client) call(ctx context.Context, method, path string, in any, out response) error {
	addresses, err := normalizeAddresses("orchestrator", c.URLs)
	if err != nil {
		return err
	}
	token, timeout := c.Token, writeTimeout
	if method == http.MethodGet {
		token, timeout = "", readTimeout
	}
	for deadline := time.Now().Add(electionTimeout); ; {
		resolved, err := resolve(ctx, addresses)
		var problems []string
		if err != nil {
			problems = append(problems, err.Error())
		}
		anyAnswered := false
		for _, address := range resolved {
			attempt, cancel := context.WithTimeout(ctx, timeout)
			err := c.client.Call(attempt, method, address+experimentsPath+path, token, in, out)
			cancel()
			if err == nil && !out.isSet() {
				err = fmt.Errorf("it answered, %w", rest.ErrNotDarkfork)
			}
			status := rest.Status(err)
			if err == nil || status/100 == 4 && !errors.Is(err, rest.ErrNotDarkfork) {
				return err
			}
			problems = append(problems, fmt.Sprint(address, ": ", err))
			anyAnswered = anyAnswered || status >= http.StatusInternalServerError
		}
		if !anyAnswered || time.Now().After(deadline) {
			return cmp.Or(context.Cause(ctx), fmt.Errorf("%w: %s", errNoLeader, strings.Join(problems, "; ")))
		}
		if err := pause.For(ctx, clientPollInterval); err != nil {
			return err
		}
	}
}
