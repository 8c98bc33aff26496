package replay

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/darkfork/darkfork/internal/payload"
)

// A candidate is a client of the input, which may or may not be selected.
type candidate struct {
	id      string
	stratum string // its value in the column Stratify
}

// A selection says which candidates this shard replays.
type selection struct {
	inShard      []bool // by the candidate's index
	shardClients int    // selected for this shard
	allClients   int    // selected for any shard
}

// selectClients applies Only, Sample and Shard to n candidates. It goes by an unkeyed
// hash of each id, and not by order, so that a client keeps its shard and its rank for
// the sample when the input changes.
func (r *replay) selectClients(n int, candidates iter.Seq2[int, candidate]) (s selection, err error) {
	switch {
	case r.Only != "":
		s.inShard, err = r.selectOnly(n, candidates)
	case r.Sample > 0 && r.Sample < n:
		s.inShard, err = r.selectSample(n, candidates)
	default:
		s.inShard = slices.Repeat([]bool{true}, n)
	}
	if err != nil {
		return s, err
	}
	for i, c := range candidates {
		if !s.inShard[i] {
			continue
		}
		s.allClients++
		s.inShard[i] = int(xxhash.Sum64String(c.id)%uint64(r.Shards)) == r.Shard-1
		if s.inShard[i] {
			s.shardClients++
		}
	}
	return s, nil
}

// selectOnly selects the client whose id or token is Only.
func (r *replay) selectOnly(n int, candidates iter.Seq2[int, candidate]) ([]bool, error) {
	selected := make([]bool, n)
	redactor := r.Recording.Redactor
	token, isToken := payload.ClientToken(r.Only)
	for i, c := range candidates {
		if c.id == r.Only || isToken && redactor != nil && redactor.Client(c.id) == token {
			selected[i] = true
			return selected, nil
		}
	}
	if isToken {
		return nil, errors.New("only: no client has that token: use the input and the redaction key that the lake was made with")
	}
	return nil, errors.New("only: the input has no client with that id: check it, and that the right column or --client-from is read")
}

// selectSample takes the client with the lowest hash in each stratum, and fills up with
// the lowest hashes of the rest, so that each stratum keeps roughly its share.
func (r *replay) selectSample(n int, candidates iter.Seq2[int, candidate]) ([]bool, error) {
	type ranked struct {
		rank  uint64
		index int
	}
	ranking := make([]ranked, n)
	lowest := map[uint64]ranked{}
	for i, c := range candidates {
		ranking[i] = ranked{xxhash.Sum64String("sample " + c.id), i}
		stratum := xxhash.Sum64String(c.stratum)
		if first, known := lowest[stratum]; !known || ranking[i].rank < first.rank {
			lowest[stratum] = ranking[i]
		}
	}
	if len(lowest) > r.Sample {
		return nil, fmt.Errorf("sample: %d clients cannot cover the %d values of %s: raise it, or stratify by another column", r.Sample, len(lowest), r.Stratify)
	}
	selected := make([]bool, n)
	left := r.Sample - len(lowest)
	for _, first := range lowest {
		selected[first.index] = true
	}
	slices.SortFunc(ranking, func(a, b ranked) int { return cmp.Compare(a.rank, b.rank) })
	for _, next := range ranking {
		if left > 0 && !selected[next.index] {
			selected[next.index] = true
			left--
		}
	}
	return selected, nil
}
