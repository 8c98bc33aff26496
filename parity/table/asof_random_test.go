package table_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	gocmp "github.com/google/go-cmp/cmp"

	"github.com/darkfork/darkfork/parity/table"
)

// The columns of a random history, whose times are in minutes. Events have the first three.
const (
	colID = iota
	colCode
	colTime
	colCount
	colCents
	colNote
	colVersion
)

func countField(name string) field {
	return field{name, "INT", false, func(_ *rand.Rand, n int) string { return strconv.Itoa(n) }}
}

var historyFields = []field{idField, textField("code", "007", "7", "x"), timeField("at", time.Minute), countField("count"),
	{"price", "DECIMAL(8,2)", false, func(r *rand.Rand, n int) string { return fmt.Sprintf(pick(r, "%d.25", "%d.250"), n) }},
	textField("note", "A", "a", "b", "é"), countField("version")}

// A historyModel is a history as the brute force sees it. Zero is null, or an omitted setting.
type historyModel struct {
	rows                                      [][]int
	keys, schedule, anchor, delay, start, ttl int
	windows                                   [2]int
	tiebreak                                  bool
}

func randomModel(r *rand.Rand) historyModel {
	m := historyModel{keys: pick(r, 0, 1, 1, 2, 2), schedule: pick(r, 0, 0, 5, 12), delay: pick(r, 0, 1, 5), start: pick(r, 0, 15), ttl: pick(r, 0, 4, 12),
		windows: [2]int{pick(r, 1, 5), pick(r, 7, 20, 90)}, tiebreak: pick(r, true, false)}
	if m.schedule > 0 {
		m.anchor = pick(r, 0, 2, 1001)
	}
	for range 160 {
		m.rows = append(m.rows, []int{r.IntN(4), r.IntN(4), 1 + r.IntN(50), r.IntN(12), r.IntN(12), r.IntN(5), r.IntN(3)})
	}
	return m
}

// knownAt returns when a row with the given time is published.
func (m historyModel) knownAt(at int) int {
	if m.schedule > 0 {
		for at++; (at-m.anchor)%m.schedule != 0; {
			at++
		}
	}
	return at + m.delay
}

// valuesAt computes an event's values and aggregates straight from the documented rules.
func (m historyModel) valuesAt(event []int) (cells []string) {
	var seen [][]int
	for _, row := range m.rows {
		if key := row[:m.keys]; slices.Equal(key, event[:m.keys]) && !slices.Contains(key, 0) && row[colTime] >= m.start && m.knownAt(row[colTime]) <= event[colTime] {
			seen = append(seen, row)
		}
	}
	latest := make([]int, len(historyFields))
	for _, row := range seen {
		order := cmp.Compare(row[colTime], latest[colTime])
		if m.tiebreak {
			order = cmp.Or(order, cmp.Compare(row[colVersion], latest[colVersion]))
		}
		if cmp.Or(order, slices.Compare(row[colCount:colVersion], latest[colCount:colVersion])) > 0 {
			latest = row
		}
	}
	if m.ttl > 0 && event[colTime]-latest[colTime] > m.ttl {
		latest = make([]int, len(historyFields))
	}
	notes := []string{"", "A", "a", "b", "é"}
	cells = append(cells, numberCell(float64(latest[colCount]), latest[colCount] > 0), numberCell(float64(latest[colCents])+0.25, latest[colCents] > 0), notes[latest[colNote]])

	for _, window := range m.windows {
		var rows int
		nonNull := map[int][]int{}
		for _, row := range seen {
			if m.knownAt(row[colTime]+window) > event[colTime] { // a row one window later would not be known
				rows++
				for _, col := range []int{colCount, colCents, colNote} {
					if row[col] != 0 {
						nonNull[col] = append(nonNull[col], row[col])
					}
				}
			}
		}
		var sum float64
		for _, n := range nonNull[colCents] {
			sum += float64(n) + 0.25
		}
		prices, counts := float64(len(nonNull[colCents])), slices.Sorted(slices.Values(nonNull[colCount]))
		cells = append(cells, numberCell(float64(rows), true), numberCell(prices, true), numberCell(sum, prices > 0), numberCell(sum/prices, prices > 0),
			numberCell(float64(append(counts, 0)[0]), counts != nil), notes[slices.Max(append(nonNull[colNote], 0))], numberCell(float64(len(slices.Compact(counts))), true))
	}
	return cells
}

func numberCell(n float64, valid bool) string {
	if !valid {
		return ""
	}
	return fmt.Sprint(n)
}

func (m historyModel) history(name, location string) table.History {
	minutes := func(n int) string { return strings.TrimPrefix(fmt.Sprint(n, "m"), "0m") }
	instant := func(n int) string {
		if n == 0 {
			return ""
		}
		return epoch.Add(time.Duration(n) * time.Minute).Format(time.RFC3339)
	}
	h := table.History{Name: name, Source: table.Source{From: location, Time: "at"}, Key: []string{"id", "code"}[:m.keys], Values: []string{"count", "price", "note"},
		Schedule: minutes(m.schedule), Anchor: instant(m.anchor), Delay: minutes(m.delay), Start: instant(m.start), TTL: minutes(m.ttl)}
	if m.tiebreak {
		h.Tiebreak = "version"
	}
	for _, window := range m.windows {
		for _, col := range [][2]string{{"count", ""}, {"count", "price"}, {"sum", "price"}, {"mean", "price"}, {"min", "count"}, {"max", "note"}, {"distinct", "count"}} {
			h.Aggregates = append(h.Aggregates, table.Aggregate{Function: col[0], Column: col[1], Window: minutes(window)})
		}
	}
	return h
}

func joinAgreesWithBruteForce(t *testing.T, r *rand.Rand, o table.Options) {
	var events [][]int
	for n := 1; n <= 150; n++ {
		event := []int{r.IntN(5), r.IntN(4), 1 + r.IntN(70), n}
		events = append(events, slices.Repeat([][]int{event}, pick(r, 1, 1, 1, 3))...)
	}
	a := table.AsOf{Events: table.Events{Source: table.Source{From: saveTable(t, "events", encodeTable(r, historyFields[:4], events)), Time: "at"}, Exclude: []string{"id", "code", "at"}}}
	models := []historyModel{randomModel(r), randomModel(r)}
	for i, m := range models {
		a.Histories = append(a.Histories, m.history(fmt.Sprint("h", i), saveTable(t, "history", encodeTable(r, historyFields, m.rows))))
	}
	var want []string
	for _, event := range events {
		want = append(want, strings.Join(slices.Concat([]string{strconv.Itoa(event[colCount])}, models[0].valuesAt(event), models[1].valuesAt(event)), ","))
	}
	slices.Sort(want)
	if _, got, err := join(t, a, o); err != nil || !slices.Equal(want, got[1:]) {
		t.Errorf("%v\n%+v\n%.3000s", err, a, gocmp.Diff(want, got))
	}
}

func TestRandomJoinsAgreeWithBruteForce(t *testing.T) {
	t.Parallel()
	eachSeed(t, quickOrFull(1, 16), func(t *testing.T, r *rand.Rand) { joinAgreesWithBruteForce(t, r, options(t)) })
}
