package score

import (
	"strings"
	"time"

	"github.com/darkfork/darkfork/capture"
)

// A Plan is what a replay's manifests say about the replay as a whole.
type Plan struct {
	Clients, Shards int
	Scope           string
	Ended           map[int]bool // for each shard that wrote a manifest, whether it finished
	Last            time.Time

	Steps map[int]string // the route of each step that should make pairs
	Ran   map[int]bool   // the steps that did

	// Every shard says the same of a recording.
	Entries, Unread int
	Unforked        Unforked
}

func (p *Plan) merge(other *Plan) {
	p.Clients, p.Shards = max(p.Clients, other.Clients), max(p.Shards, other.Shards)
	p.Scope = max(p.Scope, other.Scope)
	for shard, ended := range other.Ended {
		p.Ended[shard] = p.Ended[shard] || ended
	}
	for step, route := range other.Steps {
		p.addStep(step, route)
	}
	for step := range other.Ran {
		p.addRan(step)
	}
	p.Entries, p.Unread = max(p.Entries, other.Entries), max(p.Unread, other.Unread)
	p.Unforked.merge(&other.Unforked, func(into, from *int) { *into = max(*into, *from) })
	if other.Last.After(p.Last) {
		p.Last = other.Last
	}
}

func (p *Plan) addStep(step int, route string) {
	if p.Steps == nil {
		p.Steps = map[int]string{}
	}
	p.Steps[step] = max(p.Steps[step], route)
}

func (p *Plan) addRan(step int) {
	if p.Ran == nil {
		p.Ran = map[int]bool{}
	}
	p.Ran[step] = true
}

// AddManifest records what m says about its run as a whole. Its clients are added one by
// one, with AddDue and AddDone.
func (s *Score) AddManifest(run RunID, at time.Time, m *capture.Manifest) {
	plan := &Plan{Clients: m.Clients, Shards: m.Shards, Scope: m.Scope, Ended: map[int]bool{m.Shard: m.Final}, Last: at.UTC()}
	plan.Entries, plan.Unread = m.Entries, m.Unread
	for _, s := range m.Steps {
		plan.addStep(s.Step, s.Route)
	}
	for _, step := range m.Ran {
		plan.addRan(step)
	}
	addUnforked(&plan.Unforked, m.Unforked)
	plan.Unforked.trim()
	mergeMaps(&s.run(run).Plans, map[string]*Plan{m.Plan: plan}, (*Plan).merge)
}

// AddDue records a client that a replay planned to cover.
func (s *Score) AddDue(run RunID, client string) {
	getOrCreate(&s.run(run).Clients, client, strings.Clone)
}

// AddDone records that a replay finished a client.
func (s *Score) AddDone(run RunID, done capture.Replayed) {
	c := Client{Done: true, Made: done.Pairs}
	if done.Problem != "" {
		c.Problem = new(done.Problem)
	}
	getOrCreate(&s.run(run).Clients, done.Client, strings.Clone).merge(&c)
}
