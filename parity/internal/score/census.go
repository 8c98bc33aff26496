package score

import (
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"
)

// The bounds of a Census.
const (
	MaxCensusFields  = 20_000
	MaxCensusValues  = 200  // of one field
	MaxCensusClients = 1000 // of one field
	// SharedBy is how many clients a value must have to count as shared. No more are counted.
	SharedBy = 5
)

// A Census counts the distinct hidden values of each field, and the clients that have each.
type Census struct {
	Fields map[CensusKey]*HiddenField
	Full   bool // there were over MaxCensusFields, and so it holds none
}

// A CensusKey names a field in the requests or the answers of a route.
type CensusKey struct {
	Route, Path string
	Request     bool
}

// A HiddenField holds the values and clients of one field, as hashes.
type HiddenField struct {
	// Unsafe says that it had over MaxCensusValues values, or a personal one. It then holds nothing else.
	Unsafe  bool
	Values  map[uint64][]uint32 // for each, up to SharedBy of its clients
	Clients []uint32            // up to MaxCensusClients
}

// RunCensus returns the Census of a run's pairs.
func (s *Score) RunCensus(run RunID) *Census { return &s.run(run).Census }

// Field returns a field's counts, and creates them if needed.
func (c *Census) Field(route string, path []byte, request bool) *HiddenField {
	if f := c.Fields[CensusKey{route, string(path), request}]; f != nil {
		return f
	}
	f := getOrCreate(&c.Fields, CensusKey{strings.Clone(route), string(path), request}, identity)
	c.dropIfFull()
	return f
}

func (c *Census) dropIfFull() {
	if c.Full || len(c.Fields) > MaxCensusFields {
		*c = Census{Full: true}
	}
}

func (c *Census) merge(other *Census) {
	c.Full = c.Full || other.Full
	mergeMaps(&c.Fields, other.Fields, (*HiddenField).merge)
	c.dropIfFull()
}

// Add counts a value, given by its token's digits, for a client.
func (f *HiddenField) Add(digits, client string) {
	id := []uint32{uint32(xxhash.Sum64String(client))}
	f.addValue(xxhash.Sum64String(digits), id)
	f.addClients(id)
}

// SetUnsafe rules the field out for good.
func (f *HiddenField) SetUnsafe() { *f = HiddenField{Unsafe: true} }

func (f *HiddenField) addValue(value uint64, clients []uint32) {
	if f.Unsafe {
		return
	}
	if f.Values == nil {
		f.Values = map[uint64][]uint32{}
	}
	if known := f.Values[value]; len(known) < SharedBy {
		f.Values[value] = unionUpTo(SharedBy, known, clients)
	}
	if len(f.Values) > MaxCensusValues {
		f.SetUnsafe()
	}
}

func (f *HiddenField) addClients(clients []uint32) {
	if !f.Unsafe {
		f.Clients = unionUpTo(MaxCensusClients, f.Clients, clients)
	}
}

func (f *HiddenField) merge(other *HiddenField) {
	if other.Unsafe {
		f.SetUnsafe()
	}
	for value, clients := range other.Values {
		f.addValue(value, clients)
	}
	f.addClients(other.Clients)
}

// unionUpTo adds to a sorted set until it has size items. Which ones it keeps depends on the order
// of the records, but how many does not.
func unionUpTo(size int, set, more []uint32) []uint32 {
	for i := 0; i < len(more) && len(set) < size; i++ {
		if at, known := slices.BinarySearch(set, more[i]); !known {
			set = slices.Insert(set, at, more[i])
		}
	}
	return set
}
