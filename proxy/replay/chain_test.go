package replay

import (
	"strings"
	"testing"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/proxy"
)

func readRoute(match string) []proxy.Route { return []proxy.Route{{Match: match, Read: new(true)}} }

// useBankSteps sets up steps for a login, a list of accounts, each account and a
// profile. answers gives production's answers by path.
func useBankSteps(f *fixture, answers map[string]capture.Leg) {
	f.Steps = []Step{
		{Request: `POST /login {"user": {{client}}}`, ProdOnly: true, Extract: map[string]string{"session": "$.token"}, Headers: map[string]string{"X-Session": ""}},
		{Request: "GET /accounts", Extract: map[string]string{"account": "$.accounts[*].id"}},
		{Request: "GET /accounts/{{account}}", ForEach: "account", MaxRepeats: 3},
		{Request: "GET /profile"},
	}
	f.Headers = map[string]string{"x-session": "{{session}}"}
	f.prod = func(s sentRequest) capture.Leg {
		if leg, found := answers[s.URL.Opaque]; found {
			return leg
		}
		return okWithBody(`{"token": "opensesame"}`)
	}
}

func TestStepsChain(t *testing.T) {
	t.Parallel()
	withFixture(t, 1, func(t *testing.T, f *fixture) {
		useBankSteps(f, map[string]capture.Leg{"/accounts": okWithBody(`{"accounts": [{"id": "a/1"}, {"id": 12345678901234567890}]}`)})
		f.mustFinish()
		equal(t, "requests", f.lines(), []string{
			`POST /login {"user": "c0"}`, "GET /accounts", "GET /accounts/a%2F1", "GET /accounts/12345678901234567890", "GET /profile"})
		equal(t, "the manifest", f.doneInManifests(), map[string]string{"c0": "4"})
		equal(t, "pair ids", len(f.pairIDs()), 4)
		equal(t, "the login", f.sent[0].info.ProdOnly && f.sent[0].Header["X-Session"] == nil, true)
		equal(t, "the session", f.sent[2].Header.Get("X-Session"), "opensesame")
		equal(t, "the secrets", f.sent[2].info.Secrets, []string{"opensesame"})
		equal(t, "the template", f.sent[2].info.Template, "/accounts/{account}")
	})
}

func TestWhatCutsAChainShortIsInTheManifest(t *testing.T) {
	t.Parallel()
	for want, answers := range map[string]map[string]capture.Leg{
		"2":                                 {"/accounts": okWithBody(`{"accounts": []}`)},
		"0 step 1: production answered 403": {"/login": status(403)},
		"0 step 1: cannot extract session: production's answer does not have it":                 {"/login": okWithBody(`{"token": null}`)},
		"2 step 2: production answered 404":                                                      {"/accounts": status(404)},
		"2 step 2: cannot extract account: production's answer does not have it":                 {"/accounts": okWithBody(`{"acounts": []}`)},
		"2 step 2: cannot extract account: production's answer is not JSON, or is over max_body": {"/accounts": okWithBody(`<html>`)},
		"5 step 3: for_each has more values than max_repeats (3)":                                {"/accounts": okWithBody(`{"accounts": [{"id":1},{"id":2},{"id":3},{"id":4}]}`)},
		"3 step 3: {{account}} is empty or only dots, and cannot stand in a path":                {"/accounts": okWithBody(`{"accounts": [{"id":".."},{"id":2}]}`)},
	} {
		withFixture(t, 1, func(t *testing.T, f *fixture) {
			useBankSteps(f, answers)
			f.mustFinish()
			equal(t, "the manifest", f.doneInManifests()["c0"], want)
			if strings.Contains(want, "step") {
				f.expectLog("line=2")
			}
			if log := f.log.String(); strings.Contains(log, "c0") || strings.Contains(log, "opensesame") {
				t.Errorf("the log names the client or a secret:\n%s", log)
			}
		})
	}
}

func TestRepeatsNest(t *testing.T) {
	t.Parallel()
	withFixture(t, 1, func(t *testing.T, f *fixture) {
		f.Writes = true
		f.Steps = []Step{
			{Request: "GET /{{client}}", Extract: map[string]string{"account": "$.ids", "region": "$.region"}},
			{Request: "GET /{{account}}", ForEach: "account", Extract: map[string]string{"lot": "$.ids[*]", "currency": "$.currency"}},
			{Request: "GET /{{region}}/{{account}}/{{currency}}/{{lot}}", ForEach: "lot"},
			{Request: "POST /all {\"ids\": {{account}}}"},
			{Request: "GET /one/{{lot}}"},
		}
		f.prod = func(s sentRequest) capture.Leg {
			return okWithBody(map[string]string{
				"/c0": `{"ids":["a","b"],"region":"eu"}`, "/a": `{"ids":[1,2],"currency":"EUR"}`, "/b": `{"ids":[3],"currency":"CHF"}`}[s.URL.Opaque])
		}
		f.mustFinish()
		equal(t, "requests", f.lines()[3:], []string{"GET /eu/a/EUR/1", "GET /eu/a/EUR/2", "GET /eu/b/CHF/3", `POST /all {"ids": ["a","b"]}`})
		equal(t, "the manifest", f.doneInManifests()["c0"], "7 step 5: {{lot}} has several values: repeat the step with for_each")
	})
}

func TestColumnsAndVariables(t *testing.T) {
	t.Setenv("TOKEN", "s3 cret")
	withFixture(t, 0, func(t *testing.T, f *fixture) {
		f.Clients, f.ClientColumn = f.writeFile("clients.jsonl", `{"tier":"a&b","cid":7}`+"\n"+`{"cid":"8"}`+"\n"), "cid"
		f.Concurrency = 1
		f.useWrites(`POST /{{ cid }}?t={{tier}}&k={{env.TOKEN}} [{{client}}]`)
		f.mustFinish()
		equal(t, "requests", f.lines(), []string{"POST /7?t=a%26b&k=s3%20cret [7]", `POST /8?t=&k=s3%20cret ["8"]`})
		equal(t, "the template", f.sent[0].info.Template, "/{client}?t={tier}&k={secret}")
		equal(t, "the secrets", f.sent[0].info.Secrets, []string{"s3 cret"})
		equal(t, "the manifest", f.doneInManifests(), map[string]string{"7": "1", "8": "1"})
	})
}

func TestAnEmptyCellIsAValueAnywhereButInAPath(t *testing.T) {
	t.Parallel()
	withFixture(t, 0, func(t *testing.T, f *fixture) {
		f.Clients = f.writeFile("clients.csv", "id,tier\nc1,\n")
		f.useWrites(`POST /?t={{tier}} ["{{tier}}",{{tier}}]`, "GET /{{tier}}/rates")
		f.mustFinish()
		equal(t, "requests", f.lines(), []string{`POST /?t= ["",null]`})
		equal(t, "the manifest", f.doneInManifests(), map[string]string{"c1": "1 step 2: {{tier}} is empty or only dots, and cannot stand in a path"})
	})
}

func TestStepsThatCannotWorkStopTheRunBeforeAnyRequest(t *testing.T) {
	t.Setenv("TORN", "two\nlines")
	first := Step{Request: "GET /{{client}}"}
	id := map[string]string{"x": "$.id"}
	for want, steps := range map[string][]Step{
		"{{segmnt}}: ": {first, {Request: "GET /{{segmnt}}"}},
		"step 2: {{env.UNSET}} needs the variable UNSET":  {first, {Request: "GET /{{env.UNSET}}"}},
		"step 1: {{env.TORN}} holds a line break":         {{Request: "GET /", Headers: map[string]string{"A": "{{env.TORN}}"}}},
		"step 1: {{x}} is used before step 2":             {{Request: "GET /{{x}}"}, {Request: "GET /", Extract: id}},
		"step 2: an earlier step extracts x too":          {{Request: "GET /", Extract: id}, {Request: "GET /", Extract: id}},
		`step 2: for_each: no earlier step extracts "y"`:  {{Request: "GET /", Extract: id}, {Request: "GET /", ForEach: "y"}},
		`step 1: extract: the name "client" is taken`:     {{Request: "GET /", Extract: map[string]string{"client": "$.id"}}},
		"step 1: max_repeats caps for_each":               {{Request: "GET /", MaxRepeats: 2}},
		"every step is prod_only":                         {{Request: "GET /", ProdOnly: true}},
		"step 2: its route, its headers or its operation": {first, {Request: "GET /", Headers: map[string]string{"Accept": "text/event-stream"}}},
		"step 1: a request is a method and a path, as in": {{Request: "GET http://{{segment}}/"}},
	} {
		withFixture(t, 3, func(t *testing.T, f *fixture) {
			f.Steps = steps
			f.mustFail(want)
			equal(t, "requests, manifests and log", len(f.sent)+len(f.manifests)+len(f.log.String()), 0)
		})
	}
}

func TestADryRunMasksSecretsAndSendsNothing(t *testing.T) {
	t.Setenv("PASSWORD", "hunter 2")
	withFixture(t, 100, func(t *testing.T, f *fixture) {
		var shown strings.Builder
		useBankSteps(f, nil)
		f.Steps[0].Request = `POST /login?key={{env.PASSWORD}} {"user": {{client}}, "password": "{{env.PASSWORD}}"}`
		f.DryRun = &shown
		f.OAuth2 = &OAuth2{TokenURL: "http://127.0.0.1:1", ClientID: "id", ClientSecret: "{{env.PASSWORD}}"}
		if _, err := f.runReplay(t.Context()); err != nil {
			t.Fatal(err)
		}
		blocks := strings.Split(shown.String(), "\n\n")
		equal(t, "the start", blocks[:4], []string{
			"# to production only\nPOST /login?key={{env.PASSWORD}}\nAuthorization: Bearer {{oauth2}}\nContent-Type: application/json",
			`{"user": "c0", "password": "{{env.PASSWORD}}"}`,
			"GET /accounts\nAuthorization: Bearer {{oauth2}}\nX-Session: {{session}}",
			"GET /accounts/{{account}}\nAuthorization: Bearer {{oauth2}}\nX-Session: {{session}}",
		})
		equal(t, "requests shown", strings.Count(shown.String(), "Bearer"), maxDryRunRequests)
		equal(t, "the end", blocks[len(blocks)-1], "# Nothing was sent. Clients to replay: 100.\n")
		equal(t, "requests and manifests", len(f.sent)+len(f.manifests), 0)
	})
}
