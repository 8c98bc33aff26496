package score

import (
	"cmp"
	"math"
	"runtime"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"
	"golang.org/x/sync/errgroup"

	"github.com/darkfork/darkfork/parity/internal/delta"
)

const (
	// maxSampleClients limits the clients of one ClientSample.
	maxSampleClients = 2048

	// These limit the Weight of the routes' samples and of the causes', in all runs together.
	routeSampleBudget = 48 << 20
	causeSampleBudget = 24 << 20

	sampledOverhead = 320
)

// Samples hold the fields of some pairs, among which the traits of causes are sought. A cause has a sample
// of its own, since one of its route would miss a rare cause in a large run.
type Samples struct {
	Routes SamplePool // of compared pairs, by a Place that has only a Route
	Causes SamplePool // of the pairs that have the cause
}

// A SamplePool is a set of samples with one limit on their clients. The limit falls whenever they
// outweigh a budget. Weight can only grow under one limit, so the last limit does not depend on the order.
type SamplePool struct {
	Samples map[SampleKey]*ClientSample
	Cut     int // the limit is maxSampleClients less this
	Weight  int // the sum of each sample's Size times its clients
}

// A SampleKey names a ClientSample.
type SampleKey struct {
	Run RunID
	Place
}

// A ClientSample has the clients with the smallest hashes, and of each the pair with the smallest hash.
// So a client counts once, however many pairs it has.
type ClientSample struct {
	Clients []Sampled // by Hash
	More    bool      // some client was left out
	Size    int       // of the largest pair that was offered
}

// A Sampled is one client's pair.
type Sampled struct {
	Hash, Pair uint64 // of Client, and of the pair's id
	Client     string
	Facts      string // as package trait packs them

	facts func() string // stands for Facts until ReadFacts
}

// Fraction estimates the share of all clients that s has.
func (s *ClientSample) Fraction() float64 {
	if !s.More || len(s.Clients) == 0 {
		return 1
	}
	return (float64(s.Clients[len(s.Clients)-1].Hash) + 1) / math.MaxUint64
}

// Offer counts a compared pair of the given size. If it returns true, Add must follow.
func (s *Samples) Offer(p *Pair, size int) (wanted bool) {
	c := sampledOf(p)
	s.each(p, func(pool *SamplePool, key SampleKey, budget int) {
		if sample := pool.sample(key); sample != nil {
			pool.grow(sample, size+len(p.Client)+sampledOverhead)
			_, _, keeps := sample.find(c, pool.limit())
			wanted = wanted || keeps
			pool.fit(budget)
		}
	})
	return wanted
}

// Add keeps a pair that Offer wanted. Most are displaced by later ones, so facts is called only by ReadFacts.
func (s *Samples) Add(p *Pair, facts func() string) {
	c := sampledOf(p)
	c.Client, c.facts = strings.Clone(p.Client), facts
	s.each(p, func(pool *SamplePool, key SampleKey, budget int) {
		if sample := pool.sample(key); sample != nil {
			pool.put(sample, c)
			pool.fit(budget)
		}
	})
}

// ReadFacts fills in the Facts of the pairs that were added, on all cores. It must come before s is merged.
func (s *Samples) ReadFacts() {
	var readers errgroup.Group
	readers.SetLimit(runtime.GOMAXPROCS(0))
	for _, pool := range []*SamplePool{&s.Routes, &s.Causes} {
		for _, sample := range pool.Samples {
			for chunk := range slices.Chunk(sample.Clients, 128) {
				readers.Go(func() error {
					for i := range chunk {
						chunk[i].Facts, chunk[i].facts = chunk[i].facts(), nil
					}
					return nil
				})
			}
		}
	}
	_ = readers.Wait() // none fails
}

func sampledOf(p *Pair) Sampled {
	return Sampled{Hash: xxhash.Sum64String(p.Client), Pair: xxhash.Sum64String(p.ID), Client: p.Client}
}

// each visits the samples to which a pair belongs.
func (s *Samples) each(p *Pair, visit func(pool *SamplePool, key SampleKey, budget int)) {
	visit(&s.Routes, SampleKey{p.Run, Place{Route: *p.Route}}, routeSampleBudget)
	for i := range p.Findings {
		if f := &p.Findings[i]; f.Class == delta.Over {
			visit(&s.Causes, SampleKey{p.Run, *f.Place}, causeSampleBudget)
		}
	}
}

func (s *Samples) merge(other *Samples) {
	s.Routes.merge(&other.Routes, routeSampleBudget)
	s.Causes.merge(&other.Causes, causeSampleBudget)
}

// find returns where c belongs, whether its client is there, and whether it is to be kept. It sets More
// if there is no room for the client.
func (s *ClientSample) find(c Sampled, limit int) (i int, known, keeps bool) {
	i = len(s.Clients)
	if i > 0 && c.Hash <= s.Clients[i-1].Hash { // seldom, in a large run
		i, known = slices.BinarySearchFunc(s.Clients, c, func(a, b Sampled) int {
			return cmp.Or(cmp.Compare(a.Hash, b.Hash), strings.Compare(a.Client, b.Client))
		})
	}
	if known {
		return i, true, c.Pair < s.Clients[i].Pair
	}
	s.More = s.More || len(s.Clients) >= limit
	return i, false, i < limit
}

func (p *SamplePool) limit() int { return maxSampleClients - p.Cut }

// sample returns nil once the pool has no room for even one client in each sample.
func (p *SamplePool) sample(key SampleKey) *ClientSample {
	if p.limit() <= 0 {
		return nil
	}
	return getOrCreate(&p.Samples, key, func(key SampleKey) SampleKey {
		return SampleKey{RunID{strings.Clone(key.Run.Name), strings.Clone(key.Run.Source)}, key.Place}
	})
}

func (p *SamplePool) grow(s *ClientSample, size int) {
	if size > s.Size {
		p.Weight += (size - s.Size) * len(s.Clients)
		s.Size = size
	}
}

func (p *SamplePool) put(s *ClientSample, c Sampled) {
	switch i, known, keeps := s.find(c, p.limit()); {
	case !keeps:
	case known:
		s.Clients[i] = c
	case len(s.Clients) < p.limit():
		s.Clients = slices.Insert(s.Clients, i, c)
		p.Weight += s.Size
	default:
		s.Clients = slices.Insert(s.Clients[:len(s.Clients)-1], i, c)
	}
}

func (p *SamplePool) fit(budget int) {
	for p.Weight > budget {
		p.lower(p.limit() * 3 / 4)
	}
}

func (p *SamplePool) lower(limit int) {
	p.Cut, p.Weight = maxSampleClients-limit, 0
	if limit <= 0 {
		p.Samples = nil
	}
	for _, s := range p.Samples {
		if len(s.Clients) > limit {
			s.Clients, s.More = slices.Clone(s.Clients[:limit]), true
		}
		p.Weight += s.Size * len(s.Clients)
	}
}

func (p *SamplePool) merge(other *SamplePool, budget int) {
	if other.Cut > p.Cut {
		p.lower(other.limit())
	}
	for key, from := range other.Samples {
		into := p.sample(key)
		if into == nil {
			return
		}
		into.More = into.More || from.More
		p.grow(into, from.Size)
		for _, c := range from.Clients {
			p.put(into, c)
		}
		p.fit(budget)
	}
}
