package parity

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/internal/phrase"
)

const maxListedSidecars = 100

func (r run) hasManifests() bool { return len(r.Plans) > 0 }

// scope returns "sample" or "only" for a replay that was meant to cover only some of its
// input's clients, and "" for any other run.
func (r run) scope() string {
	var scopes []string
	for _, p := range r.Plans {
		if p.Scope == "" {
			return ""
		}
		scopes = append(scopes, p.Scope)
	}
	if slices.ContainsFunc(scopes, func(scope string) bool { return scope != scopeOnly }) {
		return "sample"
	}
	return cmp.Or(scopes...)
}

// pairsFound counts the run's pairs that are in the lake.
func (r run) pairsFound() int {
	n := r.Compared + r.Ignored + r.Revalidated
	for _, pairs := range r.Uncompared {
		n += pairs
	}
	return n
}

// shortfall counts the pairs that the run's tallies or manifests report and the lake lacks.
func (r run) shortfall() int {
	if !r.hasManifests() {
		return max(r.tallied.Due-r.pairsFound(), 0) + max(r.tallied.Queued-r.surplus(), 0)
	}
	n := 0
	for _, c := range r.Clients {
		n += c.Missing()
	}
	return n
}

// surplus counts the pairs that were stored after their processes' last tallies.
func (r run) surplus() int { return max(r.pairsFound()-r.tallied.Recorded, 0) }

// lost estimates the pairs of the processes that went silent.
func (r run) lost() int {
	t := r.tallied
	return max(t.Abandoned-max(r.surplus()-t.Queued, 0), 0) + t.Untallied
}

// unreached counts the pairs whose request never reached the test path, or whose answer from it had no room, or no time
// before the process stopped.
func (r run) unreached() (n int) {
	for _, f := range []capture.Failure{capture.Shed, capture.Unreachable, capture.BreakerOpen, capture.Canceled, capture.Behind, capture.StoreDown, capture.ForgottenID} {
		n += r.Uncompared["test "+string(f)]
	}
	return n + r.Uncompared["prod "+string(capture.Shed)]
}

// unnamedClients counts the clients that a replay planned for and that no record names.
func (r run) unnamedClients() int {
	planned := 0
	for _, p := range r.Plans {
		planned = max(planned, p.Clients)
	}
	return max(planned-len(r.Clients), 0)
}

func coverageOf(r run, w window) *Coverage {
	t := r.tallied
	if t.Processes == 0 {
		return nil
	}
	c := &Coverage{Seen: t.Seen, NotForked: t.NotForked, Dropped: t.Dropped, Recorded: t.Recorded, Found: r.pairsFound(), Sidecars: t.Processes, UnclosedSidecars: []Sidecar{}}
	if w.until.IsZero() { // otherwise the final tally may lie after the window
		c.Unclosed = len(t.Unclosed)
		for _, u := range t.Unclosed[:min(c.Unclosed, maxListedSidecars)] {
			c.UnclosedSidecars = append(c.UnclosedSidecars, Sidecar(u))
		}
	}
	return c
}

func replayProgress(r run) *Progress {
	if !r.hasManifests() {
		return nil
	}
	p := &Progress{Clients: len(r.Clients) + r.unnamedClients(), Unnamed: r.unnamedClients()}
	unfinished := map[int]bool{}
	for _, plan := range r.Plans {
		p.Shards = max(p.Shards, plan.Shards)
		for shard := 1; shard <= plan.Shards; shard++ {
			if !plan.Ended[shard] {
				unfinished[shard] = true
			}
		}
	}
	p.Unfinished = append([]int{}, slices.Sorted(maps.Keys(unfinished))...)
	for _, c := range r.Clients {
		if c.Done && c.Missing() == 0 {
			p.Arrived++
		}
	}
	return p
}

// unfinishedReplay returns why a replay that did not finish cannot pass. It returns "" for
// any other run.
func (r run) unfinishedReplay(p *Progress) string {
	const listed = 8
	if p == nil || len(p.Unfinished) == 0 {
		return ""
	}
	sharded := 0
	for _, plan := range r.Plans {
		if plan.Shards > 1 {
			sharded++
		}
	}
	if sharded > 1 {
		return "the replay's shards were started with different lists, requests or keys: start them all alike, under a new --run"
	}
	who := "the replay"
	if p.Shards > 1 {
		var shards []string
		for _, shard := range p.Unfinished[:min(len(p.Unfinished), listed)] {
			shards = append(shards, strconv.Itoa(shard))
		}
		if len(p.Unfinished) > listed {
			shards = append(shards, "…")
		}
		who = fmt.Sprintf("%s of the replay's %s (%s)", phrase.Number(len(p.Unfinished)), phrase.Count(p.Shards, "shard"), strings.Join(shards, ", "))
	}
	return fmt.Sprintf("%s did not finish, and %s of %s arrived: resume it with the same --run, or give its records time with --wait",
		who, phrase.Number(p.Arrived), phrase.Count(p.Clients, "client"))
}
