package canary

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"golang.org/x/net/http/httpguts"

	"github.com/darkfork/darkfork/internal/payload"
	"github.com/darkfork/darkfork/internal/rest"
)

const maxVersionAnswer = 1 << 20

// A versionReader returns nothing if an answer has no version.
type versionReader func(*rest.Answer) string

func newVersionReader(from string) (versionReader, error) {
	body := func(a *rest.Answer) string { return strings.TrimPrefix(string(a.Body), "\ufeff") }
	switch kind, name, _ := strings.Cut(from, ":"); {
	case from == "" || from == "body":
		return body, nil
	case kind == "header" && httpguts.ValidHeaderFieldName(name):
		return func(a *rest.Answer) string { return a.Header.Get(name) }, nil
	case kind == "body" && name != "":
		path, err := payload.ParseField(name)
		if err != nil {
			return nil, fmt.Errorf("version_from: %w", err)
		}
		return func(a *rest.Answer) string { return payload.Scalar(path.First(gjson.Parse(body(a)))) }, nil
	}
	return nil, fmt.Errorf("version_from: %q is not a source: use body, body:PATH or header:NAME", from)
}

// errOutOfSync is in the error of a cluster that answers, with the wrong version.
var errOutOfSync = errors.New("is out of sync")

// checkClusters asks every instance, and returns the baseline's version. Unless that is
// given, it may be any one but the canary's.
func (t *tenant) checkClusters(ctx context.Context, timeout time.Duration, baseline, canary string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	clusters := []*cluster{{name: "canary", addresses: t.Canary, version: canary}, {name: "baseline", addresses: t.Baseline, version: baseline}}
	errs := atOnce(len(clusters), func(i int) error { return t.checkCluster(ctx, clusters[i]) })
	if errs[1] == nil && baseline == "" && clusters[1].version == canary {
		errs[1] = fmt.Errorf("the baseline cluster %w: it already serves %q; to compare a version with itself, name it as the baseline's version too", errOutOfSync, canary)
	}
	return clusters[1].version, gravest(errs)
}

type cluster struct {
	name, version string
	addresses     []string
}

// checkCluster fills in c's version if it has none.
func (t *tenant) checkCluster(ctx context.Context, c *cluster) error {
	instances, err := resolve(ctx, c.addresses)
	if err != nil {
		return fmt.Errorf("the %s cluster cannot be found: %w", c.name, err)
	}
	versions := make([]string, len(instances))
	errs := atOnce(len(instances), func(i int) (err error) {
		versions[i], err = t.askInstance(ctx, instances[i])
		return err
	})
	c.version = cmp.Or(c.version, cmp.Or(versions...))
	for i, version := range versions {
		switch {
		case errs[i] != nil:
			errs[i] = fmt.Errorf("the %s cluster is unhealthy: %w", c.name, errs[i])
		case version != c.version:
			errs[i] = fmt.Errorf("the %s cluster %w: %s serves %q, not %q", c.name, errOutOfSync, instances[i], version, c.version)
		}
	}
	return gravest(errs)
}

// gravest puts a wrong version before bad health, which may pass.
func gravest(errs []error) error {
	if i := slices.IndexFunc(errs, func(err error) bool { return errors.Is(err, errOutOfSync) }); i >= 0 {
		return errs[i]
	}
	return cmp.Or(errs...)
}

func (t *tenant) askInstance(ctx context.Context, address string) (version string, err error) {
	get := func(path string) (*rest.Answer, error) {
		answer, err := rest.Send(ctx, http.MethodGet, address+path, http.Header{"Cache-Control": {"no-cache"}}, nil, maxVersionAnswer)
		if err == nil {
			err = answer.Err()
		}
		if err != nil {
			return nil, fmt.Errorf("%s%s: %s", address, path, err.Error()) // its status is not a proxy's word
		}
		return answer, nil
	}
	if t.HealthPath != "" {
		if _, err := get(t.HealthPath); err != nil {
			return "", err
		}
	}
	answer, err := get(t.VersionPath)
	if err != nil {
		return "", err
	}
	if version = strings.TrimSpace(t.readVersion(answer)); checkVersion("version", version) != nil || strings.HasPrefix(version, "{") {
		return "", fmt.Errorf("%s%s tells no version in its %s: set version_from to where it does, as in body:version", address, t.VersionPath, cmp.Or(t.VersionFrom, "body"))
	}
	return strings.Clone(version), nil
}
