package parity_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"testing"

	"github.com/darkfork/darkfork/parity"
)

func jsonLeg(body string) string { return `"status":200,"json":` + body }

func grpcDetails(detail string) string {
	return fmt.Sprintf(`"status":200,"headers":{"grpc-status":["9"],"grpc-status-details-bin":[%q]}`, detail)
}

func grpcLeg(code, message string) string {
	return fmt.Sprintf(`"status":200,"headers":{"content-type":["application/grpc"]},"trailers":{"grpc-status":[%q],"grpc-message":[%q]}`, code, message)
}

func graphQLError(code string) string {
	return `{"errors":[{"message":"no","extensions":{"code":"` + code + `"}}]}`
}

func rpcError(code string) string {
	return `{"jsonrpc":"2.0","id":1,"error":{"code":` + code + `,"message":"no"}}`
}

func soapFault(code string) string {
	return textLeg("text/xml", soap("s", `<s:Fault><faultcode>`+code+`</faultcode></s:Fault>`))
}

func soap12Fault(code, subcode string) string {
	return textLeg("application/soap+xml", `<e:Envelope xmlns:e="http://www.w3.org/2003/05/soap-envelope"><e:Body><e:Fault><e:Code><e:Value>e:`+code+
		`</e:Value><e:Subcode><e:Value xmlns:m="urn:m">m:`+subcode+`</e:Value></e:Subcode></e:Code></e:Fault></e:Body></e:Envelope>`)
}

// fateOf says what became of a run's only pair: why it is uncompared, its worst difference, or
// that the legs agree on a success or on an error.
func fateOf(r *parity.Result) string {
	switch client := r.Results[0]; {
	case len(r.Uncompared) > 0:
		return r.Uncompared[0].Reason
	case client.Verdict == fail:
		return fmt.Sprintf("%s %s %s %s", client.Worst.Kind, client.Worst.Path, client.Worst.Prod, client.Worst.Test)
	case client.Verdict == pass && r.Routes[0].Succeeded == 1:
		return "success"
	case client.Verdict == inconclusive && r.Routes[0].Succeeded == 0:
		return "same error"
	}
	return string(r.Verdict)
}

func TestOutcomesInsideA200(t *testing.T) {
	const (
		query     = `{"url":"/api","json":{"query":"{ me { id } }"}}`
		bareError = `{"errors":[{"message":"no"}]}`
		data      = `{"data":{"me":1}}`
		token     = "[text:0123456789abcdef]"
	)
	ok, denied := grpcLeg("0", ""), graphQLError("UNAUTHENTICATED")
	for _, c := range []struct{ why, request, prod, test, want string }{ // no test is the same as prod
		{"gRPC succeeds", "", ok, "", "success"},
		{"the test path rejects a call", "", ok, grpcLeg("5", ""), `status $ "grpc OK" "grpc NOT_FOUND"`},
		{"with no trailers", "", ok, `"status":200,"headers":{"grpc-status":["3"]}`, `status $ "grpc OK" "grpc INVALID_ARGUMENT"`},
		{"Connect's errors share a status", "", `"status":400,"trailers":{"grpc-status":["3"]}`, `"status":400,"trailers":{"grpc-status":["9"]}`,
			`status $ "grpc INVALID_ARGUMENT" "grpc FAILED_PRECONDITION"`},
		{"a gateway's 404 is a plain one", "", `"status":404`, `"status":404,"headers":{"grpc-status":["5"]}`, "same error"},
		{"a record from before trailers were stored", "", `"status":200,"headers":{"content-type":["application/grpc"]}`, "", "success"},
		{"a gateway's grpc-status of 0 is a plain 200", "", okLeg, okLeg + `,"headers":{"grpc-status":["0"]}`, "success"},
		{"NOT_FOUND is an answer", "", grpcLeg("5", "no key"), "", "same error"},
		{"whose text is compared", "", grpcLeg("5", "no key"), grpcLeg("5", "no lease"), `value $.grpc-message "no key" "no lease"`},
		{"and so are its details", "", grpcDetails("a"), grpcDetails("b"), `value $.grpc-status-details-bin[0] "a" "b"`},
		{"no credentials", "", grpcLeg("16", ""), "", "both grpc UNAUTHENTICATED"},
		{"in production only", "", grpcLeg("16", ""), ok, `status $ "grpc UNAUTHENTICATED" "grpc OK"`},
		{"production is down", "", grpcLeg("14", ""), ok, "prod grpc UNAVAILABLE"},
		{"a code that gRPC lacks", "", grpcLeg("99", ""), "", "both grpc error"},
		{"a hidden code", "", grpcLeg(token, ""), "", "both grpc error"},

		{"two expired logins", query, jsonLeg(denied), "", "both graphql UNAUTHENTICATED"},
		{"known by the answer alone", "", jsonLeg(denied), "", "both graphql UNAUTHENTICATED"},
		{"data of nulls is none", query, jsonLeg(`{"data":{"v":{"__typename":"V","me":null}},"errors":[{"message":"no"}]}`), "", "both graphql error"},
		{"partial data is a body", query, jsonLeg(`{"data":{"a":[],"me":null},"errors":[{"message":"no"}]}`), "", "success"},
		{"so is null with no error", query, jsonLeg(`{"data":{"me":null},"errors":[]}`), "", "success"},
		{"the test path has an error", query, jsonLeg(data), jsonLeg(bareError), `status $ 200 "graphql error"`},
		{"or another one", query, jsonLeg(denied), jsonLeg(graphQLError("NOT_FOUND")), `status $ "graphql UNAUTHENTICATED" "graphql NOT_FOUND"`},
		{"bad input is an answer", query, jsonLeg(graphQLError("BAD_USER_INPUT")), "", "same error"},
		{"in any spelling", query, jsonLeg(`{"errors":[{"message":"no","extensions":{"classification":"NotFound"}}]}`), "", "same error"},
		{"whose body is compared", query, jsonLeg(`{"errors":[{"message":"a","type":"NOT_FOUND"}]}`), jsonLeg(`{"errors":[{"message":"b","type":"NOT_FOUND"}]}`), `value $.errors[0].message "a" "b"`},
		{"production's resolver fails", query, jsonLeg(graphQLError("INTERNAL_SERVER_ERROR")), jsonLeg(data), "prod graphql INTERNAL_SERVER_ERROR"},
		{"a service's own code stays out of the reason", query, jsonLeg(graphQLError("E17")), "", "both graphql error"},
		{"as does a token", query, jsonLeg(graphQLError(token)), "", "both graphql error"},
		{"a batch of errors counts as its worst", query, jsonLeg("[" + graphQLError("NOT_FOUND") + "," + denied + "]"), "", "both graphql UNAUTHENTICATED"},
		{"a batch with data is a body", query, jsonLeg("[" + denied + "," + data + "]"), "", "success"},
		{"asked by its path", `{"url":"/v1/graphql"}`, jsonLeg(bareError), "", "both graphql error"},
		{"in a URL", `{"url":"/api?query=%7Bme%7D"}`, jsonLeg(bareError), "", "both graphql error"},
		{"in a redacted batch", `{"url":"/api","json":[{"query":"` + token + `"}]}`, jsonLeg("[" + bareError + "]"), "", "both graphql error"},
		{"by a hash", `{"url":"/api","json":{"extensions":{"persistedQuery":{}}}}`, jsonLeg(bareError), "", "both graphql error"},
		{"by a hidden hash in a URL", `{"url":"/api?extensions=` + token + `"}`, jsonLeg(bareError), "", "both graphql error"},
		{"a search for a hidden word", `{"url":"/logs?query=[word:0123456789abcdef]"}`, jsonLeg(bareError), "", "success"},
		{"REST lists errors", `{"url":"/imports/7/errors"}`, jsonLeg(bareError), "", "success"},
		{"a search that was hidden, with hits", `{"url":"/logs?query=[email:0123456789abcdef]"}`, jsonLeg(`{"errors":[{"message":"slow"}],"hits":[1]}`), "", "success"},
		{"an import's errors", `{"url":"/imports/7"}`, jsonLeg(`{"id":7,"errors":[{"message":"no","locations":[3]}]}`), "", "success"},
		{"also for a search", `{"url":"/logs","json":{"query":"disk full"}}`, jsonLeg(`{"data":null,"errors":[{"message":"disk full"}]}`), "", "success"},

		{"a JSON-RPC error of the service's own", "", jsonLeg(rpcError("-32001")), "", "both jsonrpc error"},
		{"invalid params is an answer", "", jsonLeg(rpcError("-32602")), "", "same error"},
		{"an internal error is not", "", jsonLeg("[" + rpcError("-32603") + "]"), okLeg, "prod jsonrpc -32603"},
		{"a result against an error", "", jsonLeg(`{"jsonrpc":"2.0","id":1,"result":null,"error":null}`), jsonLeg(rpcError("7")), `status $ 200 "jsonrpc 7"`},
		{"version 1.0", `{"json":{"method":"m"}}`, jsonLeg(`{"result":null,"error":"no","id":1}`), "", "both jsonrpc error"},
		{"a REST job that failed", "", jsonLeg(`{"result":null,"error":"no","id":1}`), "", "success"},

		{"production's SOAP server fails", "", soapFault("s:Server"), okLeg, "prod soap Server"},
		{"a client's fault may be its login", "", soapFault("s:Client"), "", "both soap Client"},
		{"unless it says more", "", soapFault("s:Client.NotFound"), "", "same error"},
		{"a hidden fault", "", soapFault(token), "", "both soap error"},
		{"SOAP 1.2", "", soap12Fault("Sender", "Login"), "", "both soap Sender"},
		{"and its subcodes", "", soap12Fault("Sender", "BadArguments"), soap12Fault("Receiver", "Busy"), `status $ "soap Sender.BadArguments" "soap Receiver.Busy"`},
		{"a Fault in the data", "", textLeg("text/xml", soap("s", `<r><Fault>none</Fault></r>`)), "", "success"},
	} {
		t.Run(c.why, func(t *testing.T) {
			p := pair{prod: c.prod, test: cmp.Or(c.test, c.prod), more: `,"request":` + cmp.Or(c.request, "{}")}
			checkEqual(t, c.want, fateOf(run(t, parity.Options{}, lines(p))))
		})
	}
}

func TestAControlLegWithAnotherOutcomeExcusesNothing(t *testing.T) {
	for code, want := range map[string]string{"0": "success", "14": "value $.n 1 2"} {
		p := pair{prod: grpcLeg("0", "") + `,"json":{"n":1}`, test: grpcLeg("0", "") + `,"json":{"n":2}`, more: `,"control":{` + grpcLeg(code, "") + `,"json":{"n":3}}`}
		checkEqual(t, want, fateOf(run(t, parity.Options{}, lines(p))))
	}
}

func TestRulesSeeTrailers(t *testing.T) {
	p := lines(pair{prod: grpcLeg("5", "a"), test: grpcLeg("5", "b")})
	checkEqual(t, "rule 1 (uncompared_if on every route)", fateOf(run(t, options(t, `rules: [{uncompared_if: 'test.trailers["grpc-status"][0] == "5"'}]`), p)))
	checkEqual(t, "same error", fateOf(run(t, options(t, `rules: [{path: $.grpc-message, ignore: true}]`), p)))
	p = lines(pair{prod: grpcDetails("a"), test: grpcDetails("b")})
	checkEqual(t, "same error", fateOf(run(t, options(t, `rules: [{path: $.grpc-status-details-bin, ignore: true}]`), p)))
}

func TestAClientsPairsAndCallsShowTheirOutcomes(t *testing.T) {
	call := func(leg, response string) string {
		return fmt.Sprintf(`{"v":1,"kind":"call","id":%q,"time":%q,"pair":"p","leg":%q,"service":"kv","route":"POST /kv","request":{"method":"POST","url":"/kv"},"response":{%s}}`, newID(), friday, leg, response)
	}
	r := run(t, parity.Options{Client: "a"}, lines(pair{id: "p", test: jsonLeg(rpcError("7"))}), []string{call("prod", grpcLeg("0", "")), call("test", grpcLeg("14", ""))})
	p := r.Client.Pairs[0]
	checkEqual(t, []string{"", "jsonrpc 7", "grpc UNAVAILABLE", "status", `"grpc UNAVAILABLE"`},
		[]string{p.Prod.Outcome, p.Test.Outcome, p.Calls[1].Answer.Outcome, p.CallDifferences[0].Kind, string(p.CallDifferences[0].Test)})
}

// FuzzOutcomes checks that no answer, whatever it holds, fails against itself.
func FuzzOutcomes(f *testing.F) {
	for _, seed := range []string{graphQLError("X"), "[" + rpcError("1") + "]", `"error"`, soap("s", "<s:Fault/>"), "5"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, body string) {
		quoted, _ := json.Marshal(body)
		legs := []string{textLeg("text/xml", body), `"status":200,"trailers":{"grpc-status":[` + string(quoted) + `]}`}
		if compact, err := json.Marshal(json.RawMessage(body)); err == nil {
			legs = append(legs, jsonLeg(string(compact)))
		}
		for _, leg := range legs {
			if r := run(t, parity.Options{}, lines(pair{route: "POST /graphql", prod: leg, test: leg})); r.Verdict == fail {
				t.Errorf("%s fails against itself", leg)
			}
		}
	})
}
