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
}

func (p *Plan) merge(other *Plan) {
	p.Clients, p.Shards = max(p.Clients, other.Clients), max(p.Shards, other.Shards)
	p.Scope = max(p.Scope, other.Scope)
	for shard, ended := range other.Ended {
		p.Ended[shard] = p.Ended[shard] || ended
	}
	if other.Last.After(p.Last) {
		p.Last = other.Last
	}
}

// AddManifest records what m says about its run as a whole. Its clients are added one by
// one, with AddDue and AddDone.
func (s *Score) AddManifest(run RunID, at time.Time, m *capture.Manifest) {
	plan := &Plan{Clients: m.Clients, Shards: m.Shards, Scope: m.Scope, Ended: map[int]bool{m.Shard: m.Final}, Last: at.UTC()}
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
