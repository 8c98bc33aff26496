package parity

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/internal/payload"
	"github.com/darkfork/darkfork/parity/internal/score"
	"github.com/darkfork/darkfork/redact"
)

var (
	// ErrNotFound is wrapped by the error for a run, a client, a cause or a pair that the lake does not have.
	ErrNotFound = errors.New("not found")
	// ErrInvalid is wrapped by the error for a [Query] or a tried rule that makes no sense, or that leaves the run open.
	ErrInvalid = errors.New("invalid")

	errNoSuchRun    = &classedError{errors.New("matches no run"), ErrNotFound}
	errNoSuchClient = &classedError{errors.New("no such client"), ErrNotFound}
	errNoSuchCause  = &classedError{errors.New("no such cause"), ErrNotFound}
	errNoSuchPair   = &classedError{errors.New("no such pair"), ErrNotFound}
)

// A classedError wraps its class without repeating it in the message.
type classedError struct {
	error
	class error
}

func (e *classedError) Unwrap() []error { return []error{e.error, e.class} }

func invalid(err error) error { return &classedError{err, ErrInvalid} }

// A query asks for the explanation of one client, one cause or one pair, or of nothing.
type query struct {
	client   string   // an id or a token, as the user gave it
	names    []string // the names that the client may have in a lake
	redactor *redact.Redactor

	cause, pair string
}

func newQuery(o Options) (query, error) {
	q := query{client: o.Client, redactor: o.Redactor, cause: strings.ToLower(o.Cause), pair: o.Pair}
	var flags []string
	for i, given := range []bool{o.Suggest, o.Client != "", o.Cause != "", o.Pair != ""} {
		if given {
			flags = append(flags, []string{"--suggest", "--client", "--cause", "--pair"}[i])
		}
	}
	switch {
	case len(flags) > 1:
		return q, invalid(fmt.Errorf("%s ask for different reports: give one", strings.Join(flags, " and ")))
	case q.cause != "" && !causeSyntax.MatchString(q.cause):
		return q, invalid(fmt.Errorf("--cause: %q is not a cause's id: copy its eight characters from a report, as in 218aee41", payload.Truncate(o.Cause, 100)))
	case q.client == "":
		return q, nil
	}
	q.names = []string{q.client}
	if q.redactor != nil {
		q.names = append(q.names, q.redactor.Client(q.client))
	}
	if token, ok := payload.ClientToken(q.client); ok {
		q.names = append(q.names, token)
	}
	return q, nil
}

func (q query) isEmpty() bool { return q.client+q.cause+q.pair == "" }

// choose returns the run to judge, and the name of the client if the query is for one or for its pair.
// A pair is judged in its own run, whichever was asked for.
func (j judge) choose(runs []run) (r run, client string, err error) {
	if j.query.pair != "" {
		return j.runOfPair(runs)
	}
	if r, err = chooseRun(runs, j.run); err == nil && j.query.client != "" {
		client, err = j.query.findClient(r, runs)
	}
	return r, client, err
}

func (j judge) runOfPair(runs []run) (run, string, error) {
	var kept []score.Detail
	for _, r := range runs {
		kept = append(kept, r.Details...)
	}
	pair, err := j.findPair(kept)
	if err != nil {
		return run{}, "", err
	}
	record, _ := capture.ParseRecord(pair.Line) // it has been parsed once already
	i := slices.IndexFunc(runs, func(r run) bool { return r.Name == record.Run && r.Source == record.Source })
	if i < 0 {
		return run{}, "", j.noSuchPair()
	}
	return runs[i], record.Client, nil
}

// findPair returns the query's pair, from the archive or else from those that the score has kept.
func (j judge) findPair(kept []score.Detail) (_ score.Detail, err error) {
	if j.pairs.complete {
		if kept, err = j.pairs.find(j.comparison, j.query.pair); err != nil {
			return score.Detail{}, err
		}
	}
	if len(kept) == 0 {
		return score.Detail{}, j.noSuchPair()
	}
	return slices.MinFunc(kept, score.CompareDetails), nil
}

func (j judge) noSuchPair() error {
	advice := "check its id"
	if j.window != (window{}) {
		advice += ", --since and --until"
	}
	return fmt.Errorf("--pair %q: the lake has %w: %s", payload.Truncate(j.query.pair, 100), errNoSuchPair, advice)
}

// findClient returns the client's name in r. If r has no such client, the error says what to try,
// such as another of the runs.
func (q query) findClient(r run, runs []run) (string, error) {
	nameIn := func(r run) int {
		return slices.IndexFunc(q.names, func(name string) bool { return r.Clients[name] != nil && countsAsClient(name, r.Clients[name]) })
	}
	if i := nameIn(r); i >= 0 {
		return q.names[i], nil
	}
	_, isToken := payload.ClientToken(q.client)
	advice := "check the id, or give its token as a report shows it"
	switch others := slices.DeleteFunc(slices.Clone(runs), func(r run) bool { return nameIn(r) < 0 }); {
	case len(others) > 0:
		advice = "choose with --run one that has, of " + listRuns(others)
	case isToken:
		advice = "check the token"
	case q.redactor == nil:
		advice = "an id needs the redaction key that the lake was made with: set DARKFORK_REDACT_KEY, or give the client's token"
	case len(r.Keys) > 0 && r.Keys[q.redactor.Fingerprint()] == 0:
		advice = wrongKeyAdvice(r, q.redactor)
	}
	return "", fmt.Errorf("--client: the run %q has %w: %s", payload.Truncate(r.Name, 100), errNoSuchClient, advice)
}

// checkCause returns an error if the query is for a cause that no client has. That is no pass, since a mistyped
// id would look the same.
func (j judge) checkCause(r run, causes []*cause, runs []run) error {
	isAsked := func(c *cause) bool { return c.id == j.query.cause }
	if j.query.cause == "" || slices.ContainsFunc(causes, isAsked) {
		return nil
	}
	advice := "check the id, and the threshold and rules of the report that gave it"
	lacksIt := func(r run) bool { return !slices.ContainsFunc(causesOf(r), isAsked) }
	if rule, accepted := j.comparison.accepted[j.query.cause]; accepted {
		advice = j.comparison.rules[rule].name() + " accepts it"
	} else if others := slices.DeleteFunc(slices.Clone(runs), lacksIt); len(others) > 0 {
		advice = "choose with --run one that has, of " + listRuns(others)
	}
	return fmt.Errorf("--cause %s: the run %q has %w: %s", j.query.cause, payload.Truncate(r.Name, 100), errNoSuchCause, advice)
}
