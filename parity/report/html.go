package report

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"html/template"
	"io"
	"io/fs"
	"slices"
	"strings"
	"sync"

	"github.com/darkfork/darkfork/internal/payload"
	"github.com/darkfork/darkfork/internal/phrase"
	"github.com/darkfork/darkfork/parity"
)

const (
	pageSize  = 9_900_000 // mail servers often refuse more than 10 MB
	frameSize = 1_500_000 // the part of pageSize for everything except the client table
	pageRows  = 200       // of each list
	pageRuns  = 104
)

//go:embed page
var pageFiles embed.FS

// An asset is a style or a script, with its hash for the page's Content-Security-Policy.
type asset struct{ Text, Hash string }

func loadAsset(names ...string) asset {
	var text string
	for _, name := range names {
		content, _ := fs.ReadFile(pageFiles, "page/"+name) // embedded
		// A browser hashes what it has parsed, in which no line ends in CR.
		text += strings.ReplaceAll(string(content), "\r", "")
	}
	sum := sha256.Sum256([]byte(text))
	return asset{text, "sha256-" + base64.StdEncoding.EncodeToString(sum[:])}
}

// A program is the script of one form of the page, and the policy under which it runs.
type program struct {
	Script template.JS
	Policy string
}

// newProgram joins the scripts of every page to those of a source of data, which may connect as allowed.
func newProgram(connect string, source ...string) program {
	script := loadAsset(slices.Concat([]string{"dom.js", "values.js", "address.js", "data.js", "ticket.js", "client.js", "table.js", "causes.js", "pair.js", "viewer.js"}, source, []string{"main.js"})...)
	return program{template.JS(script.Text), "default-src 'none'; style-src '" + pageStyle().Hash + "'; script-src '" + script.Hash + "'; " + connect +
		"base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'"}
}

var (
	pageStyle    = sync.OnceValue(func() asset { return loadAsset("page.css", "pair.css", "tablediff.css", "try.css") })
	pageTemplate = sync.OnceValue(func() *template.Template { return newTemplate(newProgram("", "file.js")) })
)

func newTemplate(p program) *template.Template {
	return template.Must(template.New("page.html").Funcs(template.FuncMap{
		"style":         func() template.CSS { return template.CSS(pageStyle().Text) },
		"policy":        func() string { return p.Policy },
		"script":        func() template.JS { return p.Script },
		"hiddenAmounts": hiddenAmounts, "anomalyOfRun": anomalyOfRun, "partID": partID, "hasClientTable": hasClientTable,
		"subject": func(kind, id string) ticketButton { return ticketButton{kind, safeText(id)} },
		"number":  phrase.Number, "count": phrase.Count, "percent": phrase.Percent, "limit": phrase.Limit,
		"name": safeText, "cutMiddle": cutMiddle, "causeLabel": causeLabel, "deltaRange": deltaRange, "causeDelta": causeDelta, "formatTime": formatTime,
		"sentence": func(text string) string { return cut(inert(text), 4*maxTextSize) },
		"share":    func(part, whole int) string { return cssPercent(float64(part) / float64(max(whole, 1))) },
		"offset":   cssPercent, "add": func(a, b int) int { return a + b }, "sub": func(a, b int) int { return a - b },
		"runOrigin": runOrigin, "criterion": criterion, "coverage": coverage, "headline": headline, "causeNovelty": causeNovelty,
		"trait": traitHTML, "likelyCause": likelyCause, "clientCause": clientCause, "changesCaveat": changesCaveat, "examples": exampleTable,
		"explainedClient": explainedClient, "clientStatus": clientStatus, "request": request, "answers": answers, "outcome": outcome,
		"passScope": passScope, "isRescored": isRescored, "defaultAdvice": defaultAdvice, "defaultConfig": defaultConfig,
		"bugOf": bugOf, "oneBug": oneBug, "pattern": pattern,
		"pairTables": pairTables, "shownPairs": shownPairs,
		"isToken":      func(text string) bool { _, ok := payload.ParseToken(text); return ok },
		"configAdvice": func() string { return configAdvice },
	}).ParseFS(pageFiles, "page/*.html"))
}

// A ticketButton names the ticket that a button copies.
type ticketButton struct{ Kind, ID string }

// A page is a result with each of its lists cut to Rows.
type page struct {
	R            *parity.Result
	Rows         int
	Warnings     []string
	Chart        *chart
	Runs         table
	Anomalies    []anomaly
	Causes       []parity.Cause
	CauseRows    []causeRow // one for each of Causes
	SharedCauses table
	Pairs        []parity.PairDetail
	OtherPairs   int
	Appendix     []table
	Hidden       hiddenNote
	IsLive       bool
	Explained    ticketButton // empty unless the result explains a client, a cause or a pair
}

func newPage(r *parity.Result, rows int, isLive bool) page {
	p := page{
		R: r, Rows: rows, IsLive: isLive, Warnings: first(r.Warnings, rows), Causes: first(r.Causes, rows),
	}
	p.CauseRows = causeRows(r, p.Causes)
	if e := r.Explanation(); e != nil {
		p.Explained.Kind, p.Explained.ID = subjectOf(r)
		p.SharedCauses = sharedCauseTable(r, rows)
		p.Pairs = first(e.Pairs, rows)
		p.OtherPairs = len(e.Pairs) - len(p.Pairs) + e.PairsCut
		p.Hidden = noteFor(r, everyDifference(r))
		return p
	}
	p.Chart, p.Runs, p.Anomalies = newChart(r), trendTable(r, pageRuns), first(anomalies(r, recent(r, pageRuns)), rows)
	p.Appendix = appendix(r, rows)
	searched := *r
	if isLive { // it is made at each change, and the causes' examples stand for the other clients
		searched.Results = first(r.Results, listBlock)
	}
	p.Hidden = noteFor(r, everyDifference(&searched, append(shownIn(p.Appendix), likelyDifferences(nil, p.Anomalies)...)...))
	return p
}

// Title is that of the browser's tab.
func (p page) Title() string {
	return join(" · ", string(p.R.Verdict), safeText(p.R.Run), "darkfork parity")
}

// writeHTML stays within pageSize for any result. It halves the lists until the page
// without its data fits frameSize, and gives the data the rest.
func writeHTML(w io.Writer, r *parity.Result) error {
	var frame bytes.Buffer
	for rows := pageRows; frame.Len() == 0 || frame.Len() > frameSize && rows > 0; rows /= 2 {
		frame.Reset()
		if err := pageTemplate().Execute(&frame, newPage(r, rows, false)); err != nil {
			return err
		}
	}
	var end bytes.Buffer
	if err := pageTemplate().ExecuteTemplate(&end, "end", nil); err != nil {
		return err
	}

	out := bufio.NewWriter(w) // it keeps the first error for Flush
	_, _ = out.Write(frame.Bytes())
	for _, element := range pageData(r, pageSize-frame.Len()-end.Len()) {
		_, _ = out.WriteString(element)
	}
	_, _ = out.Write(end.Bytes())
	return out.Flush()
}
