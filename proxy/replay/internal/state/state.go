// Package state saves the progress of one shard of a replay, so that it can resume after
// a stop. A state holds counts and keyed digests, and no client data.
package state

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"regexp"
	"slices"

	"github.com/gofrs/flock"

	"github.com/darkfork/darkfork/internal/files"
)

const (
	version = 1
	maxSize = 1 << 20
)

// A State is the content of a state file.
type State struct {
	V     int    `json:"v"`
	Run   string `json:"run"`
	Shard int    `json:"shard"`
	Plan
	Position
	Finished bool `json:"finished"`
}

// A Plan identifies the settings that must not change within a run, since positions and
// pair ids depend on them.
type Plan struct {
	Shards    int    `json:"shards"`
	Key       string `json:"key"`
	Input     string `json:"input"`
	Requests  string `json:"requests"`
	Selection string `json:"selection"`
}

// A Position says which of the shard's jobs are done and stored: those with an index
// below Next, except the ones in Open.
type Position struct {
	Next int   `json:"next"`
	Open []int `json:"open"`
}

// Done reports whether the job with this index is done.
func (p Position) Done(job int) bool { return job < p.Next && !slices.Contains(p.Open, job) }

// Count returns how many jobs are done.
func (p Position) Count() int { return p.Next - len(p.Open) }

// Diff describes the first difference from old, or returns "" if there is none.
func (p Plan) Diff(old Plan) string {
	switch {
	case p.Key != old.Key:
		return "another redaction key or admin token (or --via was added or taken away)"
	case p.Shards != old.Shards:
		return fmt.Sprintf("another number of shards (%d)", old.Shards)
	case p.Input != old.Input:
		return "another client list or traffic file, or other settings for reading it"
	case p.Requests != old.Requests:
		return "other requests"
	case p.Selection != old.Selection:
		return "another --sample or --stratify"
	}
	return ""
}

var unsafeInName = regexp.MustCompile(`[^A-Za-z0-9-]+`)

// location returns the name of the state file for a run and shard. A run's name can be
// any text, so a hash of it makes the file name unique. The readable part is for people.
func location(folder, run string, shard int) string {
	sum := sha256.Sum256([]byte(run))
	return files.Join(folder, fmt.Sprintf("run-%.40s-%x.%d.json", unsafeInName.ReplaceAllString(run, "_"), sum[:6], shard))
}

// Lock prevents a second process from replaying the shard at the same time. It does
// nothing unless the folder is local.
func Lock(folder, run string, shard int) (unlock func(), err error) {
	if folder == "" || files.InS3(folder) {
		return func() {}, nil
	}
	lock := flock.New(location(folder, run, shard) + ".lock")
	locked := false
	if err = os.MkdirAll(folder, 0o750); err == nil {
		locked, err = lock.TryLock()
	}
	switch {
	case err != nil:
		return nil, fmt.Errorf("state: cannot save it: %w", err)
	case !locked:
		return nil, fmt.Errorf("another darkfork process is replaying the run %q: let it finish, or stop it", run)
	}
	return func() { _ = lock.Close() }, nil // the lock ends with the process anyway
}

// Load reads the shard's state from folder. It returns nil if there is none.
func Load(ctx context.Context, folder, run string, shard int) (*State, error) {
	name := location(folder, run, shard)
	file, err := files.Open(ctx, name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("state: %w", err)
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, maxSize))
	if err != nil {
		return nil, fmt.Errorf("state: %w", err)
	}
	var s State
	err = json.Unmarshal(text, &s)
	outside := func(job int) bool { return job < 0 || job >= s.Next }
	switch {
	case s.V > version:
		return nil, fmt.Errorf("state: %s has version %d, and this darkfork reads %d: use a newer one", name, s.V, version)
	case err != nil || s.V != version || s.Run != run || s.Shard != shard || s.Count() < 0 || slices.ContainsFunc(s.Open, outside):
		return nil, fmt.Errorf("state: %s is damaged: delete it, and the shard starts over", name)
	}
	return &s, nil
}

// Save atomically replaces the shard's state in folder.
func (s State) Save(ctx context.Context, folder string) error {
	s.V = version
	s.Open = append([]int{}, s.Open...)
	err := files.Write(ctx, location(folder, s.Run, s.Shard), func(w io.Writer) error { return json.NewEncoder(w).Encode(s) })
	if err != nil {
		return fmt.Errorf("state: cannot save it: %w", err)
	}
	return nil
}
