package parity

import (
	"cmp"
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/internal/lakeread"
	"github.com/darkfork/darkfork/internal/payload"
	"github.com/darkfork/darkfork/internal/phrase"
	"github.com/darkfork/darkfork/internal/shell"
	"github.com/darkfork/darkfork/parity/internal/score"
)

const (
	live   = capture.Live
	replay = capture.Replay

	// maxListedRuns limits how many runs of each source an error message lists.
	maxListedRuns = 10

	// A run that is not named needs one in this many of the clients of the run before.
	minShareOfClients = 10
)

// A run is a run that can be judged: it has pairs or manifests, or its tallies report pairs.
type run struct {
	score.RunID
	*score.Run
	tallied    score.Coverage // empty if the run has manifests, which are more exact: a resumed replay resends what it dropped
	last       time.Time
	truncated  bool     // the window excludes a part of it
	emptyFiles []string // those of its time to which a sidecar could write nothing
	writes     writeEvidence
	judged     *judgedClients // filled when first needed

	// These are set only for the run that is judged.
	gaps     gaps
	unchosen string // why it cannot pass unless --run names it, if so

	maxFailing *big.Rat // the share of a client's pairs that may be over the threshold
}

// runsOf returns the runs of a lake, oldest first.
func runsOf(total *score.Score, w window, maxFailing *big.Rat, now time.Time) []run {
	var runs []run
	coverage := total.Coverage(now, w.until)
	named := map[string]bool{}
	for id, scored := range total.Runs {
		r := run{RunID: id, Run: scored, last: scored.Last, maxFailing: maxFailing, judged: new(judgedClients)}
		if len(r.Clients) == 0 && !r.hasManifests() { // only a duplicate record or a tally names this run
			continue
		}
		for _, p := range r.Plans {
			if p.Last.After(r.last) {
				r.last = p.Last
			}
		}
		if c := coverage[id.Name]; c != nil && !r.hasManifests() {
			r.tallied = *c
		}
		r.writes = writeEvidenceOf(r)
		runs = append(runs, r)
		named[id.Name] = true
	}
	for name, c := range coverage {
		if !named[name] && c.Dropped+c.Due+c.Queued+c.Abandoned > 0 {
			id := score.RunID{Name: name, Source: c.Source}
			runs = append(runs, run{RunID: id, Run: cmp.Or(total.Runs[id], new(score.Run)), tallied: *c, last: c.Last, maxFailing: maxFailing})
		}
	}
	slices.SortFunc(runs, compareRuns)
	for _, file := range total.EmptyFiles() {
		runs = addEmptyFile(runs, file, w)
	}
	for i, r := range runs {
		runs[i].truncated = total.Outside[r.Name] > 0 || w.cutsWeek(r.Name)
	}
	return runs
}

func compareRuns(a, b run) int {
	return cmp.Or(a.last.Compare(b.last), strings.Compare(a.Name, b.Name), strings.Compare(a.Source, b.Source))
}

// addEmptyFile holds a file against the live run of its week, or else the last to begin by the end of its
// hour. If that is an earlier week, the file's own week becomes a run. runs is sorted, and stays so.
func addEmptyFile(runs []run, file string, w window) []run {
	start, ok := lakeread.StartOf(file)
	end := start.Add(time.Hour)
	if !ok || !end.After(w.since) || w.endsBy(start) {
		return runs
	}
	week, owner := weekName(start), -1
	for i, r := range runs {
		if r.Source == live && (r.Name == week || cmp.Or(r.First, r.last).Before(end)) && (owner < 0 || runs[owner].Name != week) {
			owner = i
		}
	}
	switch {
	case owner < 0:
	case runs[owner].Name != week && runs[owner].Name == weekName(runs[owner].last):
		runs = append(runs, run{RunID: score.RunID{Name: week, Source: live}, Run: new(score.Run), last: start, emptyFiles: []string{file}, maxFailing: runs[owner].maxFailing})
		slices.SortFunc(runs, compareRuns)
	default:
		runs[owner].emptyFiles = append(runs[owner].emptyFiles, file)
	}
	return runs
}

func isRunName(want string) bool { return want != "" && want != live && want != replay }

// chooseRun returns the run that want selects, as Options.Run describes, or an empty run if
// there are none. Unless it is named, a replay of only some clients is the last resort.
func chooseRun(runs []run, want string) (run, error) {
	if len(runs) == 0 {
		return run{Run: new(score.Run)}, nil
	}
	matching := slices.DeleteFunc(slices.Clone(runs), func(r run) bool {
		if want == live || want == replay {
			return r.Source != want
		}
		return want != "" && r.Name != want
	})
	if len(matching) == 0 {
		return run{}, fmt.Errorf("--run %q %w; the lake holds %s", want, errNoSuchRun, listRuns(runs))
	}
	if !isRunName(want) && slices.ContainsFunc(matching, func(r run) bool { return r.scope() == "" }) {
		matching = slices.DeleteFunc(matching, func(r run) bool { return r.scope() != "" })
	}
	newest := matching[len(matching)-1]
	if slices.ContainsFunc(matching, func(r run) bool { return r.Source != newest.Source }) {
		return run{}, invalid(fmt.Errorf("the lake holds both live and replayed runs: choose with --run live, --run replay or --run NAME, of %s", listRuns(matching)))
	}
	return newest, nil
}

// whyNameIt returns why r cannot pass without being named, or "" if it can. stored holds the history's runs.
func whyNameIt(r run, runs []run, stored []*runSummary) string {
	if scope := r.scope(); scope != "" {
		return fmt.Sprintf("the run is a replay of %s, and is judged only by name: add --run %s", describeScope(scope), quoteRun(r.Name))
	}
	// The largest run of the past week counts too, or a second small run would pass beside the first.
	const recently = 7 * 24 * time.Hour
	var last, before runSummary
	consider := func(s *runSummary) {
		if s.Source != r.Source || s.Run == r.Name || s.Scope != "" || s.Clients.Total == 0 || s.Last.After(r.last) {
			return
		}
		if cmp.Or(s.Last.Compare(last.Last), s.Clients.Total-last.Clients.Total) > 0 {
			last = *s
		}
		if r.last.Sub(s.Last) < recently && cmp.Or(s.Clients.Total-before.Clients.Total, s.Last.Compare(before.Last)) > 0 {
			before = *s
		}
	}
	for _, s := range stored {
		consider(s)
	}
	for _, other := range slices.Backward(runs) {
		if other.Source == r.Source && other.Name != r.Name && (!other.last.Before(last.Last) || r.last.Sub(other.last) < recently) {
			consider(&runSummary{Run: other.Name, Source: other.Source, Scope: other.scope(), Last: other.last, Clients: countClients(other)})
		}
	}
	if last.Clients.Total >= before.Clients.Total {
		before = last
	}
	if clients := countClients(r).Total; minShareOfClients*clients < before.Clients.Total {
		return fmt.Sprintf("the newest run has only %s, and the one before had %s: judge that one with --run %s, or this one with --run %s",
			phrase.Count(clients, "client"), phrase.Number(before.Clients.Total), quoteRun(before.Run), quoteRun(r.Name))
	}
	return ""
}

// passedOver returns a warning if a run that is newer than r was not chosen for want of its name.
func passedOver(r run, runs []run, want string) (warnings []string) {
	for _, newer := range slices.Backward(runs) {
		if !isRunName(want) && want != live && newer.scope() != "" && compareRuns(newer, r) > 0 {
			return []string{fmt.Sprintf("a newer replay of %s is judged only by name: --run %s", describeScope(newer.scope()), quoteRun(newer.Name))}
		}
	}
	return nil
}

func describeScope(scope string) string {
	if scope == scopeOnly {
		return "one client"
	}
	return "a sample"
}

// quoteRun returns a run's name as it would be typed into a shell.
func quoteRun(name string) string { return shell.Command(payload.Truncate(name, 512)) }

// listRuns lists runs by source, newest first. Names are quoted, because a lake is untrusted
// input.
func listRuns(runs []run) string {
	names := map[string][]string{}
	for _, r := range slices.Backward(runs) {
		names[r.Source] = append(names[r.Source], strconv.Quote(payload.Truncate(r.Name, 100)))
	}
	var lists []string
	for _, source := range []string{live, replay} {
		list := names[source]
		if older := len(list) - maxListedRuns; older > 0 {
			list = append(list[:maxListedRuns], fmt.Sprintf("and %d older", older))
		}
		if len(list) > 0 {
			lists = append(lists, source+": "+strings.Join(list, ", "))
		}
	}
	return strings.Join(lists, "; ")
}
