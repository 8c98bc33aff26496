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
	// Proxies are the URLs of the admin ports of all proxies before the service. Baseline
	// and Canary are those of the two clusters, or of each of their instances. In place of
	// http://, dns+http:// stands for every address that the name has.
	Proxies  []string `yaml:"proxies"`
	Baseline []string `yaml:"baseline"`
	Canary   []string `yaml:"canary"`
	// Prod, unless empty, is production, which in dark mode must serve the baseline's version:
	// the canary is compared with production, and where the baseline differs too, nothing counts.
	Prod []string `yaml:"prod"`

	// VersionPath is where an instance tells its version, and VersionFrom where that is in
	// the answer: body, body:PATH or header:NAME. Empty means /version and body.
	VersionPath string `yaml:"version_path"`
	VersionFrom string `yaml:"version_from"`
	// HealthPath, unless empty, must answer with a 2xx too.
	HealthPath string `yaml:"health_path"`
	// ReadyWithin is how long clusters and proxies have to become ready. Zero means 30 s.
	ReadyWithin time.Duration `yaml:"ready_within"`

	// Callback, unless empty, is the URL that each ended Experiment is posted to.
	Callback string `yaml:"callback"`
	// Token signs the callbacks, and lets its bearer announce and abort for this tenant
	// alone. Empty means the AdminToken.
	Token string `yaml:"-" json:"-"`

	// Mode is dark or live. Empty means dark.
	Mode string `yaml:"mode"`
	// Window is how long a dark experiment takes, and a live one at most. Zero means 10 min.
	Window time.Duration `yaml:"window"`
	// MinClients is the fewest that a version can pass with: in live mode, in each arm.
	// Zero means 100.
	MinClients int `yaml:"min_clients"`

	// Parity says how dark mode compares and judges: its Threshold, MinPassRate, MaxMissing,
	// MaxFailingPairs, Score, Rules and Headers. The other fields are not read.
	Parity parity.Options `yaml:"parity"`
	// Live judges in live mode.
	Live Live `yaml:"live"`
}

// The modes.
const (
	modeDark = canaryapi.Dark
	modeLive = canaryapi.Live
)

// Validate reports what Serve would say is wrong with the Tenant.
func (t Tenant) Validate() error {
	_, err := t.settle()
	return err
}

// A tenant is a Tenant that has been checked, with the defaults filled in.
type tenant struct {
	Tenant
	name        string
	readVersion versionReader
	order       json.RawMessage // the settings that proxies get
	judging     live.Settings
	verdicts    map[parity.Verdict]*atomic.Int64 // since the process began
	desk        atomic.Pointer[desk]             // nil unless this orchestrator leads, and has read the store
}

var tenantName = regexp.MustCompile(`^[a-z0-9][a-z0-9._-]*$`)

func newTenant(name string, given Tenant, adminToken string) (*tenant, error) {
	if len(name) > 64 || !tenantName.MatchString(name) {
		return nil, errors.New("a name is up to 64 lower-case letters, digits, dots, dashes and underscores, and starts with a letter or digit")
	}
	t, err := given.settle()
	if err != nil {
		return nil, err
	}
	t.name, t.Token = name, cmp.Or(t.Token, adminToken)
	t.verdicts = map[parity.Verdict]*atomic.Int64{parity.Pass: {}, parity.Fail: {}, parity.Inconclusive: {}}
	return t, nil
}

func (t Tenant) settle() (*tenant, error) {
	t.Mode, t.Window, t.MinClients = cmp.Or(t.Mode, modeDark), cmp.Or(t.Window, 10*time.Minute), cmp.Or(t.MinClients, 100)
	t.VersionPath, t.ReadyWithin, t.Parity.MinClients = cmp.Or(t.VersionPath, "/version"), cmp.Or(t.ReadyWithin, 30*time.Second), t.MinClients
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
	t.Proxies, errs[0] = checkAddresses("proxies", t.Proxies)
	t.Baseline, errs[1] = checkAddresses("baseline", t.Baseline)
	t.Canary, errs[2] = checkAddresses("canary", t.Canary)
	if i := slices.IndexFunc(t.Canary, func(a string) bool { return slices.Contains(t.Baseline, a) }); i >= 0 {
		errs[3] = fmt.Errorf("%s is both baseline and canary: give each a cluster of its own", t.Canary[i])
	}
	errs[4] = checkCallback(t.Callback)
	s := &tenant{Tenant: t}
	s.readVersion, errs[5] = newVersionReader(t.VersionFrom)
	if t.Mode == modeLive {
		errs[6] = s.settleLive()
	} else {
		errs[6] = s.settleDark()
	}
	if len(t.Prod) > 0 {
		s.Prod, errs[7] = checkAddresses("prod", t.Prod)
	}
	return s, cmp.Or(errs[:]...)
}

// fingerprint tells a new leader whether it would judge as the last one did.
func (t *tenant) fingerprint() string {
	text, _ := json.Marshal(t.Tenant) // it is plain data
	sum := sha256.Sum256(text)
	return fmt.Sprintf("%x", sum[:8])
}
