package capture

import (
	"strings"
	"testing"
)

func TestAStepsPersonalLiteralsAreNotStored(t *testing.T) {
	for _, c := range []struct{ template, route, personal string }{
		{"/users/mara.lindqvist@example.com/x/{client}", "/users/{id}/x/{id}", "lindqvist"},
		{"/find/mara%40example.com/{client}?page=2", "/find/{id}/{id}", "mara"},
		{"/find;who=mara@example.com/{client}", "/find/{id}", "mara"},
		{"/cards/4111111111111111/{client}", "/cards/{id}/{id}", "4111111111111111"},
		{"/users/preferences/OrderHistory/{client}", "/users/preferences/OrderHistory/{id}", ""},
		{"/v2/oauth2/token/report.json", "/v2/oauth2/token/report.json", ""},
		{"/shop.v1.Orders/Get", "/shop.v1.Orders/Get", ""},
	} {
		t.Run(c.template, func(t *testing.T) {
			var s memorySink
			r := newRecorder(t, Options{Sink: &s})
			p := newPair(okLeg("1"), okLeg("1"))
			p.Source, p.Route, p.Template = Replay, "", c.template
			p.Request = Request{Method: "GET", URL: strings.ReplaceAll(c.template, "{client}", "orchid")}
			r.Record(p)
			must(0, r.WriteManifest(t.Context(), "r", Manifest{Shard: 1, Shards: 1, Steps: []PlannedStep{{1, "GET " + c.template}}}))
			closeRecorder(t, r)
			pair, manifest := s.records(t, "pair")[0], s.records(t, "manifest")[0]
			checkEqual(t, "the pair's route", pair.Get("route").Str, "GET "+c.route)
			checkEqual(t, "the step's", manifest.Get("steps.0.route").Str, "GET "+c.route)
			if c.personal != "" && strings.Contains(pair.Raw+manifest.Raw, c.personal) {
				t.Errorf("%q is stored: %s", c.personal, pair.Raw)
			}
		})
	}
}
