package replay

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/proxy/replay/internal/state"
)

const (
	checkpointInterval = time.Second
	slowCheckpoint     = 2 * time.Second // a checkpoint that takes longer blocks the workers
	clientsPerManifest = 1000
)

// A checkpointer records a shard's progress: in manifests for the scorer, and in the
// state for a resumed run. The state never counts a job whose records are not stored
// yet. A resumed run repeats the jobs that it does not count, and readers of the lake
// count a repeated pair once.
type checkpointer struct {
	r          *replay
	plan       string // the digest of the state's Plan, for the manifests
	fresh      bool   // there was no saved state
	storedJobs int    // how many jobs the last successful checkpoint covers

	mu      sync.Mutex
	state   state.State
	pending []capture.Replayed // finished clients that are in no manifest yet
	changed bool               // since the last checkpoint
}

// newCheckpointer loads the shard's saved state, if any. It returns an error if the run
// was started with a different plan.
func (r *replay) newCheckpointer() (*checkpointer, error) {
	requests, _ := json.Marshal([]any{r.Steps, r.Headers}) // cannot fail: it has only strings and numbers
	plan := state.Plan{
		Shards: r.Shards, Key: r.key.digest("key")[:8], Input: r.input.digest,
		Requests:  r.key.digest("requests", string(requests)),
		Selection: r.key.digest("selection", strconv.Itoa(r.Sample), r.Stratify, r.Only),
	}
	cp := &checkpointer{r: r, fresh: true, state: state.State{Run: r.Run, Shard: r.Shard, Plan: plan}}
	cp.plan = r.key.digest("plan", strconv.Itoa(plan.Shards), plan.Input, plan.Requests, plan.Selection)[:16]
	if r.State == "" {
		return cp, nil
	}
	// A shard that has no state yet must match the first shard's plan.
	for _, shard := range slices.Compact([]int{r.Shard, 1}) {
		old, err := state.Load(r.runCtx, r.State, r.Run, shard)
		switch {
		case err != nil:
			return nil, err
		case old == nil:
			continue
		case plan.Diff(old.Plan) != "":
			return nil, fmt.Errorf("the run %q was started with %s: put that back to go on, or give a new --run", r.Run, plan.Diff(old.Plan))
		case shard == r.Shard:
			cp.state = *old
			cp.fresh = false
		}
		break
	}
	return cp, nil
}

// begin stores the initial manifests of a new shard, and a first checkpoint. It runs
// before any request is sent.
func (cp *checkpointer) begin() error {
	if cp.fresh {
		for m := range cp.r.input.manifests {
			if err := cp.writeManifest(m); err != nil {
				return err
			}
			if cp.r.runCtx.Err() != nil {
				return errStopped
			}
		}
	}
	cp.changed = true // force a save, to fail early if the state cannot be written
	return cp.checkpoint()
}

func (cp *checkpointer) writeManifest(m capture.Manifest) error {
	m.Plan, m.Shard, m.Shards, m.Clients = cp.plan, cp.r.Shard, cp.r.Shards, cp.r.input.clients
	if cp.r.Only != "" {
		m.Scope = "only"
	} else if cp.r.Sample > 0 {
		m.Scope = "sample"
	}
	if err := cp.r.fork.writeManifest(cp.r.storeCtx, m); err != nil {
		return fmt.Errorf("cannot store a manifest: %w", err)
	}
	return nil
}

// startJob marks a job as open. It returns false if an earlier process has done it.
func (cp *checkpointer) startJob(job int) bool {
	cp.mu.Lock()
	defer cp.mu.Unlock()
	if job >= cp.state.Next {
		cp.state.Next = job + 1
		cp.state.Open = append(cp.state.Open, job)
	}
	return !cp.state.Done(job)
}

// finishJob marks a job as done. All of its pairs must have been submitted.
func (cp *checkpointer) finishJob(job int, client capture.Replayed) error {
	cp.mu.Lock()
	defer cp.mu.Unlock()
	cp.state.Open = slices.DeleteFunc(cp.state.Open, func(open int) bool { return open == job })
	cp.changed = true
	if cp.r.From != "" {
		return nil // a recording's initial manifests already have each client's count
	}
	cp.pending = append(cp.pending, client)
	if len(cp.pending) < clientsPerManifest {
		return nil
	}
	return cp.writePending()
}

// writePending stores manifests for the finished clients. The caller must hold mu
// throughout, or a checkpoint could count a job whose manifest is not written yet.
func (cp *checkpointer) writePending() error {
	for len(cp.pending) > 0 {
		batch := cp.pending[:min(len(cp.pending), clientsPerManifest)]
		if err := cp.writeManifest(capture.Manifest{Done: batch}); err != nil {
			return err
		}
		cp.pending = cp.pending[len(batch):]
	}
	return nil
}

// checkpoint takes a snapshot of the state, flushes the records, and then saves the
// snapshot. Workers keep running during the flush. Calls must not overlap.
func (cp *checkpointer) checkpoint() error {
	cp.mu.Lock()
	err := cp.writePending()
	snapshot := cp.state
	changed := cp.changed
	snapshot.Open = slices.Clone(snapshot.Open)
	cp.changed = false
	cp.mu.Unlock()
	if err != nil || !changed {
		return err
	}
	if err = cp.r.fork.flush(cp.r.storeCtx); err == nil && cp.r.State != "" {
		err = snapshot.Save(cp.r.storeCtx, cp.r.State)
	}
	if err == nil {
		cp.storedJobs = snapshot.Count()
	}
	return err
}

// end saves a last checkpoint after the workers have stopped. If they completed every
// job, it also marks the shard as finished.
func (cp *checkpointer) end(complete bool) error {
	cp.changed = true // the last checkpoint may have failed
	if err := cp.checkpoint(); err != nil || !complete {
		return err
	}
	if err := cp.writeManifest(capture.Manifest{Final: true}); err != nil {
		return err
	}
	cp.state.Finished = true
	cp.changed = true
	return cp.checkpoint()
}
