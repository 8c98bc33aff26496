package report

import (
	_ "embed"
	"html/template"
	"io"
	"slices"
	"sync"

	"github.com/darkfork/darkfork/internal/payload"
	"github.com/darkfork/darkfork/parity"
	"github.com/darkfork/darkfork/parity/internal/phrase"
)

// The page stays small for any number of clients by showing the first of each list.
const (
	pageCauses  = 50
	pageClients = 200 // of each verdict
	pageRuns    = 26
	pageText    = 300 // bytes of a name or a route
)

var (
	//go:embed page.html
	pageSource string
	//go:embed page.css
	pageStyle template.CSS
)

var pageTemplate = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("page").Funcs(template.FuncMap{
		"number": phrase.Number, "count": phrase.Count, "percent": phrase.Percent, "limit": phrase.Limit,
		"inert": inert, "value": value, "field": field, "place": place,
		"name":  func(text string) string { return inert(payload.Clip(text, pageText)) },
		"share": func(part, whole int) float64 { return float64(part) / float64(max(whole, 1)) },
	}).Parse(pageSource))
})

type page struct {
	*parity.Result
	Style                    template.CSS
	Span, Criterion, Covered string
	TopCauses                []parity.Cause
	AllCauses                int
	Runs                     []parity.TrendPoint
	Gaps                     []gap
	Groups                   []clientGroup
}

type clientGroup struct {
	Title   string
	Verdict parity.Verdict
	Shown   []parity.ClientResult
	Total   int
}

func writeHTML(w io.Writer, r *parity.Result) error {
	group := func(title string, verdict parity.Verdict) clientGroup {
		all := withVerdict(r, verdict)
		return clientGroup{title, verdict, first(all, pageClients), len(all)}
	}
	groups := []clientGroup{
		group("Failing clients", parity.Fail),
		group("Inconclusive clients", parity.Inconclusive),
		group("Passing clients", parity.Pass),
	}
	return pageTemplate().Execute(w, page{
		Result: r, Style: pageStyle, Span: span(r), Criterion: criterion(r), Covered: coverage(r),
		TopCauses: first(r.Causes, pageCauses), AllCauses: len(r.Causes) + r.CausesCut,
		Runs: last(r.Trend, pageRuns), Gaps: gaps(r),
		Groups: slices.DeleteFunc(groups, func(g clientGroup) bool { return g.Total == 0 }),
	})
}
