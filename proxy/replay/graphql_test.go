package replay

import (
	"strings"
	"testing"

	"github.com/darkfork/darkfork/proxy"
)

const (
	queryStep    = `POST /graphql {"query":"query Holdings { holdings(of: \"{{client}}\") }"}`
	mutationStep = `POST /graphql {"query":"mutation Charge { charge(to: \"{{client}}\") }"}`
)

var readsGraphQL = []proxy.Route{{Match: "/graphql", Read: new(true)}}

func TestWhichGraphQLStepsNeedWrites(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		step    Step
		routes  []proxy.Route
		refusal string
	}{
		{Step{Request: queryStep}, nil, ""},
		{Step{Request: mutationStep}, readsGraphQL, "it is a GraphQL mutation"},
		{Step{Request: "GET /graphql?query=mutation%7Bcharge%7D"}, nil, "it is a GraphQL mutation"},
		{Step{Request: `POST /graphql {"query":"{ holdings"}`}, readsGraphQL, "is not valid GraphQL"},
		{Step{Request: `POST /graphql {"query":"subscription { ticks }"}`}, nil, "keep it from the test path"},
		{Step{Request: `POST /graphql {"documentId":"7"}`}, nil, "persisted GraphQL query"},
		{Step{Request: `POST /graphql {"documentId":"7"}`}, readsGraphQL, ""},
		{Step{Request: mutationStep, ProdOnly: true}, nil, "it is a GraphQL mutation"},
		{Step{Request: mutationStep, ProdOnly: true, Extract: map[string]string{"token": "header:X-Token"}}, nil, ""}, // a login
	} {
		withFixture(t, 1, func(t *testing.T, f *fixture) {
			f.Steps, f.Proxy.Routes = append([]Step{c.step}, f.Steps...), c.routes
			if c.refusal == "" {
				f.mustFinish()
			} else {
				f.mustFail(c.refusal)
			}
			equal(t, "whether anything was sent", len(f.sent) > 0, c.refusal == "")
		})
	}
}

func TestADocumentFromAColumnIsJudgedForEachClient(t *testing.T) {
	t.Parallel()
	withFixture(t, 0, func(t *testing.T, f *fixture) {
		f.Clients = f.writeFile("documents.csv", "id,document\nc0,{ me }\nc1,mutation { charge }\n")
		f.Steps = []Step{{Request: `POST /graphql {"query":"{{document}}"}`}}
		f.mustFinish()
		equal(t, "what was sent", f.lines(), []string{`POST /graphql {"query":"{ me }"}`})
	})
}

func TestAQueryIsTriedAgainAndAMutationIsNot(t *testing.T) {
	t.Parallel()
	for step, tries := range map[string]int{queryStep: 2, mutationStep: 1} {
		withFixture(t, 1, func(t *testing.T, f *fixture) {
			f.useWrites(step)
			f.Proxy.Routes = readsGraphQL
			f.prod = when(func(sentRequest) bool { return len(f.sent) == 1 }, status(500))
			f.mustFinish()
			equal(t, step, len(f.sent), tries)
		})
	}
}

func TestARecordingsMutationsAreSkipped(t *testing.T) {
	t.Parallel()
	withFixture(t, 0, func(t *testing.T, f *fixture) {
		entry := func(document string) string {
			return `{"request":{"method":"POST","url":"http://shop.test/graphql","headers":[],"postData":{"mimeType":"application/graphql","text":"` + document + `"}}}`
		}
		f.Clients, f.Steps, f.Proxy.ClientFrom = "", nil, "request"
		f.From = f.writeFile("a.har", `{"log":{"entries":[`+strings.Join([]string{entry("{ me }"), entry("mutation { charge }"), entry("subscription { ticks }")}, ",")+`]}}`)
		equal(t, "what was skipped", f.mustFinish().Skipped, map[string]int{skipWrite: 1, skipNotForked: 1})
		equal(t, "what was sent", f.lines(), []string{"POST /graphql { me }"})
	})
}
