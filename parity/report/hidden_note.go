package report

import (
	"cmp"
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/internal/payload"
	"github.com/darkfork/darkfork/internal/shell"
	"github.com/darkfork/darkfork/parity"
)

// A hiddenNote tells how to read the hidden values that a report shows. It is empty if there are none.
type hiddenNote struct {
	Command string // empty if only the values of writes are hidden
	Whole   bool   // Command lacks nothing
	Config  string // empty unless a field is hidden only by default
}

const (
	commandAdvice = "To see the real values now, run this with the config or the flags of a replay:"
	configAdvice  = "If nothing there is personal (see --suggest), this config shows it in new traffic:"

	maxNoteEntries = 3
)

// noteFor returns the note for a report that shows these differences, the most important first.
// Suggestions have the evidence of all clients, so beside them it names no field.
func noteFor(r *parity.Result, shown iter.Seq[parity.Difference]) hiddenNote {
	var hidden bool
	var client string
	var entries []string
	config := func(entries []string) string { return "redact: {readable: [" + strings.Join(entries, ", ") + "]}" }
	for d := range shown {
		if !payload.HasToken(string(d.Prod)) && !payload.HasToken(string(d.Test)) {
			continue
		}
		if !strings.HasPrefix(d.Path, "write:") && !strings.HasPrefix(d.Path, "read:") { // a replay shows answers, and would only make the write again
			hidden = true
			if client == "" && d.Client != capture.Unidentified {
				client = d.Client
			}
		}
		if d.Readable == "" || len(entries) == maxNoteEntries {
			continue
		}
		// Go's quoting is valid YAML, and escapes terminal control codes.
		entry := strconv.Quote(d.Readable)
		if !slices.Contains(entries, entry) && (len(entries) == 0 || width(config(append(entries, entry))) <= itemWidth-len(gutter)) {
			entries = append(entries, entry)
		}
	}
	var note hiddenNote
	if hidden {
		only := shell.Variable("CLIENT", "the id or the token of a client")
		if client != "" {
			only = shell.Quote(client)
		}
		note.Command, note.Whole = join(" ", "darkfork replay --only", only, "--show", shell.Command(r.ReplayFlags...)), len(r.ReplayFlags) > 0
	}
	if len(entries) > 0 && r.Suggestions == nil {
		note.Config = config(entries)
	}
	return note
}

// firstWithNote is for a report that is only a list of clients. It returns the index of the first
// that shows a hidden value, or -1, and the note that goes there.
func firstWithNote(r *parity.Result, clients []parity.ClientResult, shown func(parity.ClientResult) []parity.Difference) (int, hiddenNote) {
	for i, c := range clients {
		if note := noteFor(r, slices.Values(shown(c))); note != (hiddenNote{}) {
			return i, note
		}
	}
	return -1, hiddenNote{}
}

// Advice returns the sentence that leads to the command.
func (n hiddenNote) Advice() string {
	if n.Whole {
		return "To see the real values now, run:"
	}
	return commandAdvice
}

// lines returns the note as plain text, with what is to be pasted on lines of its own.
func (n hiddenNote) lines() []string {
	var lines []string
	if n.Command != "" {
		lines = append(lines, n.Advice(), gutter+n.Command)
	}
	if n.Config != "" {
		lines = append(lines, configAdvice, gutter+n.Config)
	}
	return lines
}

// clientDifferences returns the differences of a client and of its calls, each with the client's name.
func clientDifferences(client string, own []parity.Difference, calls []parity.CallDifference) []parity.Difference {
	all := slices.Concat(own, mapSlice(calls, func(d parity.CallDifference) parity.Difference { return parity.Difference{Values: d.Values} }))
	for i := range all {
		all[i].Client = client
	}
	return all
}

// likelyDifferences returns the differences that the likely causes of causes and anomalies show.
func likelyDifferences(causes []parity.Cause, drops []anomaly) []parity.Difference {
	var all []parity.Difference
	for _, c := range causes {
		if c.LikelyCause != nil && len(c.Examples) > 0 {
			all = append(all, parity.Difference{Client: c.Examples[0].Client, Values: c.LikelyCause.Values})
		}
	}
	for _, a := range drops {
		for _, c := range a.Causes {
			if c.LikelyCause != nil {
				all = append(all, parity.Difference{Values: c.LikelyCause.Values})
			}
		}
	}
	return all
}

// everyDifference yields what a report shows that leaves nothing out. others are those of its other lists.
func everyDifference(r *parity.Result, others ...parity.Difference) iter.Seq[parity.Difference] {
	return func(yield func(parity.Difference) bool) {
		each := func(list []parity.Difference) bool {
			return !slices.ContainsFunc(list, func(d parity.Difference) bool { return !yield(d) })
		}
		var leading []parity.Difference
		if e := r.Explanation(); e != nil {
			for _, p := range e.Pairs {
				leading = append(leading, clientDifferences(cmp.Or(p.Client, explainedClient(r).Client), p.Differences, p.CallDifferences)...)
				if p.Test.Body != "" {
					leading = append(leading, parity.Difference{Client: p.Client, Values: parity.Values{Test: []byte(p.Test.Body)}})
				}
			}
		} else {
			for _, c := range r.Causes {
				leading = append(leading, c.Examples...)
			}
		}
		if !each(slices.Concat(leading, likelyDifferences(r.Causes, nil), others)) {
			return
		}
		for _, c := range r.Results {
			if !each(clientDifferences(c.Client, differencesOf(c), c.Calls)) {
				return
			}
		}
	}
}

func shownIn(tables []table) []parity.Difference {
	return slices.Concat(mapSlice(tables, func(t table) []parity.Difference { return t.differences })...)
}
