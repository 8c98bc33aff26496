package parity

import (
	"cmp"
	"net/url"
	"regexp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/internal/body/kind"
	"github.com/darkfork/darkfork/internal/payload"
)

// maxNullDepth is how deep GraphQL data is searched for a value. Anything deeper counts as one.
const maxNullDepth = 8

// jsonError returns the outcome of a GraphQL or JSON-RPC answer that has errors and no result.
// A batch is such an answer if each of its elements is.
func jsonError(l *capture.RecordLeg, r *capture.Record) (outcome, bool) {
	if !mayHoldError(l.JSON, r.Route) {
		return outcome{}, false
	}
	answers := gjson.Parse(l.JSON)
	if answers.IsObject() {
		answers = gjson.Parse("[" + l.JSON + "]")
	}
	if codes := batchCodes(answers, graphQLCodes, asksGraphQL(r, answers.Get("0"))); codes != nil {
		return errorOutcome("graphql", codes...), true
	}
	if codes := batchCodes(answers, jsonRPCCodes, requestField(r, "method").Exists()); codes != nil {
		return errorOutcome("jsonrpc", codes...), true
	}
	return outcome{}, false
}

// mayHoldError rules out most bodies by their first key, without reading the rest.
func mayHoldError(json, route string) bool {
	switch key, _, _ := strings.Cut(strings.TrimLeft(json, "[{\" \t\r\n"), `"`); key {
	case "data", "errors", "extensions", "jsonrpc", "id", "error", "result":
	default:
		if !strings.Contains(route, "/graphql") {
			return false
		}
	}
	return strings.Contains(json, `"error`)
}

// batchCodes returns the error codes of all answers, or nil if one of them is no error. asked
// says that the request looks like one of the protocol that codesOf reads.
func batchCodes(answers gjson.Result, codesOf func(answer gjson.Result, asked bool) []string, asked bool) (all []string) {
	for _, answer := range answers.ForEach {
		codes := codesOf(answer, asked)
		if codes == nil {
			return nil
		}
		all = append(all, codes...)
	}
	return all
}

// graphQLCodes returns nil unless the answer has errors and no data. REST answers have such
// members too, so unless GraphQL was asked for, the errors must have members of GraphQL's own.
func graphQLCodes(answer gjson.Result, asked bool) (codes []string) {
	errors := answer.Get("errors")
	if !errors.IsArray() || !asked && hasOtherMembers(answer) || holdsValue(answer.Get("data"), maxNullDepth) {
		return nil
	}
	for _, e := range errors.ForEach {
		if !asked && (!e.Get("message").Exists() || !e.Get("locations").IsArray() && !e.Get("extensions").IsObject()) {
			return nil
		}
		code := ""
		// Apollo and most others; DGS; graphql-java and Spring; AppSync; GitHub.
		for _, path := range [...]string{"extensions.code", "extensions.errorType", "extensions.classification", "errorType", "type"} {
			code = cmp.Or(code, payload.Scalar(e.Get(path)))
		}
		codes = append(codes, cmp.Or(code, unknownCode))
	}
	return codes
}

// hasOtherMembers reports whether an answer has a member that GraphQL does not allow.
func hasOtherMembers(answer gjson.Result) bool {
	for name := range answer.ForEach {
		if name.Str != "data" && name.Str != "errors" && name.Str != "extensions" {
			return true
		}
	}
	return false
}

// holdsValue reports whether GraphQL data is more than nulls. A field that fails becomes null,
// so an expired login is often answered with {"me":null}.
func holdsValue(data gjson.Result, depth int) bool {
	if !data.IsObject() || depth == 0 {
		return data.Type != gjson.Null
	}
	for name, value := range data.ForEach {
		if name.Str != "__typename" && holdsValue(value, depth-1) {
			return true
		}
	}
	return false
}

var graphQLDocument = regexp.MustCompile(`^\s*(?:[{#]|(?:query|mutation|subscription|fragment)\b)`)

// mayHideDocument reports whether text is a token that may stand for GraphQL or JSON. One of a
// single word or number does not.
func mayHideDocument(text string) bool {
	t, ok := payload.ParseToken(text)
	k := kind.Named(t.Kind)
	return ok && (k == kind.Text || !k.IsShape())
}

// asksGraphQL reports whether r's request is GraphQL. A search has a query too, so that alone
// counts only if the answer has GraphQL's shape.
func asksGraphQL(r *capture.Record, answer gjson.Result) bool {
	path, rawQuery, _ := strings.Cut(gjson.Get(r.Request, "url").Str, "?")
	query, _ := url.ParseQuery(rawQuery) // the parameters that can be read are enough
	document := cmp.Or(requestField(r, "query").Str, query.Get("query"))
	mayAsk := graphQLDocument.MatchString(document) || mayHideDocument(document) || mayHideDocument(query.Get("extensions"))
	return strings.Contains(strings.ToLower(r.Route+" "+path+" "+gjson.Get(r.Request, "headers.content-type").Raw), "/graphql") ||
		mayAsk && !hasOtherMembers(answer) ||
		requestField(r, "operationName").Exists() || query.Has("operationName") ||
		requestField(r, "extensions.persistedQuery").Exists() || strings.Contains(query.Get("extensions"), "persistedQuery")
}

// requestField returns a member of a request's JSON body, or of the first element of a batch.
func requestField(r *capture.Record, path string) gjson.Result {
	body := gjson.Get(r.Request, "json")
	if body.IsArray() {
		body = body.Get("0")
	}
	return body.Get(path)
}

// jsonRPCCodes returns nil unless the answer is a JSON-RPC error. One of version 1.0 does not name
// its protocol, so it is known only by its request.
func jsonRPCCodes(answer gjson.Result, asked bool) []string {
	e, result := answer.Get("error"), answer.Get("result")
	isRPC := answer.Get("jsonrpc").Exists() || asked && answer.Get("id").Exists() && result.Exists()
	if !isRPC || e.Type == gjson.Null || result.Type != gjson.Null {
		return nil
	}
	return []string{cmp.Or(payload.Scalar(e.Get("code")), unknownCode)}
}
