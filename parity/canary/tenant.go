package canary

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/darkfork/darkfork/internal/canaryapi"
	"github.com/darkfork/darkfork/parity"
	"github.com/darkfork/darkfork/parity/canary/internal/live"
)

// A Tenant is one service whose versions are judged. Proxies, Baseline and Canary are required.
type Tenant struct {
	// Proxies are the URLs of the admin ports of all proxies in front of the service. Baseline
	// and Canary are the URLs of the two clusters, or of each of their instances. With
	// dns+http:// in place of http://, a URL stands for every address that its name resolves to.
	Proxies  []string `yaml:"proxies"`
	Baseline []string `yaml:"baseline"`
	Canary   []string `yaml:"canary"`
	// Prod, unless empty, is the URLs of production. In dark mode it must serve the baseline's
	// version, because the canary is compared with production, and a field in which the baseline
	// also differs is ignored as noise.
	Prod []string `yaml:"prod"`

	// VersionPath is the path at which an instance returns its version. VersionFrom says where
	// that is in the response: body, body:PATH or header:NAME. Empty means /version and body.
	VersionPath string `yaml:"version_path"`
	VersionFrom string `yaml:"version_from"`
	// HealthPath, unless empty, must answer with a 2xx too.
	HealthPath string `yaml:"health_path"`
	// ReadyWithin is how long clusters and proxies have to become ready. Zero means 30 s.
	ReadyWithin time.Duration `yaml:"ready_within"`

	// Callback, unless empty, is the URL that each ended Experiment is posted to.
	Callback string `yaml:"callback"`
	// Token signs the callbacks, and authorizes announcing and aborting for this tenant only.
	// Empty means the AdminToken.
	Token string `yaml:"-" json:"-"`

	// Mode is dark or live. Empty means dark.
	Mode string `yaml:"mode"`
	// Window is how long a dark experiment takes, and a live one at most. Zero means 10 min.
	Window time.Duration `yaml:"window"`
	// MinClients is the fewest clients that a version can pass with; in live mode, in each arm.
	// Zero means 100.
	MinClients int `yaml:"min_clients"`

	// Parity says how dark mode compares and judges: its Threshold, MinPassRate, MaxMissing,
	// MaxFailingPairs, Score, Rules and Headers. The other fields are not read.
	Parity parity.Options `yaml:"parity"`
	// Live says how live mode judges.
	Live Live `yaml:"live"`
}

// The modes.
const (
	modeDark = canaryapi.Dark
	modeLive = canaryapi.Live
)

// Validate returns the error that Serve would return for the Tenant.
func (t Tenant) Validate() error {
	_, err := t.validate()
	return err
}

// A tenant is a Tenant that has been checked, with the defaults filled in.
type tenant struct {
	Tenant
	name          string
	readVersion   versionReader
	proxySettings json.RawMessage // the Settings of each StartRequest
	judgeSettings live.Settings
	verdicts      map[parity.Verdict]*atomic.Int64 // counts since the process started
	queue         atomic.Pointer[tenantQueue]      // nil unless this orchestrator leads, and has read the store
}

var tenantName = regexp.MustCompile(`^[a-z0-9][a-z0-9._-]*$`)

func newTenant(name string, given Tenant, adminToken string) (*tenant, error) {
	if len(name) > 64 || !tenantName.MatchString(name) {
		return nil, errors.New("a name is up to 64 lower-case letters, digits, dots, dashes and underscores, and starts with a letter or digit")
	}
	t, err := given.validate()
	if err != nil {
		return nil, err
	}
	t.name = name
	t.Token = cmp.Or(t.Token, adminToken)
	t.verdicts = map[parity.Verdict]*atomic.Int64{parity.Pass: {}, parity.Fail: {}, parity.Inconclusive: {}}
	return t, nil
}

// validate checks t, and returns a copy with the defaults filled in.
func (t Tenant) validate() (*tenant, error) {
	t.Mode = cmp.Or(t.Mode, modeDark)
	t.Window = cmp.Or(t.Window, 10*time.Minute)
	t.MinClients = cmp.Or(t.MinClients, 100)
	t.VersionPath = cmp.Or(t.VersionPath, "/version")
	t.ReadyWithin = cmp.Or(t.ReadyWithin, 30*time.Second)
	t.Parity.MinClients = t.MinClients
	switch {
	case t.Mode != modeDark && t.Mode != modeLive:
		return nil, fmt.Errorf("mode: %q is not a mode: use dark or live", t.Mode)
	case t.Window < 0 || t.Window > canaryapi.MaxWindow || t.ReadyWithin < 0 || t.ReadyWithin > canaryapi.MaxWindow:
		return nil, errors.New("window and ready_within must be above zero, and 24h at most")
	case t.MinClients < 0:
		return nil, errors.New("min_clients: give 1 or more")
	case !strings.HasPrefix(t.VersionPath, "/") || t.HealthPath != "" && !strings.HasPrefix(t.HealthPath, "/"):
		return nil, errors.New("version_path and health_path are paths, as in /version")
	}
	var errs [8]error
	t.Proxies, errs[0] = normalizeAddresses("proxies", t.Proxies)
	t.Baseline, errs[1] = normalizeAddresses("baseline", t.Baseline)
	t.Canary, errs[2] = normalizeAddresses("canary", t.Canary)
	if i := slices.IndexFunc(t.Canary, func(a string) bool { return slices.Contains(t.Baseline, a) }); i >= 0 {
		errs[3] = fmt.Errorf("%s is both baseline and canary: give each a cluster of its own", t.Canary[i])
	}
	errs[4] = checkCallback(t.Callback)
	checked := &tenant{Tenant: t}
	checked.readVersion, errs[5] = newVersionReader(t.VersionFrom)
	if t.Mode == modeLive {
		errs[6] = checked.validateLive()
	} else {
		errs[6] = checked.validateDark()
	}
	if len(t.Prod) > 0 {
		checked.Prod, errs[7] = normalizeAddresses("prod", t.Prod)
	}
	return checked, cmp.Or(errs[:]...)
}

// fingerprint hashes the settings, so that a new leader can tell whether they differ from the
// last leader's.
func (t *tenant) fingerprint() string {
	text, _ := json.Marshal(t.Tenant) // plain data cannot fail
	sum := sha256.Sum256(text)
	return fmt.Sprintf("%x", sum[:8])
}
