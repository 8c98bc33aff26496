package report

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/darkfork/darkfork/internal/phrase"
	"github.com/darkfork/darkfork/parity"
)

// This file words the settings that let a table differ and still pass, and what each forgave.

// toleranceSentence gives a tolerance's amount, the rows that it forgave, and the largest of them.
func toleranceSentence(t parity.Table, tolerance parity.Tolerance) string {
	text := tolerance.Column + " may differ by up to " + tolerance.Amount
	if strings.HasSuffix(tolerance.Amount, "%") {
		text += " of prod's value"
	}
	switch {
	case t.KeyCounts == nil:
		return text + ", but no rows were compared."
	case tolerance.Rows == 0:
		return text + ", which forgave no rows."
	}
	text += ", which forgave " + phrase.Count(tolerance.Rows, "row")
	if len(tolerance.Largest) == 0 {
		return text + "."
	}
	e, lead := tolerance.Largest[0], ". The largest is at key "
	if tolerance.Rows == 1 {
		lead = ", at key "
	}
	return fmt.Sprintf("%s%s%s: %s in prod against %s in test.", text, lead, keyValues(e.Key), value(e.Prod), value(e.Test))
}

// toleratedList lists the largest differences that each tolerance forgave.
func toleratedList(t parity.Table, limit int) table {
	forgave := filter(t.Tolerances, func(tolerance parity.Tolerance) bool { return tolerance.Rows > 0 })
	return exampleList("Forgiven by a tolerance, largest first", "forgiven cell", mapSlice(forgave, func(tolerance parity.Tolerance) parity.ColumnDiff {
		return parity.ColumnDiff{Name: tolerance.Column, Rows: tolerance.Rows, Examples: tolerance.Largest}
	}), limit)
}

// thresholdSentence is empty for the default threshold, which forgives nothing.
func thresholdSentence(t parity.Table) string {
	if t.Threshold == 0 {
		return ""
	}
	text := "Up to " + phrase.Limit(t.Threshold) + " of the keys need not match."
	switch {
	case t.KeyCounts == nil || t.Delta > t.Threshold:
		return text
	case t.Matching == t.Keys:
		return text + " That forgave no keys."
	}
	return text + " That forgave " + phrase.Count(t.Keys-t.Matching, "key") + "."
}

// addReadingFacts states the settings that make cells the same although they are written differently.
func (s *section) addReadingFacts(t parity.Table) {
	s.addFact("Compared", nameList(mapSlice(slices.Sorted(maps.Keys(t.Types)), func(name string) string { return name + " as " + t.Types[name] })))
	s.addFact("Read as null", nameList(mapSlice(t.Nulls, phrase.Quote)))
}

// excludedTable lists the excluded columns of the tables that have no section, once for all that exclude the same.
func excludedTable(r *parity.Tables, limit int) table {
	var lists []string
	tables := map[string][]string{}
	for _, t := range r.Tables {
		if len(t.Excluded) == 0 || isNotable(t) || isSingleTable(r) {
			continue
		}
		list := nameList(t.Excluded)
		if tables[list] == nil {
			lists = append(lists, list)
		}
		tables[list] = append(tables[list], t.Name)
	}
	return newTable("Excluded from tables that otherwise match", lists, limit, []column{{"Columns", codeStyle, 40}, numberColumn("Tables"), {"Names", codeStyle, 40}},
		func(list string) []string {
			return []string{list, phrase.Number(len(tables[list])), nameList(tables[list])}
		})
}

// nameList joins as many names as fit in a cell, and says so if that is not all.
func nameList(names []string) string {
	shown, size := 0, 0
	for shown < len(names) && (shown == 0 || size+len(names[shown]) < maxTextSize-40) {
		size += len(names[shown]) + len(", ")
		shown++
	}
	text := strings.Join(names[:shown], ", ")
	if shown < len(names) {
		text += fmt.Sprintf(" (%d of %s)", shown, phrase.Number(len(names)))
	}
	return text
}
