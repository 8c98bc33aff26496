package proxy

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.opentelemetry.io/otel/trace"
)

const (
	clientTrace = "4bf92f3577b34da6a3ce929d0e0e4736"
	clientSpan  = "00f067aa0ba902b7"
	traceparent = "00-" + clientTrace + "-" + clientSpan + "-01"
)

// A tracing is a rig whose spans are kept in memory.
type tracing struct {
	*fixture
	exporter *tracetest.InMemoryExporter
}

func newTracing(t *testing.T, prepare ...func(*fixture)) tracing {
	exporter := tracetest.NewInMemoryExporter()
	tracer := sdktrace.NewTracerProvider(sdktrace.WithSyncer(exporter)).Tracer("test")
	return tracing{newFixture(t, append(prepare, func(f *fixture) { f.options.Tracer = tracer })...), exporter}
}

// spans takes the next n spans, by leg. The request's own is under "".
func (r tracing) spans(n int) map[string]tracetest.SpanStub {
	r.t.Helper()
	eventually(r.t, fmt.Sprint(n, " spans have ended"), func() bool { return len(r.exporter.GetSpans()) >= n })
	defer r.exporter.Reset()
	equal(r.t, "spans", len(r.exporter.GetSpans()), n)
	byLeg := map[string]tracetest.SpanStub{}
	for _, span := range r.exporter.GetSpans() {
		byLeg[attr(span, "darkfork.leg")] = span
	}
	return byLeg
}

func attr(span tracetest.SpanStub, key attribute.Key) string {
	for _, kv := range span.Attributes {
		if kv.Key == key {
			return fmt.Sprint(kv.Value.AsInterface())
		}
	}
	return ""
}

// ending is a span's status code, its failure, and the type of its error if it is one.
func ending(span tracetest.SpanStub) string {
	words := attr(span, "http.response.status_code") + " " + attr(span, "darkfork.failure")
	if span.Status.Code == codes.Error || attr(span, "error.type") != "" {
		words += fmt.Sprint(" ", span.Status.Code, ":", attr(span, "error.type"), span.Status.Description)
	}
	return strings.Join(strings.Fields(words), " ")
}

func TestEachServiceSeesItsOwnLegAsTheParent(t *testing.T) {
	t.Parallel()
	f := newTracing(t, withControl, func(f *fixture) { f.options.Routes = []Route{{Match: "/clients/{client}"}} })
	f.ask("GET /clients/C1007?q=1", "", "Traceparent: "+traceparent, "Tracestate: a=1 , b=2", "Baggage: k=v;p, odd")
	spans, id := f.spans(4), f.pair().Get("id").Str

	server := spans[""]
	equal(t, "the server span", fmt.Sprint(server.SpanKind, " ", server.Parent.TraceID(), " ", server.Parent.SpanID()), "server "+clientTrace+" "+clientSpan)
	for _, o := range []*origin{f.prod, f.test, f.control} {
		span, got := spans[o.name], o.got(t).Header
		equal(t, o.name+"'s span", fmt.Sprint(span.SpanKind, " ", span.Parent.SpanID()), "client "+server.SpanContext.SpanID().String())
		equal(t, o.name+"'s address", attr(span, "server.address")+":"+attr(span, "server.port"), o.Listener.Addr().String())
		equal(t, o.name+"'s headers", fmt.Sprint(got["Traceparent"], got["Tracestate"], got["Baggage"]),
			fmt.Sprintf("[00-%s-%s-01] [a=1 , b=2] [k=v;p, odd]", clientTrace, span.SpanContext.SpanID()))
	}
	for leg, span := range spans {
		equal(t, "the span of leg "+leg, fmt.Sprintf("%s|%s|%s|%s|%s", span.Name, attr(span, "http.route"), attr(span, "darkfork.pair"), ending(span), span.SpanContext.TraceState()),
			"GET /clients/{client}|/clients/{client}|"+id+"|200|")
	}
}

func TestWithoutATracerTraceHeadersPassUntouched(t *testing.T) {
	t.Parallel()
	f := newFixture(t, withControl)
	for want, header := range map[string][]string{
		"[] [] []":                              nil,
		"[" + traceparent + "] [a=1 b=2] [k=v]": {"Traceparent: " + traceparent, "Tracestate: a=1", "Tracestate: b=2", "Baggage: k=v"},
		"[not-one] [,,] [;  ;]":                 {"Traceparent: not-one", "Tracestate: ,,", "Baggage: ;  ;"},
	} {
		f.ask("GET /a", "", header...)
		for _, o := range []*origin{f.prod, f.test, f.control} {
			got := o.got(t).Header
			equal(t, o.name, fmt.Sprint(got["Traceparent"], got["Tracestate"], got["Baggage"]), want)
		}
	}
}

func TestAGarbledTraceparentStartsANewTrace(t *testing.T) {
	t.Parallel()
	f := newTracing(t, func(f *fixture) { f.options.Test.Headers = map[string]string{"traceparent": ""} })
	f.ask("GET /a", "", "Traceparent: not-one", "Tracestate: a=1")
	spans, got := f.spans(3), f.prod.got(t).Header
	equal(t, "it has a parent", spans[""].Parent.IsValid(), false)
	equal(t, "production's parent", strings.Split(got.Get("Traceparent"), "-")[2], spans["prod"].SpanContext.SpanID().String())
	equal(t, "the state of another trace", got.Get("Tracestate"), "")
	equal(t, "a leg whose setting removes the header", f.test.got(t).Header.Get("Traceparent"), "")
}

func TestAClientThatIsNotSampledStaysSo(t *testing.T) {
	t.Parallel()
	f := newTracing(t)
	f.ask("GET /a", "", "Traceparent: 00-"+clientTrace+"-"+clientSpan+"-00")
	got := strings.Split(f.test.got(t).Header.Get("Traceparent"), "-")
	equal(t, "the trace and its flags", got[1]+" "+got[3], clientTrace+" 00")
	f.stop()
	f.spans(0)
}

func TestTheTestLegOutlivesTheRequestAndFailsAlone(t *testing.T) {
	t.Parallel()
	f := newTracing(t)
	f.test.does(func(http.ResponseWriter, *http.Request) {
		<-f.test.release
		panic(http.ErrAbortHandler)
	})
	f.ask("POST /a", "body")
	server := f.spans(2)[""]
	close(f.test.release)
	test := f.spans(1)["test"]
	equal(t, "the request", ending(server), "200")
	equal(t, "the test leg", ending(test), "broken Error:broken")
	equal(t, "its parent", test.Parent.SpanID(), server.SpanContext.SpanID())
	equal(t, "it ended later", test.EndTime.After(server.EndTime), true)
}

func TestSpansSayHowProductionEnded(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ name, wire, server, prod string }{
		{"a 404 is no error to a server", "HTTP/1.1 404 No\r\nContent-Length: 0\r\n\r\n", "404", "404 Error:404"},
		{"a 503", "HTTP/1.1 503 No\r\nContent-Length: 0\r\n\r\n", "503 Error:503", "503 Error:503"},
		{"a 1xx is not the status", "HTTP/1.1 103 Hints\r\n\r\nHTTP/1.1 200 OK\r\n\r\nup to the close", "200", "200"},
		{"a cut answer", "HTTP/1.1 200 OK\r\nContent-Length: 8\r\n\r\nhalf", "200 broken Error:broken", "200 broken Error:broken"},
		{"no answer", "not HTTP\r\n\r\n", "502 broken Error:broken", "broken Error:broken"},
	} {
		for _, forked := range []bool{true, false} {
			t.Run(fmt.Sprint(c.name, ", forked: ", forked), func(t *testing.T) {
				f := newTracing(t, func(f *fixture) { f.options.Routes = []Route{{Match: "/a", Fork: &forked}} })
				f.prod.writes(c.wire)
				f.dial().start("GET /a")
				spans := f.spans(map[bool]int{true: 3, false: 2}[forked])
				equal(t, "the request", ending(spans[""]), c.server)
				equal(t, "production's leg", ending(spans["prod"]), c.prod)
				equal(t, "it names a pair", attr(spans[""], "darkfork.pair") != "", forked)
			})
		}
	}
}

func TestAClientThatHangsUpIsNoError(t *testing.T) {
	t.Parallel()
	f := newTracing(t)
	f.prod.hangs()
	f.test.hangs()
	w := f.dial()
	w.start("GET /a")
	f.prod.got(t)
	f.test.got(t)
	_ = w.Close()
	for leg, span := range f.spans(3) {
		equal(t, "leg "+leg, ending(span), "canceled")
	}
}

func TestALegThatIsHeldBackHasASpan(t *testing.T) {
	t.Parallel()
	f := newTracing(t, deadTest, func(f *fixture) { f.options.BreakerFailures, f.options.BreakerCooldown = 1, time.Hour })
	for _, want := range []string{"unreachable Error:unreachable", "breaker_open Error:breaker_open"} {
		f.ask("GET /a", "")
		spans := f.spans(3)
		equal(t, "the test leg", ending(spans["test"]), want)
		equal(t, "the request", ending(spans[""]), "200")
	}
}

func TestAnUpgradeEndsItsSpansAtTheSwitch(t *testing.T) {
	t.Parallel()
	f := newTracing(t)
	f.prod.does(func(w http.ResponseWriter, _ *http.Request) {
		conn, _, _ := http.NewResponseController(w).Hijack()
		defer conn.Close()
		fmt.Fprint(conn, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: chat\r\n\r\n")
		<-f.prod.release
	})
	w := f.dial()
	w.start("GET /a", "Connection: Upgrade", "Upgrade: chat")
	for leg, span := range f.spans(2) {
		equal(t, "leg "+leg, ending(span), "101")
	}
	close(f.prod.release)
}

func TestSpansHoldNothingOfTheRequest(t *testing.T) {
	t.Parallel()
	f := newTracing(t)
	f.test.writes("Quillfeather is not HTTP\r\n\r\n")
	f.ask("Quillfeather /Quillfeather?q=Quillfeather", "Quillfeather", "X-Client-Id: Quillfeather", "User-Agent: Quillfeather",
		"Traceparent: "+traceparent, "Tracestate: who=Quillfeather", "Baggage: who=Quillfeather")
	var keys []string
	for leg, span := range f.spans(3) {
		equal(t, "leg "+leg, span.Name+" "+attr(span, "http.request.method"), "HTTP _OTHER")
		text := fmt.Sprint(span.Status, span.Events, span.Links, span.SpanContext.TraceState(), span.Parent.TraceState())
		for _, kv := range span.Attributes {
			keys, text = append(keys, string(kv.Key)), text+attr(span, kv.Key)
		}
		equal(t, text+" quotes it", strings.Contains(text, "Quillfeather"), false)
	}
	slices.Sort(keys)
	equal(t, "the attributes", strings.Join(slices.Compact(keys), " "), "darkfork.failure darkfork.leg darkfork.pair error.type "+
		"http.request.method http.response.status_code network.protocol.version server.address server.port url.scheme")
}

func TestForkContinuesItsCallersTrace(t *testing.T) {
	t.Parallel()
	f := newTracing(t)
	ctx, caller := f.options.Tracer.Start(t.Context(), "caller")
	req := httptest.NewRequestWithContext(ctx, "GET", "/a", nil)
	req.Header.Set("X-Darkfork-Pair", "\xff"+strings.Repeat("p", 1000))
	must(f.proxy.Fork(req))
	spans := f.spans(3)
	equal(t, "the kind", spans[""].SpanKind, trace.SpanKindInternal)
	equal(t, "the parent", spans[""].Parent.SpanID(), caller.SpanContext().SpanID())
	equal(t, "a pair's id that is long, and not text", attr(spans["test"], "darkfork.pair"), "?"+strings.Repeat("p", 127)+"…")
}
