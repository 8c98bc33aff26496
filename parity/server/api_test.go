package server_test

import (
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/darkfork/darkfork/capture/lake"
	"github.com/darkfork/darkfork/parity"
	"github.com/darkfork/darkfork/parity/report"
	"github.com/darkfork/darkfork/parity/server"
)

// replayed moves records to the replay "then".
var replayed = strings.NewReplacer(`"run":"now","source":"live"`, `"run":"then","source":"replay"`, `"id":"p`, `"id":"r`, "T10:", "T09:").Replace

func TestTheReportIsParitys(t *testing.T) {
	s := startSite(t, threeClients+replayed(threeClients), server.Options{Parity: parity.Options{Run: "live", Threshold: "0.5%"}})
	cause := s.get("/api/v1/report").field("causes.0.id").Str
	for query, o := range map[string]parity.Options{
		"": {Run: "live"}, "run=then": {Run: "then"}, "client=b": {Run: "live", Client: "b"}, "cause=" + cause: {Run: "live", Cause: cause}, "pair=pc": {Run: "live", Pair: "pc"},
	} {
		o.Threshold, o.Now = "0.5%", testNow
		for _, format := range report.Formats() {
			o.KeepPairs = format == "html"
			result := must(parity.Run(t.Context(), must(lake.Open(s.lake)), o))
			var want strings.Builder
			must(0, report.Write(&want, format, result))
			if got := s.get("/api/v1/report?format=" + format + "&" + query); got.status != http.StatusOK || got.body != want.String() {
				t.Errorf("%s as %s: got %d\n%s\nwant\n%s", query, format, got.status, got.body, want.String())
			}
		}
	}
	if got := s.get("/api/v1/runs").field("#.name").Raw; got != `["now","then"]` {
		t.Errorf("the runs are %s", got)
	}
}

func TestAnErrorHasItsStatusAndNamesItsCause(t *testing.T) {
	s := startSite(t, threeClients+replayed(threeClients), server.Options{})
	for path, want := range map[string]struct {
		status int
		words  string
	}{
		"/api/v1/report":                          {400, "both live and replayed"},
		"/api/v1/report?run=never":                {404, "matches no run"},
		"/api/v1/report?run=now&client=%5Bz%5D":   {404, "client"},
		"/api/v1/report?run=now&cause=00000000":   {404, "00000000"},
		"/api/v1/report?run=now&pair=none":        {404, "none"},
		"/api/v1/report?run=now&client=":          {400, "client is empty"},
		"/api/v1/report?run=now&client=a&pair=pa": {400, "one"},
		"/api/v1/report?run=now&clint=a":          {400, "did you mean client?"},
		"/api/v1/report?run=now&run=then":         {400, "more than once"},
		"/api/v1/report?run=now&client=%zz":       {400, "percent-encode"},
		"/api/v1/report?run=now&format=jsn":       {400, "did you mean json?"},
		"/api/v1/try?run=now":                     {400, "there is none"},
		tryRoute + "&run=never":                   {404, "matches no run"},
		"/page/drafts?run=now&cause=00000000":     {404, "00000000"},
		"/api/v2/report":                          {404, "/api/v1/report"},
	} {
		r := s.get(path)
		if r.status != want.status || !strings.Contains(r.field("error").Str, want.words) || r.header.Get("Content-Type") != "application/json" || r.header.Get("ETag") != "" {
			t.Errorf("%s: got %d %s", path, r.status, r.body)
		}
	}
}

func TestAnETagHoldsUntilTheLakeGrows(t *testing.T) {
	s := startSite(t, "", server.Options{})
	if got := s.get("/api/v1/runs").body; got != "[]\n" {
		t.Errorf("an empty lake has the runs %s", got)
	}
	empty := s.get("/api/v1/report")
	condition := "If-None-Match: " + empty.header.Get("ETag")
	if again := s.get("/api/v1/report", condition); empty.field("verdict").Str != "inconclusive" || again.status != http.StatusNotModified {
		t.Errorf("got %s, and then %d", empty.body, again.status)
	}
	s.add(threeClients)
	s.await("/api/v1/runs", func(r reply) bool { return r.field("0.clients").Int() == 3 })
	if grown := s.get("/api/v1/report", condition); grown.field("clients.total").Int() != 3 {
		t.Errorf("got %d %s", grown.status, grown.body)
	}
}

func TestManyWhoAskAtOnceAllGetTheWholeReport(t *testing.T) {
	s := startSite(t, threeClients, server.Options{})
	var asking sync.WaitGroup
	for range 20 {
		asking.Go(func() {
			if r := s.get("/api/v1/report"); r.field("results.#").Int() != 3 {
				t.Errorf("got %d %s", r.status, r.body)
			}
		})
	}
	asking.Wait()
}
