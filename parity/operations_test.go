package parity

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/darkfork/darkfork/parity/internal/score"
)

func TestEachOperationGetsItsState(t *testing.T) {
	const among = "its requests, if any, are among those stored as "
	for _, c := range []struct {
		why      string
		compared []string // each has two compared pairs
		declared string
		want     []string
	}{
		{"recorded with the document", []string{"GET /pets/{petId}"}, "GET /pets/{petId}, GET /pets/mine, GET /pets",
			[]string{"GET /pets/{petId}: compared 2", "GET /pets/mine: never called 0", "GET /pets: never called 0"}},
		{"a hidden id and a plain word both fill a parameter, unless the word has a path of its own",
			[]string{"GET /pets/{id}", "GET /pets/rex", "GET /pets/mine"}, "GET /pets/{petId}, GET /pets/mine, PUT /pets/{petId}, GET /pets/sold",
			[]string{"GET /pets/{petId}: compared 4", "GET /pets/mine: compared 2", "PUT /pets/{petId}: never called 0", "GET /pets/sold: never called 0"}},
		{"a longer or a shorter path is another", []string{"GET /pets/{id}/toys", "GET /", "GET /pets/"}, "GET /pets/{petId}", []string{"GET /pets/{petId}: never called 0"}},
		{"a part of a segment", []string{"GET /files/{id}", "GET /logs/app.json"}, "GET /files/{name}.json, GET /logs/{name}.xml, GET /logs/{name}.json",
			[]string{"GET /files/{name}.json: compared 2", "GET /logs/{name}.xml: never called 0", "GET /logs/{name}.json: compared 2"}},
		{"neither of two that are stored alike is known to be compared", []string{"GET /files/{id}"}, "GET /files/{name}.json, GET /files/{name}.xml",
			[]string{"GET /files/{name}.json: uncompared 0 " + among + "GET /files/{id}", "GET /files/{name}.xml: uncompared 0 " + among + "GET /files/{id}"}},
		{"a literal that is stored as an id", []string{"GET /{id}/calls"}, "GET /2010-04-01/calls, GET /v1/calls",
			[]string{"GET /2010-04-01/calls: compared 2", "GET /v1/calls: never called 0"}},
		{"a word after users is hidden", []string{"GET /users/{id}"}, "GET /users/{login}, GET /users/suggested, GET /users/me",
			[]string{"GET /users/{login}: compared 2", "GET /users/suggested: never called 0 " + among + "GET /users/{id}", "GET /users/me: never called 0"}},
		{"a route of the config that is wider than the operations", []string{"GET /static/{file...}", "GET /c/{client}/{page}"}, "GET /static/a/b, GET /c/{id}/orders",
			[]string{"GET /static/a/b: uncompared 0 " + among + "GET /static/{file...}", "GET /c/{id}/orders: uncompared 0 " + among + "GET /c/{client}/{page}"}},
		{"a query and a name are no part of the path", []string{"GET /get.do?cid={client}", "POST /graphql A", "POST /graphql B"}, "GET /get.do, POST /graphql",
			[]string{"GET /get.do: compared 2", "POST /graphql: compared 4"}},
		{"the rest of a path", []string{"GET /raw/a/{id}"}, "GET /raw/{path...}", []string{"GET /raw/{path...}: compared 2"}},
		{"an operation is named by the server that was called", []string{"GET /pets"}, "GET /v1/pets /pets, PUT /v1/pets /pets",
			[]string{"GET /pets: compared 2", "PUT /v1/pets: never called 0"}},
	} {
		r := run{Run: new(score.Run)}
		r.Routes.Rows = map[score.RouteName]*score.Route{}
		for _, route := range c.compared {
			r.Routes.Rows[score.RouteName(route)] = &score.Route{Pairs: 2, Compared: 2}
		}
		var got []string
		for _, o := range operationsOf(r, nil, strings.Split(c.declared, ", ")) {
			got = append(got, strings.TrimSpace(fmt.Sprintf("%s: %s %d %s", o.Route, o.State, o.Requests, o.Reason)))
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: %s", c.why, cmp.Diff(c.want, got))
		}
	}
}

func TestOperationsThatWereNotCompared(t *testing.T) {
	untested := []Untested{
		{Route: "POST /pets", Requests: 3, State: StateNotForked, Reason: "write"},
		{Route: "GET /pets/{id}", Requests: 2, State: StateUncompared, Reason: "prod 5xx"},
		{Route: "GET /pets/rex", Requests: 1, State: StateNotForked, Reason: "share"},
		{Route: "(other routes)", Requests: 9, State: StateNotForked, Reason: "write"},
	}
	want := []Operation{
		{"POST /pets", StateNotForked, 3, "write"},
		{"GET /pets/{petId}", StateUncompared, 3, "prod 5xx"},
		{"PUT /pets", StateNeverCalled, 0, "its requests, if any, are among those whose route has no name"},
	}
	if diff := cmp.Diff(want, operationsOf(run{Run: new(score.Run)}, untested, []string{"POST /pets", "GET /pets/{petId}", "PUT /pets"})); diff != "" {
		t.Error(diff)
	}
}
