package canary

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"golang.org/x/net/http/httpguts"

	"github.com/darkfork/darkfork/internal/payload"
	"github.com/darkfork/darkfork/internal/rest"
)

const maxVersionResponse = 1 << 20

// A versionReader extracts the version from a response, or returns "" if it has none.
type versionReader func(*rest.Response) string

func newVersionReader(from string) (versionReader, error) {
	body := func(res *rest.Response) string { return strings.TrimPrefix(string(res.Body), "\ufeff") }
	switch kind, name, _ := strings.Cut(from, ":"); {
	case from == "" || from == "body":
		return body, nil
	case kind == "header" && httpguts.ValidHeaderFieldName(name):
		return func(res *rest.Response) string { return res.Header.Get(name) }, nil
	case kind == "body" && name != "":
		path, err := payload.ParseField(name)
		if err != nil {
			return nil, fmt.Errorf("version_from: %w", err)
		}
		return func(res *rest.Response) string { return payload.Scalar(path.First(gjson.Parse(body(res)))) }, nil
	}
	return nil, fmt.Errorf("version_from: %q is not a source: use body, body:PATH or header:NAME", from)
}

// errOutOfSync is wrapped in the error for a cluster that serves the wrong version.
var errOutOfSync = errors.New("is out of sync")

// checkClusters checks the health and version of every instance, and returns the baseline's
// version. If the experiment names none, it may be any single version but the canary's.
func (r *experimentRunner) checkClusters() (string, error) {
	t := r.queue.tenant
	baseline, canary := r.e.BaselineVersion, r.e.Version
	ctx, cancel := context.WithTimeout(r.ctx, r.queue.callTimeout())
	defer cancel()
	clusters := []cluster{{name: "canary", addresses: t.Canary}, {name: "baseline", addresses: t.Baseline}}
	if t.Mode == modeDark {
		clusters = append(clusters, cluster{name: "prod", addresses: t.Prod})
	}
	errs := inParallel(len(clusters), func(i int) error { return r.probeCluster(ctx, &clusters[i]) })
	if found := cmp.Or(clusters[1].versions...); baseline == "" && found == canary {
		errs = append(errs, fmt.Errorf("the baseline cluster %w: it already serves %q; to compare a version with itself, name it as the baseline's version too", errOutOfSync, canary))
	} else {
		baseline = cmp.Or(baseline, found)
	}
	for i, c := range clusters {
		errs = append(errs, c.checkServes([]string{canary, baseline, baseline}[i]))
	}
	return baseline, firstError(errs, func(err error) bool { return errors.Is(err, errOutOfSync) }) // bad health may be temporary
}

type cluster struct {
	name                           string
	addresses, instances, versions []string // a version is empty if its instance is unhealthy
}

// probeCluster fills in c's instances and their versions.
func (r *experimentRunner) probeCluster(ctx context.Context, c *cluster) (err error) {
	c.instances, err = resolve(ctx, c.addresses)
	if err != nil {
		return fmt.Errorf("the %s cluster cannot be found: %w", c.name, err)
	}
	c.versions = make([]string, len(c.instances))
	if err := cmp.Or(inParallel(len(c.instances), func(i int) (err error) {
		c.versions[i], err = r.probeInstance(ctx, c.instances[i])
		return err
	})...); err != nil {
		return fmt.Errorf("the %s cluster is unhealthy: %w", c.name, err)
	}
	return nil
}

func (c cluster) checkServes(want string) error {
	if i := slices.IndexFunc(c.versions, func(version string) bool { return version != "" && version != want }); i >= 0 && want != "" {
		return fmt.Errorf("the %s cluster %w: %s serves %q, not %q", c.name, errOutOfSync, c.instances[i], c.versions[i], want)
	}
	return nil
}

func (r *experimentRunner) probeInstance(ctx context.Context, address string) (version string, err error) {
	t := r.queue.tenant
	get := func(path string) (*rest.Response, error) {
		res, err := r.queue.client.Send(ctx, http.MethodGet, address+path, http.Header{"Cache-Control": {"no-cache"}}, nil, maxVersionResponse)
		if err == nil {
			err = res.Err()
		}
		if err != nil {
			return nil, fmt.Errorf("%s%s: %s", address, path, err.Error()) // not wrapped, or isPermanent could take its status for a proxy's
		}
		return res, nil
	}
	if t.HealthPath != "" {
		if _, err := get(t.HealthPath); err != nil {
			return "", err
		}
	}
	res, err := get(t.VersionPath)
	if err != nil {
		return "", err
	}
	version = strings.TrimSpace(t.readVersion(res))
	if checkVersion("version", version) != nil || strings.ContainsAny(version[:1], `{"`) {
		return "", fmt.Errorf("%s%s tells no version in its %s: set version_from to where it does, as in body:version, or body:$ for a JSON string", address, t.VersionPath, cmp.Or(t.VersionFrom, "body"))
	}
	return strings.Clone(version), nil
}
