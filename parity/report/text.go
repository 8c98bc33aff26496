package report

import (
	"cmp"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/darkfork/darkfork/internal/phrase"
	"github.com/darkfork/darkfork/parity"
)

// The text report keeps to one screen by showing the first few of each list.
const (
	textRows     = 5
	textDamage   = 3
	textReasons  = 2
	textWarnings = 4
	textColumns  = 2
	textRuns     = 4
	textAnomaly  = 13 // the newest anomaly is shown if it is within this many runs
)

func writeText(w io.Writer, r *parity.Result) error {
	if r.Suggestions != nil {
		return writeSuggestions(w, r)
	}
	var s screen
	if scope := passScope(r); scope != "" {
		s.wrap("PASS ", scope+"; "+inert(r.Reason))
	} else {
		s.wrap(strings.ToUpper(string(r.Verdict))+"  ", inert(r.Reason))
	}
	s.paragraph()
	if r.Explanation() != nil {
		s.explanation(r)
		return s.writeTo(w)
	}
	s.overview(r)

	// Shorten the two tables until the report fits the screen.
	for rows := textRows; ; rows-- {
		whole := screen{slices.Clone(s.lines)}
		causes := whole.causes(r, max(rows, 2))
		worst := worstTable(r, rows)
		whole.table(withBriefValues(worst))
		whole.paragraph()
		whole.hidden(noteFor(r, slices.Values(append(worst.differences, likelyDifferences(causes, textAnomalies(r))...))))
		whole.breakdowns(r)
		whole.excused(r)
		whole.notes(r)
		if len(whole.lines) <= screenHeight || rows == 1 {
			whole.operations(r)
			return whole.writeTo(w)
		}
	}
}

func (s *screen) run(r *parity.Result) {
	s.item("Run", fmt.Sprintf("%s (%s)", cutMiddle(inert(r.Run), itemWidth), runOrigin(r)))
}

func (s *screen) overview(r *parity.Result) {
	if r.Run == "" {
		return
	}
	s.run(r)
	threshold := phrase.Limit(r.Threshold)
	if r.Score == "mean" {
		threshold += ", on the mean"
	}
	s.item("Clients", fmt.Sprintf("%s (threshold %s)", clientCounts(r.Clients), threshold))
	s.item("Pairs", pairCounts(r.Pairs))
	s.item("Coverage", coverage(r))
	s.inlineList("Not tested", mapSlice(r.Untested, func(u parity.Untested) string {
		return cutMiddle(inert(u.Route), shortNameWidth) + " (" + cut(inert(u.Reason), shortNameWidth) + ")"
	}), r.UntestedCut)
	s.list("Accepted", first(acceptedCauses(r), textRows), len(r.Accepted), "cause")
	rates := passRates(r, textRuns)
	if fewer := passRates(r, textRuns-1); width(rates) > itemWidth && width(fewer) <= itemWidth {
		rates = fewer
	}
	s.item("Pass rate", rates)
	s.item("Changes", verdictChanges(r.Changes))
	s.list("Anomaly", mapSlice(textAnomalies(r), func(a anomaly) string { return cut(a.summary(), 3*itemWidth) }), countAnomalies(r), "anomalous run")
}

func textAnomalies(r *parity.Result) []anomaly {
	return first(anomalies(r, last(upToThisRun(r), textAnomaly)), 1)
}

// causes returns those that it shows.
func (s *screen) causes(r *parity.Result, limit int) []parity.Cause {
	t, shown := causeTable(r, limit, max(limit-1, 2))
	from := len(s.lines)
	s.table(t)
	table := strings.Join(s.lines[from:], "\n")
	// The path into a page is often too long for its column, and all of it is needed to find the place.
	for _, c := range first(shown, limit/2) {
		line := gutter + inert(c.ID) + " is at " + inert(c.Path)
		if width(line) <= screenWidth && c.Path != "$" && !strings.Contains(table, inert(c.Path)) {
			s.lines = append(s.lines, line)
		}
	}
	s.causeNotes(r, shown)
	s.traits(shown, 1)
	s.likelyCauses(shown, limit/2)
	s.defaults(shown, limit/2)
	return shown
}

func (s *screen) causeNotes(r *parity.Result, causes []parity.Cause) {
	for _, text := range bugNotes(r, causes) {
		s.wrap(gutter, text)
	}
	for _, note := range patternNotes(causes) {
		s.wrap(gutter, "pattern of "+note.String())
	}
}

// defaults does not wrap the config, since that would break what is to be pasted.
func (s *screen) defaults(causes []parity.Cause, limit int) {
	all := withDefault(causes)
	for i, c := range first(all, limit) {
		id := inert(c.ID)
		if i == limit-1 {
			id = withPart(id, limit, len(all), "such cause")
		}
		s.wrap(gutter, id+" "+defaultAdvice(c.Default))
		for _, line := range defaultConfig(c.Default) {
			s.lines = append(s.lines, gutter+gutter+line)
		}
	}
}

func (s *screen) likelyCauses(causes []parity.Cause, limit int) {
	all := filter(causes, func(c parity.Cause) bool { return c.LikelyCause != nil })
	lines := mapSlice(first(all, limit), func(c parity.Cause) string {
		return cut("likely cause of "+inert(c.ID)+": "+likelyCause(c.LikelyCause), 3*itemWidth)
	})
	for _, line := range endWithPart(lines, len(all), "likely cause") {
		s.wrap(gutter, line)
	}
}

func worstTable(r *parity.Result, limit int) table {
	failing := withVerdict(r, parity.Fail)
	columns := []column{numberColumn("Delta"), clientColumn, {"Field", pathStyle, 30}, prodColumn, testColumn}
	t := newValueTable("Worst clients", worstByField(failing, limit), limit, columns, func(c parity.ClientResult) (parity.Difference, []string) {
		d := *c.Worst
		d.Client = c.Client
		return d, []string{clientDelta(r, c), c.Client, fieldLabel(d.Path, d.Kind)}
	})
	t.Total = len(failing)
	return t
}

// withBriefValues fits t's values to narrow columns. How two hidden values differ then follows
// the second, and has no column of its own.
func withBriefValues(t table) table {
	const minFieldWidth = 12
	prod := slices.Index(t.Columns, prodColumn)
	field := slices.IndexFunc(t.Columns, func(c column) bool { return c.Style == pathStyle })
	if hidden := slices.Index(t.Columns, hiddenColumn); hidden >= 0 {
		t.Columns = slices.Delete(t.Columns, hidden, hidden+1)
		t.Rows = mapSlice(t.Rows, func(row []string) []string { return slices.Delete(row, hidden, hidden+1) })
	}
	for i, d := range t.differences {
		cells := t.Rows[i][prod:]
		cells[0], cells[1] = briefValues(d.Values)
		for j, side := range [][]byte{d.Prod, d.Test} {
			if _, hidden := tokenIn(side); !hidden {
				continue
			}
			if j == 1 {
				cells[j] = join(" ", cells[j], howWords(d.How))
			}
			// The field gives up the room, so that neither this nor a client's token is cut.
			more := max(width(cells[j])-t.Columns[prod+j].preferredWidth, 0)
			t.Columns[prod+j].preferredWidth += more
			t.Columns[field].preferredWidth = max(t.Columns[field].preferredWidth-more, minFieldWidth)
		}
	}
	return t
}

var arrayIndex = regexp.MustCompile(`\[\d+\]`)

// worstByField picks the worst client at each field before a second one at any, since
// five rows of one bug say no more than one. The picks keep their order.
func worstByField(failing []parity.ClientResult, limit int) []parity.ClientResult {
	order := make([]int, len(failing)) // a result orders them by the capped delta
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Or(cmp.Compare(clientSize(failing[b]), clientSize(failing[a])), a-b) })
	var leading, repeats []int
	seen := map[[3]string]bool{}
	for i := 0; i < len(failing) && len(leading) < limit; i++ {
		d := failing[order[i]].Worst
		if cause := [3]string{d.Route, arrayIndex.ReplaceAllLiteralString(d.Path, "[*]"), d.Kind}; !seen[cause] {
			seen[cause] = true
			leading = append(leading, i)
		} else if len(repeats) < limit {
			repeats = append(repeats, i)
		}
	}
	var picks []parity.ClientResult
	for _, i := range slices.Sorted(slices.Values(first(append(leading, repeats...), limit))) {
		picks = append(picks, failing[order[i]])
	}
	return picks
}
