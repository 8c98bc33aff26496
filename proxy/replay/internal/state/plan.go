package state

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/darkfork/darkfork/internal/files"
)

// A Plan identifies the settings that must not change within a run, since positions and
// pair ids depend on them.
type Plan struct {
	Shards    int    `json:"shards"`
	Key       string `json:"key"`
	Input     string `json:"input"`
	Requests  string `json:"requests"`
	Selection string `json:"selection"`
}

// check returns an error that names the first difference from the plan that a run was started
// with.
func (p Plan) check(run string, started Plan) error {
	var with string
	switch {
	case p.Key != started.Key:
		with = "another redaction key or admin token (or --via was added or taken away)"
	case p.Shards != started.Shards:
		with = fmt.Sprintf("another number of shards (%d)", started.Shards)
	case p.Input != started.Input:
		with = "another client list or traffic file, or other settings for reading it"
	case p.Requests != started.Requests:
		with = "other requests"
	case p.Selection != started.Selection:
		with = "another --sample or --stratify"
	default:
		return nil
	}
	return fmt.Errorf("the run %q was started with %s: put that back to go on, or give a new --run", run, with)
}

// Pin makes plan that of every shard of the run, or returns an error if the run has another.
// Shards with different plans could share a client, and each would send its writes.
//
// The plan is kept as the state of shard 0, which is created once and never changes.
func Pin(ctx context.Context, folder, run string, plan Plan) error {
	name := location(folder, run, 0)
	if !files.InS3(folder) {
		unlock, err := lockLocal(ctx, folder, name, run, leaseTime)
		if err != nil {
			return err
		}
		defer unlock()
	}
	pinned, _, err := load(ctx, name, run, 0)
	if err != nil {
		return err
	}
	if pinned != nil {
		return plan.check(run, pinned.Plan)
	}
	if err := checkShards(ctx, folder, run, plan); err != nil {
		return err
	}
	_, err = files.WriteIf(ctx, name, "", State{Run: run, Plan: plan}.encode())
	if errors.Is(err, files.ErrChanged) { // another shard was first
		if pinned, _, err := load(ctx, name, run, 0); err == nil && pinned != nil {
			return plan.check(run, pinned.Plan)
		}
	}
	return saveError(err)
}

// checkShards compares plan with that of a shard that has a state, if any has. A run of
// version 1 has no pinned plan.
func checkShards(ctx context.Context, folder, run string, plan Plan) error {
	names, err := files.List(ctx, folder)
	if err != nil {
		return fmt.Errorf("state: %w", err)
	}
	for _, name := range names {
		number, ofRun := strings.CutPrefix(name, stem(run)+".")
		shard, notShard := strconv.Atoi(strings.TrimSuffix(number, ".json"))
		if !ofRun || notShard != nil {
			continue
		}
		other, err := Load(ctx, folder, run, shard)
		if err != nil || other == nil {
			return err
		}
		return plan.check(run, other.Plan)
	}
	return nil
}
