package report

import (
	"regexp"
	"slices"

	"github.com/darkfork/darkfork/internal/payload"
	"github.com/darkfork/darkfork/parity"
)

const (
	revealedNote    = "This report shows the real values, so it is personal data."
	hiddenCellsNote = "Run this again with --reveal to see them. To have every report show a column that holds nothing personal, " +
		"list it under redact.readable in the --config file."
	hiddenLogsNote = "Run this again with --reveal to see them, or with --keep for the whole logs. If no job logs anything personal, " +
		"list job_log under redact.readable in the --config file."
)

// valueNotes says once that a report's values are the real ones, or how to read those that its sections hide.
func valueNotes(r *parity.Tables, shown []section) (notes []fact) {
	if r.Revealed {
		return []fact{{"Revealed", revealedNote}}
	}
	if slices.ContainsFunc(shown, hidesCells) {
		notes = append(notes, fact{"Hidden values", hiddenCellsNote})
	}
	if slices.ContainsFunc(r.Jobs, func(j parity.Job) bool {
		return slices.ContainsFunc(slices.Concat(j.Prod.Deaths, j.Test.Deaths, j.LogLines), payload.HasToken)
	}) {
		notes = append(notes, fact{"Hidden logs", hiddenLogsNote})
	}
	return notes
}

func hidesCells(s section) bool {
	return slices.ContainsFunc(s.allLists(), func(t table) bool {
		return payload.HasToken(t.Title) || slices.ContainsFunc(slices.Concat(t.Rows...), payload.HasToken)
	})
}

var wholeToken = regexp.MustCompile(`(\[[a-z]+:[0-9a-f]{4})[0-9a-f]{12}\]`)

// briefTokens leaves each token in a cell enough digits to tell one row's key from the next.
func briefTokens(cell string) string {
	return wholeToken.ReplaceAllString(cell, "$1…]")
}
