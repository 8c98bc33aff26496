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
type versionReader func(*rest.Response) string

func newVersionReader(from string) (versionReader, error) {
	body := func(a *rest.Response) string { return strings.TrimPrefix(string(a.Body), "\ufeff") }
	switch kind, name, _ := strings.Cut(from, ":"); {
	case from == "" || from == "body":
		return body, nil
	case kind == "header" && httpguts.ValidHeaderFieldName(name):
		return func(a *rest.Response) string { return a.Header.Get(name) }, nil
	case kind == "body" && name != "":
		path, err := payload.ParseField(name)
		if err != nil {
			return nil, fmt.Errorf("version_from: %w", err)
		}
		return func(a *rest.Response) string { return payload.Scalar(path.First(gjson.Parse(body(a)))) }, nil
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
	clusters := []cluster{{name: "canary", addresses: t.Canary}, {name: "baseline", addresses: t.Baseline}}
	if t.Mode == modeDark {
		clusters = append(clusters, cluster{name: "prod", addresses: t.Prod})
	}
	errs := atOnce(len(clusters), func(i int) error { return t.askCluster(ctx, &clusters[i]) })
	if found := cmp.Or(clusters[1].versions...); baseline == "" && found == canary {
		errs = append(errs, fmt.Errorf("the baseline cluster %w: it already serves %q; to compare a version with itself, name it as the baseline's version too", errOutOfSync, canary))
	} else {
		baseline = cmp.Or(baseline, found)
	}
	for i, c := range clusters {
		errs = append(errs, c.serves([]string{canary, baseline, baseline}[i]))
	}
	return baseline, firstOf(errs, func(err error) bool { return errors.Is(err, errOutOfSync) }) // bad health may pass
}

type cluster struct {
	name                           string
	addresses, instances, versions []string // a version is empty if its instance is unhealthy
}

func (t *tenant) askCluster(ctx context.Context, c *cluster) (err error) {
	if c.instances, err = resolve(ctx, c.addresses); err != nil {
		return fmt.Errorf("the %s cluster cannot be found: %w", c.name, err)
	}
	c.versions = make([]string, len(c.instances))
	if err := cmp.Or(atOnce(len(c.instances), func(i int) (err error) {
		c.versions[i], err = t.askInstance(ctx, c.instances[i])
		return err
	})...); err != nil {
		return fmt.Errorf("the %s cluster is unhealthy: %w", c.name, err)
	}
	return nil
}

func (c cluster) serves(want string) error {
	if i := slices.IndexFunc(c.versions, func(version string) bool { return version != "" && version != want }); i >= 0 && want != "" {
		return fmt.Errorf("the %s cluster %w: %s serves %q, not %q", c.name, errOutOfSync, c.instances[i], c.versions[i], want)
	}
	return nil
}

func (t *tenant) askInstance(ctx context.Context, address string) (version string, err error) {
	get := func(path string) (*rest.Response, error) {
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
	if version = strings.TrimSpace(t.readVersion(answer)); checkVersion("version", version) != nil || strings.ContainsAny(version[:1], `{"`) {
		return "", fmt.Errorf("%s%s tells no version in its %s: set version_from to where it does, as in body:version, or body:$ for a JSON string", address, t.VersionPath, cmp.Or(t.VersionFrom, "body"))
	}
	return strings.Clone(version), nil
}
