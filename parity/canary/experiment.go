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

// An Announcement says that a version is on a tenant's canary cluster. Announcements with the
// same Tenant, Version and Attempt refer to the same experiment.
type Announcement struct {
	Tenant  string `json:"tenant"`
	Version string `json:"version"`
	// Attempt can be raised to judge the same version again. Zero means 1.
	Attempt int `json:"attempt,omitempty"`
	// BaselineVersion is the version that the baseline must serve. Empty means any single
	// version other than Version; once an Experiment has started, it holds the one found.
	BaselineVersion string `json:"baseline_version,omitempty"`
}

const (
	formatVersion    = 1
	maxVersionLength = 128
)

func checkVersion(field, version string) error {
	switch {
	case version == "":
		return fmt.Errorf("%s is missing", field)
	case utf8.RuneCountInString(version) > maxVersionLength || !utf8.ValidString(version) || strings.ContainsFunc(version, func(r rune) bool { return !unicode.IsPrint(r) }):
		return fmt.Errorf("%s must be up to %d printable characters", field, maxVersionLength)
	case version != strings.TrimSpace(version):
		return fmt.Errorf("%s must not start or end with a space", field)
	}
	return nil
}

// An Experiment is one canary run, for one Announcement. The same JSON is stored, returned by
// the API and posted to the callback.
type Experiment struct {
	V  int    `json:"v"` // the version of the JSON form: 1
	ID string `json:"id"`
	Announcement
	Mode  string `json:"mode"`
	State State  `json:"state"`

	// Verdict is set once State is Ended. Before that, Reason may say what it is waiting for.
	Verdict parity.Verdict `json:"verdict,omitempty"`
	Reason  string         `json:"reason,omitempty"`
	Aborted bool           `json:"aborted,omitempty"` // implies an inconclusive Verdict

	Announced time.Time `json:"announced"`
	Started   time.Time `json:"started,omitzero"`
	Ended     time.Time `json:"ended,omitzero"`
	// Seconds is how much of its window has passed.
	Seconds       float64 `json:"seconds"`
	WindowSeconds float64 `json:"window_seconds"`

	Proxies  int    `json:"proxies"`
	Resumed  int    `json:"resumed"`            // how often a new leader has taken it over
	Settings string `json:"settings,omitempty"` // a fingerprint of the tenant's settings, once it has started

	// The one for its Mode is set once there are results.
	Dark *DarkNumbers `json:"dark,omitempty"`
	Live *LiveNumbers `json:"live,omitempty"`

	Callback *Delivery `json:"callback,omitempty"` // nil unless it has ended, and its tenant has a callback
}

// A State is the stage that an Experiment has reached.
type State string

// The states, in their order.
const (
	Queued   State = "queued"   // behind another experiment of its tenant
	Checking State = "checking" // waiting for its clusters and proxies to be ready
	Running  State = "running"
	Ended    State = "ended"
)

// A Delivery is the status of posting a verdict to the callback.
type Delivery struct {
	Taken   time.Time `json:"taken,omitzero"`    // when the callback returned a 2xx
	Problem string    `json:"problem,omitempty"` // the error of the last attempt
}

// errUnreadable marks a stored experiment that cannot be parsed. Retrying would not help, so it
// stops the orchestrator.
var errUnreadable = errors.New("cannot be read")

func (e *Experiment) document() (store.Document, error) {
	text, err := json.MarshalIndent(e, "", "  ")
	return store.Document{ID: e.ID, JSON: append(text, '\n')}, err
}

func readExperiment(tenant string, d store.Document) (e Experiment, err error) {
	err = json.Unmarshal(d.JSON, &e)
	switch {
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
