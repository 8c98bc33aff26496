package proxy

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	connectrpc "connectrpc.com/connect"
	"github.com/tidwall/gjson"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/dynamicpb"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/darkfork/darkfork/internal/grpctest"
)

const (
	account100 = `{"ownerName":"Mara Quill","balance":"100","cursor":"TWFyYSBRdWlsbA=="}`
	account106 = `{"ownerName":"Mara Quill","balance":"106","cursor":"TWFyYSBRdWlsbA=="}`
)

// A grpcFixture has grpc-go on every side, and only http:// URLs.
type grpcFixture struct {
	*fixture
	prod, test *grpctest.Server
	client     *grpc.ClientConn
}

func newGRPCFixture(t *testing.T, prod, test *grpctest.Server, prepare ...func(*fixture)) *grpcFixture {
	t.Parallel()
	prod.Start(t)
	test.Start(t)
	f := newFixture(t, append(prepare, func(f *fixture) { f.options.Prod.URL, f.options.Test.URL = prod.URL, test.URL })...)
	return &grpcFixture{f, prod, test, grpctest.Dial(t, f.serve.Traffic.Addr().String())}
}

func withProto(f *fixture)     { f.options.Proto = []string{grpctest.ProtoFile(f.t)} }
func withoutWrites(f *fixture) { f.options.ForkWrites = false }

func query(text string) *dynamicpb.Message { return grpctest.Message("Query", text) }
func anAccount() *dynamicpb.Message        { return grpctest.Message("Account", "{}") }

func (f *grpcFixture) call(method string, options ...grpc.CallOption) error {
	ctx := metadata.AppendToOutgoingContext(f.t.Context(), "who-bin", "Mara Quill")
	return f.client.Invoke(ctx, grpctest.Path+method, query(`{"clientId":"C10042"}`), anAccount(), options...)
}

// open starts a stream, and sends one message on it.
func (f *grpcFixture) open(ctx context.Context, method string) grpc.ClientStream {
	ctx, cancel := context.WithTimeout(ctx, watchdog)
	f.t.Cleanup(cancel)
	stream := must(f.client.NewStream(ctx, &grpc.StreamDesc{ClientStreams: true, ServerStreams: true}, grpctest.Path+method))
	must(0, stream.SendMsg(query("{}")))
	return stream
}

func (f *grpcFixture) expectNotForked(n int64) {
	f.t.Helper()
	f.awaitCounted(n)
	equal(f.t, "not forked", f.options.Recorder.Tally().NotForked, n)
}

func expectNoName(t *testing.T, record gjson.Result) {
	t.Helper()
	if strings.Contains(record.Raw, "Mara") || strings.Contains(record.Raw, "TWFyYS") {
		t.Errorf("a name is stored: %s", record.Raw)
	}
}

func TestTheFirstGRPCPairHasFieldNamesByReflection(t *testing.T) {
	for _, version := range []string{"v1", "v1alpha"} {
		t.Run(version, func(t *testing.T) {
			f := newGRPCFixture(t, &grpctest.Server{Account: account100, Reflection: version}, &grpctest.Server{Account: account106})
			equal(t, "the call's error", f.call("Get", grpc.UseCompressor("gzip")), nil)
			pair := f.pair()
			equal(t, "the pair", pair.Get(`[route,request.url,prod.json.balance,test.json.balance,prod.trailers.grpc-status,test.trailers.grpc-status]`).Raw,
				`["POST `+grpctest.Path+`Get","`+grpctest.Path+`Get",100,106,["0"],["0"]]`)
			equal(t, "the bytes", pair.Get("prod.json.cursor").Str, string(f.redactor.AppendToken(nil, []byte("Mara Quill"))))
			expectNoName(t, pair)
		})
	}
}

func TestWithNoSchemaGRPCFieldsGoByNumber(t *testing.T) {
	f := newGRPCFixture(t, &grpctest.Server{Account: account100}, &grpctest.Server{Account: account106})
	equal(t, "the call's error", f.call("Get"), nil)
	pair := f.pair()
	equal(t, "the names are equal", pair.Get("prod.json.1").Str == pair.Get("test.json.1").Str, true)
	equal(t, "the balances are equal", pair.Get("prod.json.2").Str == pair.Get("test.json.2").Str, false)
	expectNoName(t, pair)
	eventually(t, "the log says what to do", func() bool { return f.log.has("give --proto") })
}

func TestASchemaSaysWhichGRPCMethodsAreReads(t *testing.T) {
	f := newGRPCFixture(t, &grpctest.Server{Account: account100}, &grpctest.Server{Account: account106}, withProto, withoutWrites, func(f *fixture) {
		f.options.Routes = []Route{{Match: "POST " + grpctest.Path + "Watch", Read: new(false)}}
		f.options.ClientFrom = "body:clientId"
	})
	equal(t, "the write's error", f.call("Close"), nil)
	f.expectNotForked(1)
	ctx, cancel := context.WithCancel(t.Context())
	watch := f.open(ctx, "Watch")
	must(0, errors.Join(watch.CloseSend(), watch.RecvMsg(anAccount())))
	cancel()
	f.expectNotForked(2)
	equal(t, "calls of the test path", f.test.Calls.Load(), 0)

	equal(t, "the read's error", f.call("Get"), nil)
	equal(t, "the client", f.pair().Get("client").Str, f.redactor.Client("C10042"))
	list := f.open(t.Context(), "List")
	must(0, errors.Join(list.CloseSend(), list.RecvMsg(anAccount()), list.RecvMsg(anAccount())))
	equal(t, "the stream's end", list.RecvMsg(anAccount()), io.EOF)
	equal(t, "the stream", f.pair().Get("test.json.#.balance").Raw, "[106,106]")
}

func TestAGRPCErrorPassesAndUnavailableOpensTheBreaker(t *testing.T) {
	f := newGRPCFixture(t, &grpctest.Server{Account: "{}", Err: status.Error(codes.NotFound, "no é for mara@example.com")},
		&grpctest.Server{Account: "{}", Err: status.Error(codes.Unavailable, "later")},
		withProto, func(f *fixture) { f.options.BreakerFailures, f.options.BreakerCooldown = 1, time.Hour })
	equal(t, "the client's error", f.call("Get").Error(), f.prod.Err.Error())
	pair := f.pair()
	equal(t, "the outcomes", pair.Get(`[prod.headers.grpc-status,test.headers.grpc-status]`).Raw, `[["5"],["14"]]`)
	equal(t, "the message", pair.Get("prod.headers.grpc-message.0").Str[:17], "no é for [email:")
	_ = f.call("Get")
	equal(t, "the next pair", f.outcome(), "200 breaker_open")
}

func TestStreamsThatAClientKeepsOpenGoToProductionOnly(t *testing.T) {
	for name, schema := range map[string]func(*fixture){"with a schema": withProto, "with none": func(*fixture) {}} {
		t.Run(name, func(t *testing.T) {
			f := newGRPCFixture(t, &grpctest.Server{Account: account100}, &grpctest.Server{Account: account100}, schema)
			upload := f.open(t.Context(), "Import")
			must(0, errors.Join(upload.SendMsg(query("{}")), upload.CloseSend(), upload.RecvMsg(anAccount())))
			equal(t, "the upload's end", upload.RecvMsg(anAccount()), io.EOF)
			f.expectNotForked(1)

			chat := f.open(t.Context(), "Chat")
			must(0, errors.Join(chat.RecvMsg(anAccount()), chat.CloseSend()))
			equal(t, "the end of a chat that its client ends", chat.RecvMsg(anAccount()), io.EOF)
			f.expectNotForked(2)

			chat = f.open(t.Context(), "Chat")
			must(0, errors.Join(chat.RecvMsg(anAccount()), chat.SendMsg(query(`{"page":9}`))))
			equal(t, "the end of one that production ends", status.Code(chat.RecvMsg(anAccount())), codes.OutOfRange)
			f.expectNotForked(3)

			ctx, cancel := context.WithCancel(t.Context())
			f.open(ctx, "Import")
			eventually(t, "production has the call", func() bool { return f.prod.Calls.Load() == 4 })
			cancel()
			f.expectNotForked(4)
			equal(t, "calls of the test path", f.test.Calls.Load(), 0)
		})
	}
}

func TestAWatchIsNoPairAndHoldsNothing(t *testing.T) {
	for name, timeout := range map[string]time.Duration{"that outlasts the test timeout": 200 * time.Millisecond, "that its client ends": time.Hour} {
		t.Run(name, func(t *testing.T) {
			f := newGRPCFixture(t, &grpctest.Server{Account: account100}, &grpctest.Server{Account: account100}, withProto,
				func(f *fixture) { f.options.TestTimeout, f.options.BreakerFailures = timeout, 1 })
			ctx, cancel := context.WithCancel(t.Context())
			watch := f.open(ctx, "Watch")
			must(0, errors.Join(watch.CloseSend(), watch.RecvMsg(anAccount())))
			if timeout < time.Hour {
				eventually(t, "nothing is held", func() bool {
					return f.options.Recorder.Budget().Held() == 0 && f.proxy.group.Legs() == 0 && f.test.Running.Load() == 0
				})
				equal(t, "watches of production", f.prod.Running.Load(), 1)
			}
			cancel()
			f.expectNotForked(1)
			equal(t, "the breaker has opened", f.log.has("breaker is open"), false)
		})
	}
}

func TestACallOfOneMessageIsForkedBeforeItsClientEndsIt(t *testing.T) {
	f := newGRPCFixture(t, &grpctest.Server{Account: account100}, &grpctest.Server{Account: account106}, withProto)
	must(0, f.open(t.Context(), "Get").RecvMsg(anAccount()))
	equal(t, "the test leg", f.pair().Get("test.json.balance").Raw, "106")
}

func TestManyWatchesDoNotBlockTheirConnection(t *testing.T) {
	f := newGRPCFixture(t, &grpctest.Server{Account: "{}"}, &grpctest.Server{}, withProto, func(f *fixture) { f.options.Share = "0%" })
	for range 260 {
		f.open(t.Context(), "Watch")
	}
	equal(t, "the next call's error", f.call("Get"), nil)
}

func TestATapStoresAGRPCCallByItsFields(t *testing.T) {
	f := newGRPCFixture(t, &grpctest.Server{Account: account100, Reflection: "v1"}, &grpctest.Server{}, func(f *fixture) { f.tap = true })
	ctx := metadata.AppendToOutgoingContext(t.Context(), "x-darkfork-pair", "p1", "x-darkfork-leg", "test")
	must(0, f.client.Invoke(ctx, grpctest.Path+"Get", query(`{"page":2}`), anAccount()))
	call := f.pair()
	equal(t, "the call", call.Get(`[route,request.json.page,response.json.balance,response.trailers.grpc-status]`).Raw, `["POST `+grpctest.Path+`Get",2,100,["0"]]`)
	expectNoName(t, call)
}

// connectService answers Get and List as grpctest does, with connect-go. Page 9 is an error.
func connectService(account string) http.Handler {
	initializer := connectrpc.WithRequestInitializer(func(_ connectrpc.Spec, m any) error { *m.(*dynamicpb.Message) = *query("{}"); return nil })
	fail := func(q *dynamicpb.Message) error {
		if q.Get(q.Descriptor().Fields().ByName("page")).Int() != 9 {
			return nil
		}
		err := connectrpc.NewError(connectrpc.CodeNotFound, errors.New("100% gone"))
		err.AddDetail(must(connectrpc.NewErrorDetail(grpctest.Message("Account", `{"ownerName":"xMara Quill"}`))))
		return err
	}
	mux := http.NewServeMux()
	mux.Handle(grpctest.Path+"Get", connectrpc.NewUnaryHandlerSimple(grpctest.Path+"Get", func(_ context.Context, q *dynamicpb.Message) (*dynamicpb.Message, error) {
		return grpctest.Message("Account", account), fail(q)
	}, initializer, connectrpc.WithIdempotency(connectrpc.IdempotencyNoSideEffects)))
	mux.Handle(grpctest.Path+"List", connectrpc.NewServerStreamHandlerSimple(grpctest.Path+"List", func(_ context.Context, q *dynamicpb.Message, s *connectrpc.ServerStream[dynamicpb.Message]) error {
		must(0, s.Send(grpctest.Message("Account", account)))
		return fail(q)
	}, initializer))
	return mux
}

func TestAConnectStreamOneWayReachesAServiceWithoutHTTP2(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	r := must(http.NewRequest(http.MethodPost, "http://"+f.serve.Traffic.Addr().String()+"/a.B/List", strings.NewReader(emptyFrame)))
	r.Header.Set("Content-Type", "application/connect+proto")
	client := &http.Transport{Protocols: onlyH2C()}
	defer client.CloseIdleConnections()
	res := must(client.RoundTrip(r)) //nolint:bodyclose // it is, on the next line
	defer res.Body.Close()
	equal(t, "the answer", string(must(io.ReadAll(res.Body))), "prod")
	equal(t, "the pair", f.outcome(), "200 200")
}

func TestAConnectStreamBothWaysGetsHTTP2OnAPlainURL(t *testing.T) {
	t.Parallel()
	var h2c http.Protocols
	h2c.SetUnencryptedHTTP2(true)
	f := newFixture(t, withProto, func(f *fixture) {
		f.prod.Config.Protocols = &h2c
		f.prod.doesAtOnce(connectrpc.NewBidiStreamHandler(grpctest.Path+"Chat", func(_ context.Context, s *connectrpc.BidiStream[emptypb.Empty, emptypb.Empty]) error {
			return s.Send(must(s.Receive()))
		}).ServeHTTP)
	})
	transport := &http.Transport{Protocols: &h2c}
	defer transport.CloseIdleConnections()
	stream := connectrpc.NewClient[emptypb.Empty, emptypb.Empty](&http.Client{Transport: transport}, "http://"+f.serve.Traffic.Addr().String()+grpctest.Path+"Chat").CallBidiStream(t.Context())
	must(0, stream.Send(new(emptypb.Empty)))
	must(stream.Receive())
	must(0, errors.Join(stream.CloseRequest(), stream.CloseResponse()))
	f.awaitCounted(1)
	equal(t, "not forked", f.options.Recorder.Tally().NotForked, 1)
}

func TestEveryProtocolOfConnectGoGivesTheSameRecord(t *testing.T) {
	var both, h2c http.Protocols
	both.SetHTTP1(true)
	both.SetUnencryptedHTTP2(true)
	h2c.SetUnencryptedHTTP2(true)
	for name, options := range map[string][]connectrpc.ClientOption{
		"Connect":            nil,
		"Connect in JSON":    {connectrpc.WithProtoJSON()},
		"Connect by GET":     {connectrpc.WithHTTPGet(), connectrpc.WithIdempotency(connectrpc.IdempotencyNoSideEffects), connectrpc.WithSendGzip()},
		"gRPC over h2c":      {connectrpc.WithGRPC(), connectrpc.WithSendGzip()},
		"gRPC in JSON, h2c":  {connectrpc.WithGRPC(), connectrpc.WithProtoJSON()},
		"gRPC-Web":           {connectrpc.WithGRPCWeb()},
		"Connect over h2c":   {connectrpc.WithSendGzip()},
		"gRPC over HTTP/1.1": {connectrpc.WithGRPC()},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, withProto, withoutWrites, withControl, func(f *fixture) {
				for o, account := range map[*origin]string{f.prod: account100, f.test: account106, f.control: account100} {
					o.Config.Protocols = &both
					o.doesAtOnce(connectService(account).ServeHTTP)
				}
			})
			transport := new(http.Transport)
			if strings.HasSuffix(name, "h2c") {
				transport.Protocols = &h2c
			}
			defer transport.CloseIdleConnections()
			client := func(method string) *connectrpc.Client[dynamicpb.Message, dynamicpb.Message] {
				return connectrpc.NewClient[dynamicpb.Message, dynamicpb.Message](&http.Client{Transport: transport}, "http://"+f.serve.Traffic.Addr().String()+grpctest.Path+method,
					append(options, connectrpc.WithResponseInitializer(func(_ connectrpc.Spec, m any) error { *m.(*dynamicpb.Message) = *anAccount(); return nil }))...)
			}
			ask := func(page string) *connectrpc.Request[dynamicpb.Message] {
				return connectrpc.NewRequest(query(`{"cursor":"TWFyYSBRdWlsbA==","page":` + page + `}`))
			}
			must(client("Get").CallUnary(t.Context(), ask("1")))
			_, err := client("Get").CallUnary(t.Context(), ask("9"))
			equal(t, "the unary error", connectrpc.CodeOf(err), connectrpc.CodeNotFound)
			stream := must(client("List").CallServerStream(t.Context(), ask("9")))
			equal(t, "the stream has one message", stream.Receive() && !stream.Receive(), true)
			equal(t, "the stream's error", connectrpc.CodeOf(stream.Err()), connectrpc.CodeNotFound)
			must(0, stream.Close())

			for range 3 {
				pair := f.pair()
				outcome := pair.Get("test.trailers.grpc-status.0").Str + pair.Get("test.headers.grpc-status.0").Str + " " +
					pair.Get("test.trailers.grpc-message.0").Str + pair.Get("test.headers.grpc-message.0").Str
				switch {
				case strings.HasSuffix(pair.Get("route").Str, grpctest.Path+"List"):
					equal(t, "the stream", pair.Get("test.json.#.balance").Raw+" "+outcome, "[106] 5 100% gone")
				case pair.Get("request.json.page").Int() == 9:
					equal(t, "the error", outcome, "5 100% gone")
				default:
					equal(t, "the answers", pair.Get("[prod.json.balance,test.json.balance,control.same]").Raw+" "+outcome, "[100,106,true] 0 ")
				}
				expectNoName(t, pair)
			}
		})
	}
}
