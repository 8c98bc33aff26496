package parity

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/darkfork/darkfork/internal/files"
	"github.com/darkfork/darkfork/parity/internal/clientset"
	"github.com/darkfork/darkfork/parity/internal/score"
)

const (
	historyVersion  = 1
	maxSummaryBytes = 256 << 20 // a run of ten million clients needs about 60 MB
	historyReaders  = 8
)

// A runSummary is all that a trend needs to know about one run. A history stores it as JSON,
// which docs/trend.md describes.
type runSummary struct {
	V      int       `json:"v"`
	Run    string    `json:"run"`
	Source string    `json:"source"`
	Scope  string    `json:"scope,omitempty"`
	Last   time.Time `json:"last"`
	Pairs  int       `json:"pairs"`

	Scoring scoringSettings `json:"scoring"`
	Clients ClientCounts    `json:"clients"`
	Causes  []NewCause      `json:"causes"` // the 1,000 with the most clients

	Passing clientset.Set `json:"passing"`
	Failing clientset.Set `json:"failing"`

	path string // the file that it was read from; empty if it was computed from the lake
}

// A history is the run summaries that are stored in one folder or S3 prefix. The zero
// history is empty and stores nothing.
type history struct {
	location  string
	readOnly  bool
	summaries []*runSummary // stored; their client sets are loaded only when needed
	unsaved   []*runSummary // for save to write

	computed map[score.RunID]*runSummary // of the lake's other runs, for a lake that is judged again
}

// forget drops the computed summaries of the runs that did not end before t.
func (h *history) forget(t time.Time) {
	maps.DeleteFunc(h.computed, func(_ score.RunID, s *runSummary) bool { return !s.Last.Before(t) })
}

func loadHistory(ctx context.Context, location string) (*history, error) {
	h := &history{location: location}
	if h.location == "" {
		return h, nil
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(historyReaders)
	var listErr error
	for _, source := range []string{live, replay} {
		folder := files.Join(h.location, source)
		names, err := files.List(ctx, folder)
		if err != nil {
			listErr = err
			break
		}
		for _, name := range names {
			if !summaryFileName.MatchString(name) {
				continue
			}
			s := &runSummary{path: files.Join(folder, name)}
			h.summaries = append(h.summaries, s)
			group.Go(func() error {
				err := s.load(ctx)
				s.Passing, s.Failing = nil, nil
				return err
			})
		}
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	if listErr != nil {
		return nil, fmt.Errorf("--history: %w", listErr)
	}
	return h, nil
}

// load reads a stored summary, with its client sets. An unreadable summary is an error,
// because a trend with a run missing could show an old cause as new.
func (s *runSummary) load(ctx context.Context) error {
	if s.path == "" || s.Passing != nil {
		return nil
	}
	r, err := files.Open(ctx, s.path)
	if err != nil {
		return fmt.Errorf("--history: %w", err)
	}
	defer r.Close()
	text, err := io.ReadAll(io.LimitReader(r, maxSummaryBytes))
	if err != nil {
		return fmt.Errorf("--history: %w", err)
	}
	s.V = 0
	switch err := json.Unmarshal(text, s); {
	case s.V > historyVersion:
		return fmt.Errorf("--history: %s is version %d and this darkfork reads up to version %d: upgrade darkfork to read it", s.path, s.V, historyVersion)
	case err != nil:
		return fmt.Errorf("--history: %s is damaged (%w): restore it, or delete it to leave its run out", s.path, err)
	case s.V != historyVersion || s.Run == "" || min(s.Clients.Pass, s.Clients.Total-s.Clients.Pass) < 0:
		return fmt.Errorf("--history: %s is not a run's summary: move it elsewhere", s.path)
	}
	return nil
}

var (
	unsafeInName    = regexp.MustCompile(`[^A-Za-z0-9-]+`)
	summaryFileName = regexp.MustCompile(`^[^.].*\.[0-9a-f]{8}\.json$`)
)

// fileName returns a name that is safe on any file system, and unique to the run.
func (s *runSummary) fileName() string {
	readable := unsafeInName.ReplaceAllString(s.Run, "-")
	sum := sha256.Sum256([]byte(s.Run))
	return fmt.Sprintf("%s.%x.json", strings.ToLower(readable[:min(len(readable), 64)]), sum[:4])
}

// write encodes the summary without any payload values, because a history is kept longer
// than the lake.
func (s runSummary) write(w io.Writer) error {
	s.Causes = slices.Clone(s.Causes)
	for i, c := range s.Causes {
		if c.LikelyCause != nil {
			s.Causes[i].LikelyCause = new(*c.LikelyCause)
			s.Causes[i].LikelyCause.Values = Values{}
		}
	}
	return json.NewEncoder(w).Encode(s)
}

func (h *history) save(ctx context.Context) error {
	for _, s := range h.unsaved {
		err := files.Write(ctx, files.Join(files.Join(h.location, s.Source), s.fileName()), s.write)
		if err != nil {
			return fmt.Errorf("--history: %w", err)
		}
	}
	return nil
}
