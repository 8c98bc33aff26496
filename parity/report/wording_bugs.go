package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/darkfork/darkfork/internal/phrase"
	"github.com/darkfork/darkfork/parity"
)

const (
	defaultFixes = 3
	maxFixes     = 5 // every format shows this many bugs when the headline needs them
	namedCauses  = 5 // of a bug, in a sentence
)

// A bug is a parity.Bug with those of its causes that the result lists.
type bug struct {
	parity.Bug
	Listed []parity.Cause
}

// bugOf returns the bug of one of r's causes.
func bugOf(r *parity.Result, c parity.Cause) parity.Bug {
	if i := slices.IndexFunc(r.Bugs, func(b parity.Bug) bool { return b.ID == c.Bug }); i >= 0 {
		return r.Bugs[i]
	}
	return parity.Bug{ID: c.ID, Causes: []string{c.ID}, Clients: c.Clients, Fixes: c.Fixes, PassRateAfter: c.PassRateAfter}
}

// bugsOf returns r's causes in their order, with those of one bug together.
func bugsOf(r *parity.Result) (all []bug) {
	for i := 0; i < len(r.Causes); {
		from := i
		for i++; i < len(r.Causes) && r.Causes[i].Bug != "" && r.Causes[i].Bug == r.Causes[from].Bug; {
			i++
		}
		all = append(all, bug{bugOf(r, r.Causes[from]), r.Causes[from:i]})
	}
	return all
}

// bugsToFix returns the bugs that the headline names: the few whose fixes reach the
// minimum pass rate, or else about three. Fixing the last of them always raises the rate.
func bugsToFix(r *parity.Result) []bug {
	if r.Explanation() != nil { // its causes are not the run's first
		return nil
	}
	all, n, rate := bugsOf(r), 0, r.PassRate
	for i, b := range all {
		if b.PassRateAfter <= rate {
			continue
		}
		if i < maxFixes && rate < r.MinPassRate && b.PassRateAfter >= r.MinPassRate {
			return all[:i+1]
		}
		rate = b.PassRateAfter
		if i < defaultFixes || n == 0 {
			n = i + 1
		}
	}
	return all[:n]
}

// causesToFix counts the listed causes of the bugs that the headline names.
func causesToFix(r *parity.Result) (n int) {
	for _, b := range bugsToFix(r) {
		n += len(b.Listed)
	}
	return n
}

// headline says what to fix first, and what that gains. It speaks of bugs if one has several causes.
func headline(r *parity.Result) string {
	bugs, noun := bugsToFix(r), "cause"
	if len(bugs) == 0 {
		return ""
	}
	if slices.ContainsFunc(bugs, func(b bug) bool { return len(b.Causes) > 1 }) {
		noun = "bug"
	}
	which := "these " + phrase.Count(len(bugs), noun)
	switch {
	case len(bugs) == 1:
		which = "the first " + noun
	case len(bugs) > maxFixes:
		which = "the first " + phrase.Count(len(bugs), noun)
	}
	return fmt.Sprintf("Fix %s and %s pass", which, phrase.Percent(bugs[len(bugs)-1].PassRateAfter, r.MinPassRate))
}

// oneBug says which causes a bug has, or "" if it has only one.
func oneBug(b parity.Bug) string {
	if len(b.Causes) < 2 {
		return ""
	}
	named := first(b.Causes, namedCauses)
	return fmt.Sprintf("%s are one bug: it hits %s, and fixing it %s",
		withPart(inert(strings.Join(named, " + ")), len(named), len(b.Causes), "cause"), phrase.Count(b.Clients, "client"), gain(b))
}

// gain says what fixing only this bug does.
func gain(b parity.Bug) string {
	if b.Fixes == 0 {
		return "is not enough for any to pass"
	}
	return "makes " + phrase.Number(b.Fixes) + " pass"
}

// pattern gives a cause's pattern and the clients that show it, or "" if it has none.
func pattern(c parity.Cause) string {
	switch p := c.Pattern; {
	case p == nil:
		return ""
	case c.Clients == 1:
		return safeText(p.Text) + " for its 1 client"
	case p.Clients == c.Clients:
		return safeText(p.Text) + " for all " + phrase.Count(c.Clients, "client")
	default:
		return safeText(p.Text) + " for " + phrase.Part(p.Clients, c.Clients, "client")
	}
}

// bugNotes returns the sentences on the bugs of these causes.
func bugNotes(r *parity.Result, causes []parity.Cause) (bugs []string) {
	for _, c := range causes {
		if text := oneBug(bugOf(r, c)); text != "" && !slices.Contains(bugs, text) {
			bugs = append(bugs, text)
		}
	}
	return bugs
}

// A causeNote is a sentence that holds for some causes of one bug.
type causeNote struct {
	ids       []string
	bug, text string
}

// String gives the ids and then the sentence.
func (n causeNote) String() string { return inert(strings.Join(n.ids, ", ")) + ": " + n.text }

// label names the note's causes in Markdown.
func (n causeNote) label() string {
	return strings.Join(mapSlice(n.ids, func(id string) string { return code(safeText(id)) }), ", ")
}

// notesOn gives the sentences of each cause. Those that the causes of a bug share come once.
func notesOn(causes []parity.Cause, sentences func(parity.Cause) []string) (notes []causeNote) {
	for _, c := range causes {
		bug := cmp.Or(c.Bug, c.ID)
		for _, text := range sentences(c) {
			if i := slices.IndexFunc(notes, func(n causeNote) bool { return n.bug == bug && n.text == text }); i >= 0 {
				notes[i].ids = append(notes[i].ids, c.ID)
			} else {
				notes = append(notes, causeNote{[]string{c.ID}, bug, text})
			}
		}
	}
	return notes
}

func patternNotes(causes []parity.Cause) []causeNote {
	return notesOn(filter(causes, func(c parity.Cause) bool { return c.Pattern != nil }), func(c parity.Cause) []string { return []string{pattern(c)} })
}

// causesByID is for a report that is a list of clients, and looks up the causes of each.
type causesByID map[string]*parity.Cause

func indexCauses(r *parity.Result) causesByID {
	index := causesByID{}
	for i := range r.Causes {
		index[r.Causes[i].ID] = &r.Causes[i]
	}
	return index
}

// bugs returns the ids of the bugs of these causes. A cause that is not listed stands for itself.
func (index causesByID) bugs(causes []string) (ids []string) {
	for _, id := range causes {
		if c := index[id]; c != nil && c.Bug != "" {
			id = c.Bug
		}
		if !slices.Contains(ids, id) {
			ids = append(ids, id)
		}
	}
	return ids
}

// patterns gives the patterns of these causes.
func (index causesByID) patterns(causes []string) (all []string) {
	for _, id := range causes {
		if c := index[id]; c != nil && c.Pattern != nil {
			all = append(all, inert(id)+": "+pattern(*c))
		}
	}
	return all
}
