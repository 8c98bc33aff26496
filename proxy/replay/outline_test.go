package replay

import (
	"maps"
	"slices"
	"testing"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/proxy"
)

func TestManifestsSayWhichStepsRan(t *testing.T) {
	t.Parallel()
	for accounts, want := range map[string][]int{`[]`: {2}, `[7]`: {2, 3}} {
		withFixture(t, 5, func(t *testing.T, f *fixture) {
			f.Steps = []Step{
				{Request: "GET /login", ProdOnly: true},
				{Request: "GET /clients/{{client}}", Extract: map[string]string{"account": "$.accounts[*]"}},
				{Request: "GET /accounts/{{account}}", ForEach: "account"},
			}
			f.prod = func(s sentRequest) capture.Leg {
				if s.client == 3 {
					return okWithBody(`{"accounts":` + accounts + `}`)
				}
				return okWithBody(`{"accounts":[]}`)
			}
			f.mustFinish()
			equal(t, "the steps", f.manifests[0].Steps, []capture.PlannedStep{{Step: 2, Route: "GET /clients/{client}"}, {Step: 3, Route: "GET /accounts/{account}"}})
			ran := map[int]bool{}
			for _, m := range f.manifests {
				for _, step := range m.Ran {
					ran[step] = true
				}
			}
			equal(t, "those that ran", slices.Sorted(maps.Keys(ran)), want)
		})
	}
}

func TestAManifestSaysWhatWasLeftOutOfARecording(t *testing.T) {
	t.Parallel()
	withFixture(t, 0, func(t *testing.T, f *fixture) {
		line := func(request string) string {
			return `192.0.2.1 - - [25/Dec/2026:10:00:00 +0000] "` + request + ` HTTP/1.1" 200 5` + "\n"
		}
		f.Clients, f.Steps, f.Proxy.Routes = "", nil, []proxy.Route{{Match: "PUT /orders/{order}"}}
		f.From = f.writeFile("access.log", line("GET /a")+"torn\n"+line("PUT /orders/1")+line("PUT /orders/2")+line("POST /users/eleni"))
		f.mustFinish()
		m := f.manifests[0]
		equal(t, "entries, and unread ones", []int{m.Entries, m.Unread}, []int{5, 1})
		equal(t, "the writes", m.Unforked, []capture.RouteCount{
			{Route: capture.UndeclaredRoute, Reason: capture.SkipWrite, Requests: 1}, {Route: "PUT /orders/{order}", Reason: capture.SkipWrite, Requests: 2},
		})
	})
}
