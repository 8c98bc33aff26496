package capture

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"google.golang.org/protobuf/reflect/protoregistry"

	"github.com/darkfork/darkfork/internal/body/rpc"
	"github.com/darkfork/darkfork/internal/grpctest"
	"github.com/darkfork/darkfork/redact"
)

// grpcPair has a test path that knows a field more than production.
func grpcPair() Pair {
	header := http.Header{"Content-Type": {"application/grpc"}}
	account := grpctest.Wire("Account", `{"ownerName":"Mara Quill","balance":100,"cursor":"TWFyYQ=="}`)
	return Pair{
		ID: "grpc", Client: "C10042", Schema: func(string) *protoregistry.Files { return grpctest.Files() },
		Request: Request{"POST", grpctest.Path + "Get", header, rpc.AppendFrame(nil, grpctest.Wire("Query", `{"clientId":"C10042"}`))},
		Prod:    Leg{Status: 200, Header: header, Body: rpc.AppendFrame(nil, account), Trailer: http.Header{"Grpc-Status": {"0"}, "Announced": nil}},
		Test: Leg{Status: 200, Header: header, Body: rpc.AppendFrame(nil, append(account, "\x48\x05"...)),
			Trailer: http.Header{"Grpc-Status": {"13"}, "Grpc-Message": {"no rate for Mara%20Quill"}, "Grpc-Status-Details-Bin": {"TWFyYQ"}}},
	}
}

func TestAGRPCMethodIsItsOwnRouteEvenInStrictMode(t *testing.T) {
	strict := must(redact.New(redact.Options{Key: []byte("0123456789abcdef"), Strict: true}))
	r := newRecorder(t, Options{Sink: &memorySink{}})
	defer closeRecorder(t, r)
	r.SetRedactor(strict)
	for _, c := range []struct{ prefix, route, want string }{
		{"", "", ""},
		{"", "POST /{service}/{method}", ""},
		{"/12345", "", "/{id}"},
	} {
		p := grpcPair()
		p.Request.URL, p.Route = c.prefix+p.Request.URL, c.route
		record := gjson.ParseBytes(r.encoder.Load().appendPair(nil, &p))
		checkEqual(t, "the route", record.Get("route").Str, "POST "+c.want+grpctest.Path+"Get")
		checkEqual(t, "the status", record.Get("test.trailers.grpc-status").Raw, `["13"]`)
		checkEqual(t, "the message is readable", strings.Contains(record.Raw, "no rate"), false)
	}
}

func TestAPathThatOnlyLooksLikeAMethodIsRedacted(t *testing.T) {
	r := newRecorder(t, Options{Sink: &memorySink{}})
	defer closeRecorder(t, r)
	p := grpcPair()
	p.Request.URL = "/accounts/u_4111111111111111.x/get"
	record := gjson.ParseBytes(r.encoder.Load().appendPair(nil, &p))
	checkEqual(t, "the route", record.Get("route").Str, "POST /accounts/{id}/get")
	checkEqual(t, "the card is stored", strings.Contains(record.Raw, "4111111111111111"), false)
}

func TestAMessageThatGrowsPastTheBudgetIsShed(t *testing.T) {
	var s memorySink
	r := newRecorder(t, Options{Sink: &s, MaxHeld: 4 << 20})
	p := grpcPair()
	// 300 KB of empty messages, whose defaults end at the limit on JSON. The digest would need no room.
	p.Prod.Header = http.Header{"Content-Type": {"application/protobuf; proto=" + grpctest.Package + ".Everything"}}
	p.Request.URL, p.Prod.Body = "/a.B/Get", []byte(strings.Repeat("\xaa\x01\x00", 100_000))
	r.Record(&p)
	closeRecorder(t, r)
	checkEqual(t, "the lake", strings.Join(outcomes(t, &s), " "), `["POST /a.B/Get","shed","shed"]`)
}

func TestACallKeepsItsTrailers(t *testing.T) {
	f := newTapFixture(t)
	handler := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Trailer", "Total")
		_, _ = io.WriteString(w, "[1]")
		w.Header().Set("Total", "7")
		w.Header().Set(http.TrailerPrefix+"More", "false")
	})
	fetch(f.Transport("client", nil), forkedRequest(t.Context(), "GET", f.serve(handler), ""))
	fetch(http.DefaultTransport, forkedRequest(t.Context(), "GET", f.serve(f.Handler("server", handler)), ""))
	const want = `{"more":["false"],"total":["7"]}`
	checkEqual(t, "the trailers", strings.Count(f.calls("response.trailers"), want), 2)
}
