package route

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/darkfork/darkfork/internal/seeded"
)

func TestTheIndexFindsTheFirstRouteThatMatches(t *testing.T) {
	pathOf := func(segments ...string) *rapid.Generator[string] {
		return rapid.Custom(func(t *rapid.T) (path string) {
			for i, segment := range rapid.SliceOfN(rapid.SampledFrom(segments), 1, 3).Draw(t, "path") {
				path += "/" + strings.ReplaceAll(segment, "N", fmt.Sprint(i))
			}
			return path
		})
	}
	matched := 0
	seeded.Check(t, func(t *rapid.T) {
		var routes []Route
		var templates []*Template
		for range 12 {
			r := Route{Match: rapid.SampledFrom([]string{"", "GET ", "PUT "}).Draw(t, "method") +
				pathOf("a", "%61", "b.x", "", "{pN}", "{pN}.x", "{pN}.{qN}").Draw(t, "route") + rapid.SampledFrom([]string{"", "", "/{r...}", "?k=1"}).Draw(t, "end")}
			template, err := Compile(r)
			if err != nil {
				t.Fatal(err)
			}
			routes, templates = append(routes, r), append(templates, template)
		}
		policy, err := NewPolicy(Options{Routes: routes})
		if err != nil {
			t.Fatal(err)
		}
		for range 20 {
			target := pathOf("a", "%61", "b.x", "c.y", "", "a%2Fa").Draw(t, "target") + rapid.SampledFrom([]string{"", "?k=1"}).Draw(t, "query")
			want, got := slices.IndexFunc(templates, func(t *Template) bool { return t.Matches("GET", target) }), -1
			if found, _ := policy.templates.find("GET", target); found != nil {
				got = found.rank
				matched++
			}
			if got != want {
				t.Fatalf("%s finds route %d of %v, want %d", target, got, routes, want)
			}
		}
	})
	if matched < 200 {
		t.Errorf("only %d requests matched a route", matched)
	}
}

func TestASegmentWithSeveralPlaceholders(t *testing.T) {
	policy, err := NewPolicy(Options{Routes: []Route{{Match: "GET /v{from}...{client}.diff"}}, ClientFrom: "route"})
	if err != nil {
		t.Fatal(err)
	}
	for target, want := range map[string]string{"/v1.2...c.7.diff": "c.7", "/v...c.diff": "", "/v1....diff": "", "/1...c.diff": "", "/v": ""} {
		if d := policy.Decide(httptest.NewRequest(http.MethodGet, target, nil)); d.Client("", nil) != want || (d.Template == "") != (want == "") {
			t.Errorf("%s: got the client %q on the route %q", target, d.Client("", nil), d.Template)
		}
	}
}
