package parity

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/darkfork/darkfork/internal/phrase"
)

// Each attempt reads the whole lake again, so the pause between attempts grows.
const (
	firstPause   = time.Second
	longestPause = time.Minute
)

// waitForRun repeats attempt until no more of the run's records are expected, or the
// timeout has passed. The last attempt starts at the deadline or after it.
func waitForRun(ctx context.Context, timeout time.Duration, logger *slog.Logger, attempt func() (*Result, error)) (*Result, error) {
	deadline := time.Now().Add(timeout)
	for pause := firstPause; ; pause = min(pause*3/2, longestPause) {
		late := !time.Now().Before(deadline)
		result, err := attempt()
		what := outstanding(result, err)
		if what == "" || late {
			return result, err
		}
		left := max(time.Until(deadline), 0)
		logger.Info("waiting for "+what, "left", left.Round(time.Second))
		select {
		case <-time.After(min(pause, left)):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// outstanding describes the records that have yet to arrive, or returns "" if there are
// none.
func outstanding(r *Result, err error) string {
	switch {
	case errors.Is(err, errNoSuchRun) || err == nil && r.Run == "":
		return "the run's first records"
	case errors.Is(err, errNoSuchClient):
		return "the client's records"
	case errors.Is(err, errNoSuchPair):
		return "the pair"
	case err != nil:
		return ""
	case r.Replay == nil && r.Source == replay:
		return "the replay's manifests"
	case r.Replay != nil && r.Replay.Arrived < r.Replay.Clients:
		return phrase.Number(r.Replay.Clients-r.Replay.Arrived) + " of " + phrase.Count(r.Replay.Clients, "client")
	case r.Replay != nil && len(r.Replay.Unfinished) > 0:
		return "the end of " + phrase.Count(len(r.Replay.Unfinished), "shard")
	case r.Coverage != nil && r.Coverage.Found < r.Coverage.Recorded && r.Pairs.Missing+r.Pairs.Unreadable > 0:
		return phrase.Count(r.Coverage.Recorded-r.Coverage.Found, "pair")
	case r.Coverage != nil && r.Pairs.Missing > 0: // a sidecar still holds them
		return phrase.Count(r.Pairs.Missing, "pair")
	case slices.ContainsFunc(r.Uncompared, func(u Uncompared) bool { return u.Reason == tapIsLate }), strings.Contains(r.Reason, callsAreLate):
		return "the tap's calls"
	}
	return ""
}
