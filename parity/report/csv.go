package report

import (
	"encoding/csv"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/darkfork/darkfork/internal/phrase"
	"github.com/darkfork/darkfork/parity"
)

func writeCSV(w io.Writer, r *parity.Result) error {
	r = asRows(r)
	out := csv.NewWriter(w)
	err := out.Write([]string{"client", "token", "verdict", "delta", "pairs", "compared", "failing", "reason", "change", "causes",
		"route", "path", "kind", "prod", "test", "pair", "likely_cause", "how", "note", "size", "bugs", "patterns", "traits"})
	traits := traitLinesOf(r)
	noted, note := firstWithNote(r, r.Results, func(c parity.ClientResult) []parity.Difference {
		if c.Worst == nil {
			return nil
		}
		return clientDifferences(c.Client, []parity.Difference{*c.Worst}, likelyCalls(c.Calls))
	})
	causes := indexCauses(r)
	for i := 0; i < len(r.Results) && err == nil; i++ {
		c := &r.Results[i]
		worst := make([]string, 6)
		var how, noteText string
		if d := c.Worst; d != nil {
			worst = []string{d.Route, d.Path, d.Kind, string(d.Prod), string(d.Test), d.ID}
			how = hiddenWords(d.Values)
		}
		if i == noted {
			// The command comes last, so that the rest of the cell can be pasted.
			lines := slices.Concat(hiddenNote{Config: note.Config}.lines(), hiddenNote{Command: note.Command, Whole: note.Whole}.lines())
			noteText = strings.Join(mapSlice(lines, strings.TrimSpace), " ")
		}
		row := []string{c.Client, c.Token, string(c.Verdict), strconv.FormatFloat(c.Delta, 'f', -1, 64),
			strconv.Itoa(c.Pairs), strconv.Itoa(c.Compared), strconv.Itoa(c.Failing), c.Reason, c.Change, strings.Join(c.Causes, " ")}
		err = out.Write(mapSlice(append(append(row, worst...), clientCause(*c), how, noteText,
			clientDelta(r, *c), strings.Join(causes.bugs(c.Causes), " "), strings.Join(causes.patterns(c.Causes), "; "),
			strings.Join(traits.ofClient(*c), "; ")), phrase.Cell))
	}
	out.Flush()
	return out.Error()
}
