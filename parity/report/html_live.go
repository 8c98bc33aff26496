package report

import (
	"cmp"
	"encoding/json"
	"fmt"
	"html/template"
	"io"
	"math"
	"slices"
	"sync"

	"github.com/darkfork/darkfork/internal/phrase"
	"github.com/darkfork/darkfork/parity"
)

const (
	livePairRows = math.MaxInt // a pair's Lines are bounded already
	liveRuns     = 1000        // that can be chosen from the list
)

var (
	liveProgram  = sync.OnceValue(func() program { return newProgram("connect-src 'self'; ", "live.js", "try.js") })
	liveTemplate = sync.OnceValue(func() *template.Template { return newTemplate(liveProgram()) })
)

// A LivePage is what the page of a server shows of a lake. The page then asks the server for the
// parts that the other WriteLive functions write: package server has the routes.
type LivePage struct {
	// Result is nil while the lake is being read, or if there is a Problem.
	Result  *parity.Result
	Problem string

	Runs []parity.RunInfo // newest first
	// Asked is the run in the page's address, and Judged the one that Result was asked for by. Each is as
	// parity.Options.Run. Default is what an empty one stands for.
	Asked, Judged, Default string
}

// LivePolicy returns the content security policy of the page that WriteLive writes.
func LivePolicy() string { return liveProgram().Policy }

// WriteLive writes the page of a server.
func WriteLive(w io.Writer, p LivePage) error {
	return liveTemplate().ExecuteTemplate(w, "live.html", newLiveView(p))
}

// WriteLiveMain writes the main element of that page, with which an open page brings itself up to date.
func WriteLiveMain(w io.Writer, p LivePage) error {
	return liveTemplate().ExecuteTemplate(w, "live main", newLiveView(p))
}

// A liveView is a LivePage as its template needs it.
type liveView struct {
	LivePage
	Page    *page
	Title   string
	Choices []runChoice
	// Keep is the run that the address takes once the reader has chosen something in it, so that a link still
	// works after the next run has begun.
	Keep string
}

type runChoice struct{ Value, Label string }

func newLiveView(p LivePage) liveView {
	v := liveView{LivePage: p, Title: "darkfork parity", Choices: runChoices(p), Keep: p.Asked}
	r := p.Result
	if r == nil {
		return v
	}
	v.Page = new(newPage(r, pageRows, true))
	v.Title = v.Page.Title()
	// Naming a run can lift the doubt that makes it inconclusive, and a click must not change the verdict.
	if r.Verdict != parity.Inconclusive && len(filter(p.Runs, func(run parity.RunInfo) bool { return run.Name == r.Run })) == 1 {
		v.Keep = r.Run
	}
	return v
}

func runChoices(p LivePage) []runChoice {
	all := []runChoice{{"", "The newest"}}
	if p.Default != "" {
		all[0].Label = "The default (" + cutMiddle(safeText(p.Default), 60) + ")"
	}
	if slices.ContainsFunc(p.Runs, func(run parity.RunInfo) bool { return run.Source != p.Runs[0].Source }) {
		all = append(all, runChoice{"live", "The newest live run"}, runChoice{"replay", "The newest replay"})
	}
	for _, run := range first(p.Runs, liveRuns) {
		all = append(all, runChoice{run.Name, safeText(fmt.Sprintf("%s (%s)", cutMiddle(run.Name, 60), join(", ", run.Source, run.Scope)))})
	}
	if !slices.ContainsFunc(all, func(c runChoice) bool { return c.Value == p.Asked }) {
		all = append(all, runChoice{p.Asked, cutMiddle(safeText(p.Asked), 60)})
	}
	return all
}

// WriteLiveClients writes the data of the page's client table, as lines of JSON.
func WriteLiveClients(w io.Writer, r *parity.Result) error {
	out := json.NewEncoder(w)
	if err := out.Encode(runData(r)); err != nil {
		return err
	}
	for block := range slices.Chunk(r.Results, listBlock) {
		data := listData(r, block, clientLimitSteps[0])
		ids := map[int]string{} // to ask for the clients whose names are not shown as they are
		for i := range block {
			if id := cmp.Or(block[i].Token, block[i].Client); id != clientKey(&block[i]) {
				ids[i] = id
			}
		}
		data["ids"] = ids
		if err := out.Encode(data); err != nil {
			return err
		}
	}
	return nil
}

// WriteLiveClient writes the data of an opened client, from a result that explains it.
func WriteLiveClient(w io.Writer, r *parity.Result) error {
	data := detailsData(r, r.Results, false)
	data["otherPairs"] = shownPairs(len(r.Client.Pairs), r.Client.PairsCut)
	data["pairs"] = mapSlice(r.Client.Pairs, func(p parity.PairDetail) map[string]string {
		row := map[string]string{
			"id": p.ID, "request": safeText(request(p.Request)), "verdict": safeText(p.Outcome), "outcome": safeText(outcome(r, p)),
			"answers": safeText(answers(p)), "time": formatTime(p.Time),
		}
		if n := len(filter(p.Differences, func(d parity.Difference) bool { return d.Excuse != "" })); n > 0 {
			row["excused"] = phrase.Count(n, "excused difference")
		}
		return row
	})
	return json.NewEncoder(w).Encode(data)
}

// WriteLivePair writes the data of an opened pair, from a result that explains it.
func WriteLivePair(w io.Writer, r *parity.Result) error {
	p := explainedPair(r)
	return json.NewEncoder(w).Encode(map[string]any{
		"view": pairData(r, &p, livePairRows), "client": p.Client, "run": safeText(r.Run), "ticket": ticket(r, subject{}),
	})
}
