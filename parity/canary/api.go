package canary

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/darkfork/darkfork/internal/payload"
	"github.com/darkfork/darkfork/internal/rest"
)

const (
	experimentsPath = "/v1/experiments"
	defaultLimit    = 20
)

// A listResponse is the response to GET /v1/experiments.
type listResponse struct {
	Experiments []Experiment `json:"experiments"`
}

func (o *orchestrator) api() http.Handler {
	e := echo.New()
	route := func(method, path string, handle func(r *http.Request, id string) (int, any, error)) {
		e.Add(method, path, func(c echo.Context) error {
			rest.Handler(func(r *http.Request) (int, any, error) { return handle(r, c.Param("id")) }).ServeHTTP(c.Response(), c.Request())
			return nil
		})
	}
	route(http.MethodPost, experimentsPath, o.announce)
	route(http.MethodGet, experimentsPath, o.list)
	route(http.MethodGet, experimentsPath+"/:id", o.get)
	route(http.MethodPost, experimentsPath+"/:id/abort", o.abort)
	e.HTTPErrorHandler = func(err error, c echo.Context) {
		if httpErr, ok := errors.AsType[*echo.HTTPError](err); ok {
			_ = c.JSON(httpErr.Code, rest.StatusError{Message: "there is no such call: versions are announced with POST " + experimentsPath}) // fails only if the caller has disconnected
		}
	}

	reads := []string{http.MethodGet, http.MethodHead}
	e.Match(reads, "/healthz", func(c echo.Context) error { return c.String(http.StatusOK, "ok\n") })
	e.Match(reads, "/readyz", func(c echo.Context) error {
		if !o.leading.Load() {
			return c.String(http.StatusServiceUnavailable, "standing by\n")
		}
		return c.String(http.StatusOK, "leading\n")
	})
	if o.Metrics != nil {
		e.GET("/metrics", echo.WrapHandler(o.Metrics))
	}
	return e
}

var (
	errStandby = rest.Errorf(http.StatusServiceUnavailable, "this orchestrator does not lead: ask another, or again in a moment")
	errOnHold  = rest.Errorf(http.StatusServiceUnavailable, "a tenant's experiments are on hold until the store can be used: see the orchestrator's log")
)

// queues returns one tenant's queue, or all if tenant is empty. If any is on hold, it returns
// the others and an error.
func (o *orchestrator) queues(tenant string) (queues []*tenantQueue, err error) {
	if !o.leading.Load() {
		return nil, errStandby
	}
	for name, t := range o.tenants {
		switch q := t.queue.Load(); {
		case tenant != "" && tenant != name:
		case q == nil:
			err = errOnHold
		default:
			queues = append(queues, q)
		}
	}
	return queues, err
}

// authorize accepts the admin token and the named tenant's token. If tenant is empty, it accepts
// any tenant's.
func (o *orchestrator) authorize(r *http.Request, tenant string) error {
	err := rest.Authorize(r, o.AdminToken)
	if rest.Status(err) != http.StatusUnauthorized {
		return err
	}
	for name, t := range o.tenants {
		if !rest.HasToken(r, t.Token) {
			continue
		}
		if tenant == "" || tenant == name {
			return nil
		}
		err = rest.Errorf(http.StatusForbidden, "the token is another tenant's")
	}
	return err
}

func (o *orchestrator) checkTenant(name string) error {
	if o.tenants[name] != nil {
		return nil
	}
	names := strings.Join(slices.Sorted(maps.Keys(o.tenants)), ", ")
	return rest.Errorf(http.StatusNotFound, "unknown tenant %q: the config has %s", payload.Truncate(name, maxVersionLength), payload.Truncate(names, maxTextLength))
}

func (a *Announcement) validate() error {
	a.Attempt = cmp.Or(a.Attempt, 1)
	switch {
	case a.Tenant == "":
		return errors.New("tenant is missing")
	case a.Attempt < 1:
		return errors.New("attempt must be 1 or more")
	}
	return cmp.Or(checkVersion("version", a.Version), checkVersion("baseline_version", cmp.Or(a.BaselineVersion, a.Version)))
}

func (o *orchestrator) announce(r *http.Request, _ string) (int, any, error) {
	if err := o.authorize(r, ""); err != nil {
		return 0, nil, err
	}
	var a Announcement
	if err := rest.Decode(r.Body, &a); err != nil {
		return 0, nil, fmt.Errorf(`%w; an announcement is {"tenant": "NAME", "version": "VERSION"}, with attempt and baseline_version if wanted`, err)
	}
	if err := a.validate(); err != nil {
		return 0, nil, rest.Errorf(http.StatusBadRequest, "%v", err)
	}
	if err := cmp.Or(o.checkTenant(a.Tenant), o.authorize(r, a.Tenant)); err != nil {
		return 0, nil, err
	}
	queues, err := o.queues(a.Tenant)
	if err != nil {
		return 0, nil, err
	}
	e, isNew, err := queues[0].announce(a)
	if isNew {
		return http.StatusCreated, e, nil
	}
	return http.StatusOK, e, err
}

func (o *orchestrator) list(r *http.Request, _ string) (int, any, error) {
	tenant := r.URL.Query().Get("tenant")
	limit, err := strconv.Atoi(cmp.Or(r.URL.Query().Get("limit"), strconv.Itoa(defaultLimit)))
	switch {
	case err != nil || limit < 1 || limit > maxRetained:
		return 0, nil, rest.Errorf(http.StatusBadRequest, "limit must be from 1 to %d", maxRetained)
	case tenant != "" && o.tenants[tenant] == nil:
		return 0, nil, o.checkTenant(tenant)
	}
	queues, err := o.queues(tenant)
	if err != nil {
		return 0, nil, err
	}
	all := []Experiment{}
	for _, q := range queues {
		all = append(all, q.all()...)
	}
	slices.SortFunc(all, func(a, b Experiment) int { return strings.Compare(b.ID, a.ID) })
	return http.StatusOK, listResponse{all[:min(len(all), limit)]}, nil
}

func (o *orchestrator) find(id string) (*tenantQueue, Experiment, error) {
	queues, err := o.queues("")
	for _, q := range queues {
		if e, found := q.find(id); found {
			return q, e, nil
		}
	}
	return nil, Experiment{}, cmp.Or(err, rest.Errorf(http.StatusNotFound, "there is no experiment %q", payload.Truncate(id, maxVersionLength)))
}

func (o *orchestrator) get(_ *http.Request, id string) (int, any, error) {
	_, e, err := o.find(id)
	return http.StatusOK, e, err
}

func (o *orchestrator) abort(r *http.Request, id string) (int, any, error) {
	if err := o.authorize(r, ""); err != nil {
		return 0, nil, err
	}
	q, e, err := o.find(id)
	err = cmp.Or(err, o.authorize(r, e.Tenant))
	if err == nil {
		e, err = q.abort(id)
	}
	return http.StatusOK, e, err
}
