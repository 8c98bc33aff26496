// Package state saves the progress of one shard of a replay, so that it can resume after
// a stop and send no write twice. A state holds counts and keyed digests, and no client data.
package state

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"

	"github.com/darkfork/darkfork/internal/files"
)

// Version 1 has no Wrote, Owner or Serial. A darkfork that reads only that version would
// ignore Wrote, so it must refuse this one.
const version = 2

// A State is the content of a state file.
type State struct {
	V     int    `json:"v"`
	Run   string `json:"run"`
	Shard int    `json:"shard"`
	Plan
	Position
	Finished bool `json:"finished"`

	// Wrote lists the jobs that may have sent a write, and whose records are not known to be
	// stored. Those that a process leaves here stay for good.
	Wrote []int `json:"wrote"`
	// Owner is a random name of the process that saved the state. Serial grows with each save,
	// so that no two saves have the same content.
	Owner  string `json:"owner"`
	Serial int    `json:"serial"`
}

// NotesWrites reports whether the process that saved s kept Wrote.
func (s *State) NotesWrites() bool { return s.V > 1 }

// MayHaveWritten reports whether a job is in Wrote. s may be nil, and must come from a file,
// where Wrote is sorted.
func (s *State) MayHaveWritten(job int) bool {
	if s == nil {
		return false
	}
	_, found := slices.BinarySearch(s.Wrote, job)
	return found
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

var unsafeInName = regexp.MustCompile(`[^A-Za-z0-9-]+`)

// stem starts the name of each file of a run. A run's name can be any text, so a hash of it
// makes the file name unique. The readable part is for people.
func stem(run string) string {
	sum := sha256.Sum256([]byte(run))
	return fmt.Sprintf("run-%.40s-%x", unsafeInName.ReplaceAllString(run, "_"), sum[:6])
}

// location returns the name of a shard's state file. Shard 0 is the run's plan.
func location(folder, run string, shard int) string {
	if shard == 0 {
		return files.Join(folder, stem(run)+".plan")
	}
	return files.Join(folder, fmt.Sprintf("%s.%d.json", stem(run), shard))
}

// Load reads the shard's state from folder, without locking it. It returns nil if there is none.
func Load(ctx context.Context, folder, run string, shard int) (*State, error) {
	s, _, err := load(ctx, location(folder, run, shard), run, shard)
	return s, err
}

func load(ctx context.Context, name, run string, shard int) (s *State, fileVersion string, err error) {
	text, fileVersion, err := files.ReadVersion(ctx, name)
	if err != nil {
		return nil, "", fmt.Errorf("state: %w", err)
	}
	if text == nil {
		return nil, "", nil
	}
	s = new(State)
	err = json.Unmarshal(text, s)
	outside := func(job int) bool { return job < 0 || job >= s.Next }
	switch {
	case s.V > version:
		return nil, "", fmt.Errorf("state: %s has version %d, and this darkfork reads %d: use a newer one", name, s.V, version)
	case err != nil || s.V < 1 || s.Run != run || s.Shard != shard || s.Count() < 0 || slices.ContainsFunc(s.Open, outside) || s.NotesWrites() && s.Wrote == nil:
		return nil, "", fmt.Errorf("state: %s is damaged: restore it, or delete it to start over, which sends any writes again", name)
	}
	slices.Sort(s.Wrote)
	return s, fileVersion, nil
}

// clone returns a copy of s that shares no memory with it, and has no nil slice.
func (s State) clone() State {
	s.Open, s.Wrote = append([]int{}, s.Open...), append([]int{}, s.Wrote...)
	return s
}

func (s State) encode() []byte {
	s = s.clone()
	s.V = version
	text, _ := json.Marshal(s) // cannot fail: it has only strings and numbers
	return append(text, '\n')
}

// saveError returns nil if err is nil.
func saveError(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("state: cannot save it: %w", err)
}
