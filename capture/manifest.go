package capture

import (
	"cmp"
	"encoding/json"
	"errors"
	"math"
	"slices"
	"strings"
	"time"
)

// A Manifest records what one shard of a replay plans to do, or has done. A shard writes many,
// and they may overlap: each describes the whole run, and adds some clients to those that are
// due or done.
type Manifest struct {
	// Plan distinguishes replays that share a run name. All shards of one replay have the same
	// Plan.
	Plan string `json:"plan"`
	// Shard counts from 1 to Shards.
	Shard  int `json:"shard"`
	Shards int `json:"shards"`
	// Clients is how many all shards together replay.
	Clients int `json:"clients"`
	// Scope is "sample" or "only" if those are not all of the input's clients.
	Scope string `json:"scope,omitempty"`

	// Due lists clients that the shard will replay. Done lists clients whose number of pairs
	// is now known. An empty id means Unidentified.
	Due  []string   `json:"due,omitempty"`
	Done []Replayed `json:"done,omitempty"`

	// Steps lists the steps that should make pairs. Ran has the numbers of some that have.
	Steps []PlannedStep `json:"steps,omitempty"`
	Ran   []int         `json:"ran,omitempty"`

	// These describe a whole recording: how many entries it has, how many of them could not be read,
	// and which were left out. The routes are stored as they are, so each must be a declared one.
	Entries  int          `json:"entries,omitempty"`
	Unread   int          `json:"unread,omitempty"`
	Unforked []RouteCount `json:"routes,omitempty"`

	// Final reports that the shard has finished.
	Final bool `json:"final,omitempty"`
}

// Replayed is what a replay did for one client.
type Replayed struct {
	Client string `json:"client"`
	Pairs  int    `json:"pairs"`
	// Problem says why some steps were skipped. It is stored unredacted, so it must not
	// contain client data.
	Problem string `json:"problem,omitempty"`
}

// A PlannedStep is a request that a replay makes for each client.
type PlannedStep struct {
	Step int `json:"step"` // from 1
	// Route is a method and a path as the user wrote them, with placeholders for all values.
	Route string `json:"route"`
}

// maxShards limits Shards, because a reader lists every shard that has no manifest.
const maxShards = 10_000

func (m *Manifest) validate() error {
	badPairCount := slices.ContainsFunc(m.Done, func(d Replayed) bool { return d.Pairs < 0 || d.Pairs > math.MaxInt32 })
	badEntries := m.Unread < 0 || m.Unread > m.Entries || !validRouteCounts(m.Unforked)
	if badPairCount || badEntries || m.Clients < 0 || m.Clients > math.MaxInt32 || m.Shard < 1 || m.Shard > m.Shards || m.Shards > maxShards {
		return errors.New("a manifest whose counts are out of range")
	}
	return nil
}

func (r *Record) readManifest(line string) error {
	var m Manifest
	if json.Unmarshal([]byte(line), &m) != nil {
		return errors.New("a manifest with a field of the wrong type")
	}
	if m.Shards == 0 { // written by another program, with no counts to check
		return nil
	}
	r.Source, r.Manifest = Replay, &m
	return m.validate()
}

func (e *encoder) appendManifest(b []byte, id string, at time.Time, run string, m Manifest) []byte {
	m.Due, m.Done = slices.Clone(m.Due), slices.Clone(m.Done)
	m.Steps = slices.Clone(m.Steps)
	for i, s := range m.Steps {
		method, template, _ := strings.Cut(s.Route, " ")
		m.Steps[i].Route = e.templateRoute(method, template)
	}
	for i := range m.Due {
		m.Due[i] = cmp.Or(e.redactor.Client(m.Due[i]), Unidentified)
	}
	for i := range m.Done {
		m.Done[i].Client = cmp.Or(e.redactor.Client(m.Done[i].Client), Unidentified)
	}
	b = appendText(appendHead(b, "manifest", id, at, run), "source", Replay)
	members, _ := json.Marshal(m) // it holds only strings and numbers
	return append(append(append(b, ','), members[1:]...), '\n')
}
