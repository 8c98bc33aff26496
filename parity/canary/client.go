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

	"github.com/darkfork/darkfork/internal/rest"
)

// A Client calls whichever of some orchestrators leads. While those that answer all stand
// by, it tries again for 30 s.
type Client struct {
	URLs []string
	// Token is the admin token or the tenant's. Only Announce and Abort send it.
	Token string
}

const (
	clientPoll = 500 * time.Millisecond
	// An orchestrator has readTimeout to answer from memory, and writeTimeout to change anything.
	readTimeout, writeTimeout = 5 * time.Second, 30 * time.Second
	electionPatience          = 30 * time.Second
	outagePatience            = 2 * time.Minute
)

// Announce returns the experiment on a version, which may have begun or ended before.
func (c Client) Announce(ctx context.Context, a Announcement) (e Experiment, err error) {
	err = c.call(ctx, http.MethodPost, "", a, &e)
	return e, err
}

// Abort ends an experiment as inconclusive. One that has ended keeps its verdict.
func (c Client) Abort(ctx context.Context, id string) (e Experiment, err error) {
	err = c.call(ctx, http.MethodPost, "/"+url.PathEscape(id)+"/abort", nil, &e)
	return e, err
}

// Get returns an experiment as it stands.
func (c Client) Get(ctx context.Context, id string) (e Experiment, err error) {
	err = c.call(ctx, http.MethodGet, "/"+url.PathEscape(id), nil, &e)
	return e, err
}

// List returns the newest experiments first, up to limit, of one tenant or, if that is empty, of all.
func (c Client) List(ctx context.Context, tenant string, limit int) ([]Experiment, error) {
	var l listing
	err := c.call(ctx, http.MethodGet, "?"+url.Values{"tenant": {tenant}, "limit": {strconv.Itoa(limit)}}.Encode(), nil, &l)
	return l.Experiments, err
}

// Wait returns an experiment once it has ended, and until then shows it to progress, unless
// that is nil. It outlasts two minutes in which no orchestrator leads.
func (c Client) Wait(ctx context.Context, id string, progress func(Experiment)) (Experiment, error) {
	for heard := time.Now(); ; {
		e, err := c.Get(ctx, id)
		switch {
		case err != nil && (!errors.Is(err, errNoLeader) || time.Since(heard) >= outagePatience), e.State == Ended:
			return e, err
		case err == nil:
			if heard = time.Now(); progress != nil {
				progress(e)
			}
		}
		if err := sleep(ctx, clientPoll); err != nil {
			return e, err
		}
	}
}

var errNoLeader = errors.New("cannot reach a leading orchestrator")

// An answer is not set by just any JSON.
type answer interface{ isSet() bool }

func (e *Experiment) isSet() bool { return e.V > 0 && e.ID != "" }
func (l *listing) isSet() bool    { return l.Experiments != nil }

// call may repeat any call, since none does anything twice.
func (c Client) call(ctx context.Context, method, path string, in any, out answer) error {
	addresses, err := checkAddresses("orchestrator", c.URLs)
	if err != nil {
		return err
	}
	token, timeout := c.Token, writeTimeout
	if method == http.MethodGet {
		token, timeout = "", readTimeout
	}
	for giveUp := time.Now().Add(electionPatience); ; {
		resolved, err := resolve(ctx, addresses)
		var problems []string
		if err != nil {
			problems = append(problems, err.Error())
		}
		anyAnswered := false
		for _, address := range resolved {
			one, cancel := context.WithTimeout(ctx, timeout)
			err := rest.Call(one, method, address+experimentsPath+path, token, in, out)
			cancel()
			if err == nil && !out.isSet() {
				err = fmt.Errorf("it answered, %w", rest.ErrNotDarkfork)
			}
			status := rest.Status(err)
			if err == nil || status/100 == 4 && !errors.Is(err, rest.ErrNotDarkfork) {
				return err
			}
			problems, anyAnswered = append(problems, fmt.Sprint(address, ": ", err)), anyAnswered || status >= http.StatusInternalServerError
		}
		if !anyAnswered || time.Now().After(giveUp) {
			return cmp.Or(context.Cause(ctx), fmt.Errorf("%w: %s", errNoLeader, strings.Join(problems, "; ")))
		}
		if err := sleep(ctx, clientPoll); err != nil {
			return err
		}
	}
}
