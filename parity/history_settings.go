package parity

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// scoringSettings are the settings that a run was judged with, as a history stores them.
type scoringSettings struct {
	Version         int      `json:"version,omitempty"` // of the defaults; absent for the first
	Threshold       float64  `json:"threshold"`
	Score           string   `json:"score"`
	MaxFailingPairs float64  `json:"max_failing_pairs"`
	Headers         []string `json:"headers,omitempty"`
	Rules           []string `json:"rules,omitempty"` // fingerprints
	UnusedRules     []string `json:"idle,omitempty"`  // fingerprints of the rules that hid nothing
	Keys            []string `json:"keys,omitempty"`  // fingerprints of the redaction keys
}

// scoringVersion goes up when a release can give the same pairs and settings other verdicts.
const scoringVersion = 2

// scoringChanged is the name in TrendPoint.Changed for another scoringVersion.
const scoringChanged = "scoring"

// strictPrefix starts the fingerprint of a rule that can fail a pair that would otherwise
// pass.
const strictPrefix = "!"

func scoringSettingsOf(r run, how *comparison) scoringSettings {
	sc := scoringSettings{Version: scoringVersion, Threshold: toFloat(how.threshold), Score: how.score, MaxFailingPairs: toFloat(r.maxFailing), Headers: how.headers, Keys: slices.Sorted(maps.Keys(r.Keys))}
	for _, rule := range how.rules {
		if !how.inForce(rule) {
			continue
		}
		fingerprint := rule.source.fingerprint()
		sc.Rules = append(sc.Rules, fingerprint)
		if use := r.Rules[rule.ID]; use == nil || use.Pairs == 0 {
			sc.UnusedRules = append(sc.UnusedRules, fingerprint)
		}
	}
	return sc
}

// fingerprint identifies a rule in a history. It lists only the actions that are set, so
// that adding a new kind of action changes no stored fingerprint.
func (r Rule) fingerprint() string {
	text := fmt.Sprintf("%q %q %q %q %q %q %q", normalizeRoute(r.Route), r.Path, r.actions(), r.Key, r.Tolerance, r.Equal, r.UncomparedIf)
	if r.Within != nil {
		text += r.Within.String()
	}
	if r.TestPath != "" || len(r.Status) > 0 {
		text += fmt.Sprintf(" %q %q", r.TestPath, r.Status)
	}
	sum := sha256.Sum256([]byte(text + r.Cause))
	prefix := ""
	if r.Exact || r.Equal != "" || r.UncomparedIf != "" || r.TestPath != "" {
		prefix = strictPrefix
	}
	return fmt.Sprintf("%s%x", prefix, sum[:4])
}

func (sc scoringSettings) changedFrom(before scoringSettings) (names []string) {
	for _, setting := range []struct {
		name    string
		changed bool
	}{
		{scoringChanged, sc.Version != before.Version},
		{"rules", !slices.Equal(sc.Rules, before.Rules)},
		{"threshold", sc.Threshold != before.Threshold},
		{"score", sc.Score != before.Score},
		{"max_failing_pairs", sc.MaxFailingPairs != before.MaxFailingPairs},
		{"headers", !slices.Equal(sc.Headers, before.Headers)},
		{"key", len(sc.Keys) > 0 && len(before.Keys) > 0 && !slices.Equal(sc.Keys, before.Keys)},
	} {
		if setting.changed {
			names = append(names, setting.name)
		}
	}
	return names
}

// stricterThan reports whether the change of settings alone could explain a lower pass rate.
func (sc scoringSettings) stricterThan(before scoringSettings) bool {
	return sc.Version != before.Version || sc.Threshold < before.Threshold || sc.MaxFailingPairs < before.MaxFailingPairs || sc.Score != before.Score ||
		slices.ContainsFunc(sc.Headers, func(h string) bool { return !slices.Contains(before.Headers, h) }) ||
		slices.ContainsFunc(before.Rules, func(r string) bool { return !slices.Contains(sc.Rules, r) && !slices.Contains(before.UnusedRules, r) }) ||
		slices.ContainsFunc(sc.Rules, func(r string) bool { return strings.HasPrefix(r, strictPrefix) && !slices.Contains(before.Rules, r) })
}
