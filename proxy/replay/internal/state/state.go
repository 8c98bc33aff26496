// Package state keeps how far one shard of a replay has come, so that it can go
// on after a stop. A state holds counts and keyed digests, and nothing of a client.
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

// A State is the file's layout.
type State struct {
	V     int    `json:"v"`
	Run   string `json:"run"`
	Shard int    `json:"shard"`
	Plan
	Position
	Finished bool `json:"finished"`
}

// A Plan is what must not change within a run, since positions and pair ids
// would then mean something else.
type Plan struct {
	Shards    int    `json:"shards"`
	Key       string `json:"key"`
	Input     string `json:"input"`
	Requests  string `json:"requests"`
	Selection string `json:"selection"`
}

// A Position says which of the shard's jobs are done and stored: the first Next
// of them, less those that are Open.
type Position struct {
	Next int   `json:"next"`
	Open []int `json:"open"`
}

// Done reports whether the job with this index is done.
func (p Position) Done(job int) bool { return job < p.Next && !slices.Contains(p.Open, job) }

// Count is how many jobs are done.
func (p Position) Count() int { return p.Next - len(p.Open) }

// Change names the first thing that is no longer as it was in old, or nothing.
func (p Plan) Change(old Plan) string {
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

// location is one for each run and shard. A run's name is any text, so its digest
// tells the files apart, and its plain letters only help a reader.
func location(folder, run string, shard int) string {
	sum := sha256.Sum256([]byte(run))
	return files.Join(folder, fmt.Sprintf("run-%.40s-%x.%d.json", unsafeInName.ReplaceAllString(run, "_"), sum[:6], shard))
}

// Lock keeps a second process from replaying the shard at the same time. It can do
// so only for a local folder.
func Lock(folder, run string, shard int) (unlock func(), err error) {
	if folder == "" || files.InS3(folder) {
		return func() {}, nil
	}
	lock, locked := flock.New(location(folder, run, shard)+".lock"), false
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

// Load returns nil if the shard has no state in folder.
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

// Save replaces the shard's state in folder, whole or not at all.
func (s State) Save(ctx context.Context, folder string) error {
	s.V, s.Open = version, append([]int{}, s.Open...)
	err := files.Write(ctx, location(folder, s.Run, s.Shard), func(w io.Writer) error { return json.NewEncoder(w).Encode(s) })
	if err != nil {
		return fmt.Errorf("state: cannot save it: %w", err)
	}
	return nil
}
