package score

import (
	"cmp"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"
)

const (
	// MaxSampled limits the values of a Sample.
	MaxSampled = 512
	// MaxAgreed limits the fields of Mints.Agreed.
	MaxAgreed = 100_000
)

// Mints is the evidence that the paths make up the values of a field, and that clients send them back.
type Mints struct {
	Differing Table[FieldKey, DifferingField]
	Sent      Table[RequestPlace, Sample]
	// Agreed has the values that both paths gave, by a hash of their route and path.
	Agreed map[uint64]*Answers
	Full   bool // there were over MaxAgreed, and so Agreed is empty
}

// A DifferingField is a field or a header at which the two paths have values that may be made up.
type DifferingField struct {
	Field
	Writes, Numbers, Noisy int // of Pairs: writes, those where it is a number, and those where the control leg differs too
	Values                 int
	Sample                 Sample // of production's values
}

// A RequestPlace is where requests have a value.
type RequestPlace struct {
	Route      string // empty for a header, which most routes share
	Part, Name string
}

// Compare orders the keys of a Table.
func (p RequestPlace) Compare(other RequestPlace) int {
	return cmp.Or(len(p.Route)+len(p.Name)-len(other.Route)-len(other.Name),
		strings.Compare(p.Route, other.Route), strings.Compare(p.Part, other.Part), strings.Compare(p.Name, other.Name))
}

// A Sample holds the values that have the smallest hashes. So the samples of an answer's field and of a
// request's tend to hold the same values, however many there are.
type Sample struct {
	Seen []Sighting // by Hash
}

// A Sighting is what is known of one value at one place.
type Sighting struct {
	Hash   uint64
	First  int64  // in Unix milliseconds
	Client uint32 // the smallest hash of its clients
	Again  bool   // it was seen more than once
	Shared bool   // by several clients
	Alias  bool   // it is another spelling of a value that was seen
}

// SightingOf returns the Sighting of a value in a pair. The value is a token's digits, or readable.
func SightingOf(value string, p *Pair) Sighting {
	return Sighting{Hash: xxhash.Sum64String(value), First: p.Time.UnixMilli(), Client: uint32(xxhash.Sum64String(p.Client))}
}

// Add adds a Sighting, if its hash is among the smallest.
func (s *Sample) Add(v Sighting) {
	byHash := func(a, b Sighting) int { return cmp.Compare(a.Hash, b.Hash) }
	i, known := slices.BinarySearchFunc(s.Seen, v, byHash)
	if !known {
		insertBounded(&s.Seen, MaxSampled, v, byHash)
		return
	}
	old := s.Seen[i]
	s.Seen[i] = Sighting{v.Hash, min(old.First, v.First), min(old.Client, v.Client), true, old.Shared || v.Shared || old.Client != v.Client, old.Alias && v.Alias}
}

func (s *Sample) merge(other *Sample) {
	for _, v := range other.Seen {
		s.Add(v)
	}
}

// RunMints returns the Mints of a run's pairs.
func (s *Score) RunMints(run RunID) *Mints { return &s.run(run).Mints }

// AddSent adds a value of a request.
func (m *Mints) AddSent(at RequestPlace, v Sighting) {
	if m.Sent.Rows[at] == nil {
		at.Name = strings.Clone(at.Name)
	}
	if row := m.Sent.row(at); row != nil {
		row.Add(v)
	}
}

// AddDiffering adds what one pair has at a place. It does not clone the strings.
func (m *Mints) AddDiffering(at Place, f *DifferingField) {
	if row := m.Differing.row(FieldKey{Place: at}); row != nil {
		row.merge(f)
	}
}

func (f *DifferingField) merge(other *DifferingField) {
	f.Field.merge(&other.Field)
	f.Writes += other.Writes
	f.Numbers += other.Numbers
	f.Noisy += other.Noisy
	f.Values += other.Values
	f.Sample.merge(&other.Sample)
}

func agreedKey(route, path string) uint64 {
	return 31*xxhash.Sum64String(route) + xxhash.Sum64String(path)
}

// AddField notes that a route's answers have a field, and the value if both paths gave it.
func (m *Mints) AddField(route, path, value string, agreed bool) {
	if m.Full {
		return
	}
	values := getOrCreate(&m.Agreed, agreedKey(route, path), identity)
	if hash := xxhash.Sum64String(value); agreed {
		values.merge(Answers{1, hash, hash})
	}
	m.dropIfFull()
}

// AgreedAt returns the values that both paths gave at a place, or nil if those are not known.
func (m *Mints) AgreedAt(at Place) *Answers { return m.Agreed[agreedKey(at.Route, at.Path)] }

func (m *Mints) dropIfFull() {
	if m.Full || len(m.Agreed) > MaxAgreed {
		m.Agreed, m.Full = nil, true
	}
}

func (m *Mints) merge(other *Mints) {
	m.Differing.merge(&other.Differing, (*DifferingField).merge)
	m.Sent.merge(&other.Sent, (*Sample).merge)
	m.Full = m.Full || other.Full
	mergeMaps(&m.Agreed, other.Agreed, func(into, from *Answers) { into.merge(*from) })
	m.dropIfFull()
}
