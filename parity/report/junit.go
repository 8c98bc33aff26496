package report

import (
	"bufio"
	"encoding/xml"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/darkfork/darkfork/internal/phrase"
	"github.com/darkfork/darkfork/parity"
)

type testcase struct {
	XMLName xml.Name      `xml:"testcase"`
	Class   string        `xml:"classname,attr"`
	Name    string        `xml:"name,attr"`
	Failure *junitMessage `xml:"failure"`
	Skipped *junitMessage `xml:"skipped"`
	Output  string        `xml:"system-out,omitempty"`
}

type junitMessage struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

// A junitSuite is the verdict on a run, and then a case for each of its parts.
type junitSuite struct {
	name                    string
	run                     testcase
	size, failures, skipped int // of the parts
	at                      func(int) testcase
}

// runCase reports an inconclusive run as a failure, since CI shows a skipped test as green.
// An inconclusive client or table is only skipped.
func runCase(verdict parity.Verdict, reason string, details []string) testcase {
	run := testcase{Class: "darkfork.run", Name: "verdict"}
	if verdict != parity.Pass {
		run.Failure = &junitMessage{string(verdict) + ": " + inert(reason), join("\n", mapSlice(details, inert)...)}
	}
	return run
}

// writeTo writes a testcase at a time, since there may be one for each client.
func (s junitSuite) writeTo(w io.Writer) error {
	if s.run.Failure != nil {
		s.failures++
	}
	out := bufio.NewWriter(w) // it keeps the first error for Flush
	counts := fmt.Sprintf(`tests="%d" failures="%d" errors="0" skipped="%d"`, s.size+1, s.failures, s.skipped)
	fmt.Fprintf(out, "%s<testsuites %s>\n<testsuite name=%q %[2]s>\n", xml.Header, counts, s.name)
	cases := xml.NewEncoder(struct{ io.Writer }{out}) // given a bufio.Writer, it would flush after each case
	cases.Indent("  ", "  ")
	err := cases.Encode(s.run)
	for i := 0; i < s.size && err == nil; i++ {
		err = cases.Encode(s.at(i))
	}
	if err != nil {
		return err
	}
	fmt.Fprint(out, "\n</testsuite>\n</testsuites>\n")
	return out.Flush()
}

func writeJUnit(w io.Writer, r *parity.Result) error {
	r = asRows(r)
	failing := withVerdict(r, parity.Fail)
	noted, note := firstWithNote(r, failing, func(c parity.ClientResult) []parity.Difference {
		return clientDifferences(c.Client, append(slices.Clip(differencesOf(c)), *c.Worst), likelyCalls(c.Calls))
	})
	causes := indexCauses(r)
	bugs := bugNotes(r, r.Causes[:causesToFix(r)])
	details := slices.Concat([]string{headline(r)}, bugs, []string{missedWrites(r.Pairs)})
	traits := traitLinesOf(r)
	for _, c := range first(r.Causes, markdownRows) {
		details = append(details, traits[c.ID]...)
	}
	for _, line := range acceptedCauses(r) {
		details = append(details, "accepted: "+line)
	}
	details = append(details, r.Warnings...)
	if r.Explanation() != nil {
		details = append(details, "To see this again:", gutter+againCommand(r))
	}
	run := runCase(r.Verdict, r.Reason, details)
	if run.Failure == nil {
		run.Output = join("\n", mapSlice(slices.Concat([]string{join(" ", "pass", passScope(r)) + ": " + r.Reason}, details), inert)...)
	}
	return junitSuite{
		name: "darkfork parity", run: run,
		size: len(r.Results), failures: len(failing), skipped: len(withVerdict(r, parity.Inconclusive)),
		at: func(i int) testcase {
			t := clientCase(r, r.Results[i], causes, traits)
			if i == noted {
				t.Failure.Text += "\n\n" + strings.Join(note.lines(), "\n")
			}
			return t
		},
	}.writeTo(w)
}

func clientCase(r *parity.Result, c parity.ClientResult, causes causesByID, traits traitLines) testcase {
	t := testcase{Class: "darkfork.clients", Name: inert(c.Client)}
	if r.Pair != nil {
		t.Class, t.Name = "darkfork.pairs", inert(explainedPair(r).ID)
	}
	switch c.Verdict {
	case parity.Inconclusive:
		t.Skipped = &junitMessage{Message: inert(ruleInWords(r, c.Reason))}
	case parity.Fail:
		lines := []string{clientStatus(c)}
		for _, d := range differencesOf(c) {
			var size, bug string
			if hasSize(d) {
				size = "delta " + differenceDelta(r, d)
			}
			if of := causes[d.Cause]; of != nil && of.Bug != "" && of.Bug != of.ID {
				bug = "one bug with " + of.Bug
			}
			lines = append(lines, fmt.Sprintf("%s (%s)", difference(d), inert(join(", ", d.Kind, size, d.Cause, bug, "pair "+d.ID))))
		}
		if shown := len(differencesOf(c)); shown < len(c.Causes) {
			lines = append(lines, "these are "+phrase.Part(shown, len(c.Causes), "cause"))
		}
		for _, text := range causes.patterns(c.Causes) {
			lines = append(lines, "pattern of "+text)
		}
		lines = append(lines, traits.ofClient(c)...)
		if likely := clientCause(c); likely != "" {
			lines = append(lines, "likely cause: "+likely)
		}
		t.Failure = &junitMessage{difference(*c.Worst), strings.Join(lines, "\n")}
	}
	return t
}

// differencesOf returns what a result keeps of a client's differences.
func differencesOf(c parity.ClientResult) []parity.Difference {
	if len(c.Differences) == 0 && c.Worst != nil {
		return []parity.Difference{*c.Worst}
	}
	return c.Differences
}
