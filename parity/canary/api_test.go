package canary

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/darkfork/darkfork/parity"
)

func (f *fixture) expectResponse(call, token, body string, status int, want string) {
	f.t.Helper()
	method, path, _ := strings.Cut(call, " ")
	res := must(f.network.client.Send(f.t.Context(), method, f.client.URLs[0]+path, http.Header{"Authorization": {"Bearer " + token}}, []byte(body), 1<<20))
	equal(f.t, call+" "+body[:min(len(body), 80)], res.Status, status)
	contains(f.t, string(res.Body), want)
}

const announce = "POST /v1/experiments"

func TestABadCallIsA4xxThatSaysWhy(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, modeLive)
		f.startAndPause()
		for _, c := range []struct {
			body   string
			status int
			want   string
		}{
			{`{"tenant":"shoop","version":"1"}`, 404, `unknown tenant \"shoop\": the config has shop`},
			{`{"version":"1"}`, 400, "tenant is missing"},
			{`{"tenant":"shop"}`, 400, "version is missing"},
			{`{"tenant":"shop","version":42}`, 400, "version must be a string"},
			{`{"tenant":"shop","version":"1\n"}`, 400, "printable"},
			{`{"tenant":"shop","version":"1 "}`, 400, "space"},
			{`{"tenant":"shop","version":"1","attempt":"2"}`, 400, "attempt must be of the type int"},
			{`{"tenant":"shop","version":"1","attempt":-1}`, 400, "1 or more"},
			{`{"tenant":"shop","version":"1","callback":"http://127.0.0.1:1"}`, 400, `unknown field \"callback\"`},
			{`{"tenant":"shop","version":"1"}{}`, 400, "goes on"},
			{`tenant=shop&version=1`, 400, "cannot be read as JSON"},
			{``, 400, "must be a JSON object"},
			{`[]`, 400, "must be a JSON object"},
			{`{"tenant":"` + strings.Repeat("a", 1<<20), 413, "1 MiB"},
			{`{"tenant":"shop","version":"v2","baseline_version":"v0"}`, 409, "raise attempt"},
			{"\ufeff" + `{"tenant":"shop","version":"v2"}` + "\r\n", 200, `"state":"running"`},
		} {
			f.expectResponse(announce, adminToken, c.body, c.status, c.want)
		}
		f.expectResponse("GET /v1/experiments?tenant=x", "", "", 404, "unknown tenant")
		f.expectResponse("GET /v1/experiments?limit=0", "", "", 400, "from 1 to 1000")
		f.expectResponse("GET /v1/experiments/x", "", "", 404, "no experiment")
		f.expectResponse("POST /v1/experiments/x/abort", adminToken, "", 404, "no experiment")
		f.expectResponse("POST /experiments", adminToken, "", 404, announce)
		equal(t, "experiments", len(must(f.client.List(t.Context(), "", 10))), 1)
	})
}

func TestEveryChangeNeedsAToken(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, modeLive)
		films := f.network.newFixture(modeLive).tenant
		f.tenant.Token, films.Token = "shop's", "films'"
		f.options.Tenants["films"] = films
		id := f.startAndPause()
		const body = `{"tenant":"shop","version":"v3"}`
		for _, call := range []string{announce, announce + "/" + id + "/abort"} {
			f.expectResponse(call, "", body, 401, "Authorization: Bearer")
			f.expectResponse(call, "wrong", body, 401, "missing or wrong")
			f.expectResponse(call, "films'", body, 403, "another tenant's")
		}
		f.expectResponse("GET /v1/experiments", "", "", 200, `"state":"running"`)
		f.expectResponse(announce, "shop's", body, 201, `"state":"queued"`)

		f.stop()
		f.options.AdminToken = ""
		f.start()
		for _, token := range []string{"", "shop's"} {
			f.expectResponse(announce, token, body, 403, "are off")
			f.expectResponse(announce+"/"+id+"/abort", token, "", 403, "are off")
		}
	})
}

func TestAnnouncingManyTimesAtOnceStartsOneExperiment(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, modeLive).start()
		ids := make([]string, 20)
		var all sync.WaitGroup
		for i := range ids {
			all.Go(func() { ids[i] = f.announce("v2") })
		}
		all.Wait()
		f.expectVerdict(ids[0], parity.Pass, "")
		equal(t, "the ids", strings.Join(ids, ""), strings.Repeat(f.announce("v2"), len(ids)))
		equal(t, "experiments begun", f.proxies[0].begun.Load(), 1)
	})
}

func TestAClientDoesNotMistakeAnotherServiceForAnOrchestrator(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		n := newNetwork(t)
		for status, body := range map[int]string{200: `{"state":"ended","verdict":"pass"}`, 202: "<html>", 404: "not found"} {
			c := Client{client: n.client, URLs: []string{n.serve(func(w http.ResponseWriter, _ *http.Request) {
				w.WriteHeader(status)
				fmt.Fprint(w, body)
			})}}
			_, announceErr := c.Announce(t.Context(), Announcement{})
			_, listErr := c.List(t.Context(), "", 1)
			for _, err := range []error{announceErr, listErr} {
				contains(t, err, c.URLs[0]+": it answered")
				contains(t, err, "not as darkfork does")
			}
		}
	})
}

func TestBadSettingsAreNamed(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, modeLive)
		for want, change := range map[string]func(*Tenant){
			"proxies: give one URL":           func(t *Tenant) { t.Proxies = nil },
			`canary: "10.0.0.7:80" is not`:    func(t *Tenant) { t.Canary = []string{"10.0.0.7:80"} },
			"baseline: a URL holds cred":      func(t *Tenant) { t.Baseline = []string{"http://a:b@c"} },
			"is both baseline and canary":     func(t *Tenant) { t.Baseline = []string{t.Canary[0] + "/"} },
			"callback: give a URL":            func(t *Tenant) { t.Callback = "publisher/verdicts" },
			"use dark or live":                func(t *Tenant) { t.Mode = "Live" },
			"are paths":                       func(t *Tenant) { t.HealthPath = "health" },
			"version_from":                    func(t *Tenant) { t.VersionFrom = "json" },
			"24h at most":                     func(t *Tenant) { t.Window = 25 * time.Hour },
			"live.successes: bad data":        func(t *Tenant) { t.Live.Successes = nil },
			"two are called /a":               func(t *Tenant) { t.Live.Successes = []Success{{Match: "/a"}, {Match: "/a"}} },
			"not from 100 to 599":             func(t *Tenant) { t.Live.Successes = []Success{{Match: "/a", Status: []int{2}}} },
			`live.margin: "5" is ambiguous`:   func(t *Tenant) { t.Live.Margin = "5" },
			"live.share: give one above 0%":   func(t *Tenant) { t.Live.Share = "60%" },
			"live.observe":                    func(t *Tenant) { t.Window = 15 * time.Second },
			"live.min_window":                 func(t *Tenant) { t.Live.MinWindow = time.Hour },
			`parity: threshold: "x" is not a`: func(t *Tenant) { t.Mode, t.Parity.Threshold = modeDark, "x" },
		} {
			tenant := f.tenant
			change(&tenant)
			contains(t, tenant.Validate(), want)
		}
		for want, tenants := range map[string]map[string]Tenant{
			"there is no tenant": nil, "lower-case": {"../Shop": f.tenant}, "a and b share the proxy": {"a": f.tenant, "b": f.tenant},
		} {
			f.options.Tenants = tenants
			_, err := newOrchestrator(t.Context(), f.options)
			contains(t, err, want)
		}
	})
}
