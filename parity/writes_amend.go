package parity

import (
	"cmp"
	"maps"
	"slices"
	"sync"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/parity/internal/archive"
	"github.com/darkfork/darkfork/parity/internal/calls"
	"github.com/darkfork/darkfork/parity/internal/score"
)

// pending is what must wait until the whole lake has been read: a pair and its calls come in any order,
// and so do the tallies that say whether any are missing.
type pending struct {
	calls calls.Store
	stubs calls.Journal
	pairs archive.Archive // the records that the scorer keeps
}

func (p *pending) close() {
	p.calls.Close()
	p.stubs.Close()
	p.pairs.Close()
}

// failure returns the error of a temporary file, or "".
func (p *pending) failure() string {
	if err := cmp.Or(p.calls.Err(), p.stubs.Err()); err != nil {
		return err.Error()
	}
	return ""
}

// judgeWrites amends the score of a whole lake for the writes that a tap played back. It returns nil if none did.
// For a score that will grow, it amends copies of the runs, and puts them in a new total.Runs.
func (s scorer) judgeWrites(total *score.Score, p *pending) *writeJudge {
	if !total.Tapped.PlayBack() {
		return nil
	}
	a := &amender{writeJudge: &writeJudge{calls: &p.calls, gaps: map[score.RunID]*tapGaps{}}, stubs: &p.stubs, total: total, withdrawn: map[*score.Client]bool{}}
	total.Runs = maps.Clone(total.Runs)
	for id, r := range total.Runs {
		gaps := tapGapsOf(&total.Tapped, r, s.window)
		if gaps == nil {
			continue
		}
		if s.keep == keepAll {
			total.Runs[id] = r.Amendable()
		}
		a.gaps[id], total.Runs[id].Playback = gaps, &gaps.Playback
	}
	a.survey()
	p.stubs.Share(func(blocks <-chan string) {
		c := newWriteComparer(s.comparison, &a.minted)
		for block := range blocks {
			for stub := range score.Stubs(block) {
				if gaps := a.gaps[stub.Run]; gaps != nil && stub.Compared {
					a.amend(c, stub, gaps)
				}
			}
		}
	})
	for c := range a.withdrawn {
		c.RefreshWorst()
	}
	for id, gaps := range a.gaps {
		gaps.Failure = cmp.Or(total.CallsLost, total.StubsLost, p.failure())
		details := total.Runs[id].Details
		for i := range details {
			if details[i].Calls == nil {
				details[i].Calls = linesOf(p.calls.ForPair(details[i].ID))
			}
		}
	}
	return a.writeJudge
}

// A writeJudge knows enough of a whole lake to judge the writes of any one pair.
type writeJudge struct {
	calls  *calls.Store
	gaps   map[score.RunID]*tapGaps // of the runs that have played-back calls
	minted mintedIDs
}

// An amendment is what a pair's played-back calls change. At most one of writes and uncompared is set.
type amendment struct {
	writes     *score.Pair
	uncompared string  // the reason
	problem    *string // set if that also keeps the client from passing
	heldMS     float64
}

func (j *writeJudge) judge(c *writeComparer, stub *score.Stub, gaps *tapGaps) amendment {
	records, whole := j.calls.Judged(stub.ID)
	var writes *score.Pair
	var uncompared, unsure string
	switch {
	case !whole:
		unsure = tooManyWrites
	case len(records) > 0:
		writes, uncompared = c.compareWrites(stub, records, gaps.doubt(stub))
		unsure = c.unsure
	}
	fails := stub.Over || writes != nil && writes.Over
	if uncompared == "" && !fails && gaps.hidesWrites(stub) && !j.calls.HasWrites(stub.ID) {
		uncompared = gaps.doubt(stub)
	}
	if writes == nil && uncompared+unsure == "" {
		return amendment{}
	}
	a := amendment{uncompared: uncompared, heldMS: heldMS(records, stub.TestMS)}
	switch {
	case uncompared != "", stub.Repeat:
	case unsure != "" && !fails:
		a.uncompared, a.problem = unsure, new("a write could not be judged: "+unsure)
	default:
		a.writes = writes
	}
	return a
}

// An amender holds the state of judgeWrites.
type amender struct {
	*writeJudge
	stubs *calls.Journal

	mu        sync.Mutex
	total     *score.Score
	withdrawn map[*score.Client]bool // the clients that had a failing pair made uncompared
}

// survey gathers the minted ids, and learns which routes make writes.
func (a *amender) survey() {
	stubs := map[*tapGaps]int{}
	for block := range a.stubs.Blocks() {
		for stub := range score.Stubs(block) {
			a.minted.add(stub.Minted, stub.Client)
			if gaps := a.gaps[stub.Run]; gaps != nil && stub.Compared && !stub.Repeat {
				stubs[gaps]++
				gaps.observe(stub, a.calls.HasWrites(stub.ID))
			}
		}
	}
	a.minted.sort()
	for id, gaps := range a.gaps {
		// A machine of a distributed job that got no played-back call sends no stubs.
		if len(gaps.spans) > 0 {
			gaps.Unseen += a.total.Runs[id].Compared - stubs[gaps]
		}
	}
}

func (a *amender) amend(c *writeComparer, stub *score.Stub, gaps *tapGaps) {
	change := a.judge(c, stub, gaps)
	if change == (amendment{}) {
		return
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if change.heldMS > 0 {
		a.total.Shorten(stub, change.heldMS)
	}
	if change.writes != nil {
		a.total.AddWrites(stub, change.writes)
	}
	if change.uncompared == "" {
		return
	}
	a.total.MakeUncompared(stub, change.uncompared, change.problem)
	if stub.Over {
		a.withdrawn[a.total.Runs[stub.Run].Clients[stub.Client]] = true
	}
	if !stub.Repeat && change.problem == nil {
		gaps.Unseen++
	}
}

// heldMS returns for how much of a test leg's time a tap kept some call of it waiting. The leg cannot have
// waited for a call that was held for longer than the leg took.
func heldMS(records []capture.Record, legMS float64) float64 {
	type span struct{ from, to int64 }
	var spans []span
	for i := range records {
		r := &records[i]
		if ms := r.Call.Held.For.Milliseconds(); r.Call.Leg == "test" && ms > 0 && float64(ms) <= legMS+holdSlackMS && legMS > 0 {
			from := r.Time.Add(r.Call.Held.After).UnixMilli()
			spans = append(spans, span{from, from + ms})
		}
	}
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.from, b.from) })
	var total, end int64
	for _, s := range spans {
		total += max(s.to-max(s.from, end), 0)
		end = max(end, s.to)
	}
	return float64(total)
}

// holdSlackMS is how much later than its caller a tap may learn that a call was given up.
const holdSlackMS = 100
