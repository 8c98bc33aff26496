package replay

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/proxy/replay/internal/state"
)

const (
	checkpointInterval = time.Second
	// With writes, a kill costs the clients since the last checkpoint their verdicts.
	writesCheckpointInterval = 20 * time.Millisecond

	slowCheckpoint     = 2 * time.Second // a checkpoint that takes longer blocks the workers
	clientsPerManifest = 1000
)

// A checkpointer records a shard's progress: in manifests for the scorer, and in the
// state for a resumed run. The state never counts a job whose records are not stored
// yet. A resumed run repeats the jobs that it does not count, unless they may have
// written, and readers of the lake count a repeated pair once.
type checkpointer struct {
	r          *replay
	plan       state.Plan
	planDigest string       // for the manifests
	earlier    *state.State // what an earlier process left, if any
	finished   bool         // every job is done, and the final manifest is written
	storedJobs int          // how many jobs the last successful checkpoint covers

	mu       sync.Mutex
	position state.Position
	pending  []capture.Replayed // finished clients that are in no manifest yet
	ran      map[int]bool       // the steps, from 1, that have made a pair for a client that this process finished
	changed  bool               // since the last checkpoint
}

// newCheckpointer locks and loads the shard's state, if any. It returns an error if the
// shard was started with a different plan.
func (r *replay) newCheckpointer() (*checkpointer, error) {
	requests, _ := json.Marshal([]any{r.Steps, r.Headers}) // cannot fail: it has only strings and numbers
	plan := state.Plan{
		Shards: r.Shards, Key: r.key.digest("key")[:8], Input: r.input.digest,
		Requests:  r.key.digest("requests", string(requests)),
		Selection: r.key.digest("selection", strconv.Itoa(r.Sample), r.Stratify, r.Only),
	}
	cp := &checkpointer{r: r, plan: plan, ran: map[int]bool{}}
	cp.planDigest = r.key.digest("plan", strconv.Itoa(plan.Shards), plan.Input, plan.Requests, plan.Selection)[:16]
	if r.State == "" {
		return cp, nil
	}
	store, err := state.Open(r.runCtx, r.State, r.Run, r.Shard, plan, r.Logger)
	if err != nil {
		return nil, err
	}
	r.store, cp.earlier = store, store.Earlier
	if cp.earlier != nil {
		cp.position = state.Position{Next: cp.earlier.Next, Open: slices.Clone(cp.earlier.Open)}
	}
	return cp, nil
}

func (cp *checkpointer) close() {
	if cp.r.store != nil {
		cp.r.store.Close(cp.r.storeCtx)
	}
}

// unknown counts the jobs that a later process would take to have an unknown fate.
func (cp *checkpointer) unknown() int {
	if cp.r.store == nil {
		return 0
	}
	return len(cp.r.store.Saved().Wrote)
}

// begin pins the run's plan, and stores the initial manifests of a new shard and a first
// checkpoint. It runs before any request is sent.
func (cp *checkpointer) begin() error {
	if cp.r.store != nil {
		if err := state.Pin(cp.r.runCtx, cp.r.State, cp.r.Run, cp.plan); err != nil {
			return err
		}
	}
	if cp.earlier == nil {
		outline := cp.r.input.outline
		for m := range cp.r.input.manifests {
			m.Steps, m.Entries, m.Unread, m.Unforked = outline.Steps, outline.Entries, outline.Unread, outline.Unforked
			outline = capture.Manifest{}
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
	m.Plan, m.Shard, m.Shards, m.Clients = cp.planDigest, cp.r.Shard, cp.r.Shards, cp.r.input.clients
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
	if job >= cp.position.Next {
		cp.position.Next = job + 1
		cp.position.Open = append(cp.position.Open, job)
	}
	return !cp.position.Done(job)
}

// finishJob marks a job as done. All of its pairs must have been submitted. ran lists the steps that made them.
func (cp *checkpointer) finishJob(job int, client capture.Replayed, ran ...int) error {
	cp.mu.Lock()
	defer cp.mu.Unlock()
	cp.position.Open = slices.DeleteFunc(cp.position.Open, func(open int) bool { return open == job })
	cp.changed = true
	for _, step := range ran {
		cp.ran[step] = true
	}
	if cp.r.From != "" && client.Problem == "" {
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
		if err := cp.writeManifest(capture.Manifest{Done: batch, Ran: slices.Sorted(maps.Keys(cp.ran))}); err != nil {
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
	snapshot := cp.position
	changed := cp.changed
	snapshot.Open = slices.Clone(snapshot.Open)
	cp.changed = false
	cp.mu.Unlock()
	if err != nil || !changed {
		return err
	}
	if err = cp.r.fork.flush(cp.r.storeCtx); err == nil && cp.r.store != nil {
		err = cp.r.store.Advance(cp.r.storeCtx, snapshot, cp.finished)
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
	cp.finished = true
	cp.changed = true
	return cp.checkpoint()
}
