package canary

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/darkfork/darkfork/parity"
	"github.com/darkfork/darkfork/parity/canary/internal/store"
)

// An Announcement says that a version is on a tenant's canary cluster. Those of one
// Tenant, Version and Attempt are one experiment.
type Announcement struct {
	Tenant  string `json:"tenant"`
	Version string `json:"version"`
	// Attempt judges a version anew when it is raised. Zero means 1.
	Attempt int `json:"attempt,omitempty"`
	// BaselineVersion is what the baseline must serve. Empty means any one version but
	// this, and an Experiment that has started tells which.
	BaselineVersion string `json:"baseline_version,omitempty"`
}

const (
	formatVersion = 1
	maxVersion    = 128
)

func checkVersion(field, version string) error {
	switch {
	case version == "":
		return fmt.Errorf("%s is missing", field)
	case utf8.RuneCountInString(version) > maxVersion || !utf8.ValidString(version) || strings.ContainsFunc(version, func(r rune) bool { return !unicode.IsPrint(r) }):
		return fmt.Errorf("%s must be up to %d printable characters", field, maxVersion)
	case version != strings.TrimSpace(version):
		return fmt.Errorf("%s must not start or end with a space", field)
	}
	return nil
}

// An Experiment is the judging of one Announcement. Its JSON is what is stored, what the
// orchestrator answers with, and what a callback gets.
type Experiment struct {
	V  int    `json:"v"` // the version of the JSON form: 1
	ID string `json:"id"`
	Announcement
	Mode  string `json:"mode"`
	State State  `json:"state"`

	// Verdict is set once it has Ended. Before that, Reason may say what it waits for.
	Verdict parity.Verdict `json:"verdict,omitempty"`
	Reason  string         `json:"reason,omitempty"`
	Aborted bool           `json:"aborted,omitempty"` // and so inconclusive

	Announced time.Time `json:"announced"`
	Started   time.Time `json:"started,omitzero"`
	Ended     time.Time `json:"ended,omitzero"`
	// Seconds is how much of its window has passed.
	Seconds       float64 `json:"seconds"`
	WindowSeconds float64 `json:"window_seconds"`

	Proxies  int    `json:"proxies"`
	Resumed  int    `json:"resumed"`            // how often a new leader has taken it over
	Settings string `json:"settings,omitempty"` // a fingerprint of the tenant's, once it has started

	// One of these has the numbers, once there are any.
	Dark *DarkNumbers `json:"dark,omitempty"`
	Live *LiveNumbers `json:"live,omitempty"`

	Callback *Delivery `json:"callback,omitempty"` // nil unless it has ended, and its tenant has a callback
}

// A State is how far an Experiment has come.
type State string

// The states, in their order.
const (
	Queued   State = "queued"   // behind another of its tenant
	Checking State = "checking" // its clusters and proxies
	Running  State = "running"
	Ended    State = "ended"
)

// A Delivery is how the callback has fared.
type Delivery struct {
	Taken   time.Time `json:"taken,omitzero"`
	Problem string    `json:"problem,omitempty"` // of the last try
}

// errUnreadable marks what no retry will mend.
var errUnreadable = errors.New("cannot be read")

func (e *Experiment) document() (store.Document, error) {
	text, err := json.MarshalIndent(e, "", "  ")
	return store.Document{ID: e.ID, JSON: append(text, '\n')}, err
}

func readExperiment(tenant string, d store.Document) (e Experiment, err error) {
	switch err = json.Unmarshal(d.JSON, &e); {
	case e.V > formatVersion:
		err = fmt.Errorf("it is version %d and this darkfork reads up to version %d: upgrade darkfork", e.V, formatVersion)
	case err != nil:
		err = fmt.Errorf("%w: restore or remove it", err)
	case e.V != formatVersion || e.ID != d.ID || e.Tenant != tenant:
		err = errors.New("it is not that experiment: restore or remove it")
	default:
		return e, nil
	}
	return e, fmt.Errorf("store: %s/%s %w: %w", tenant, d.ID, errUnreadable, err)
}
