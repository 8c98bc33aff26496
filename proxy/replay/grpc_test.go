package replay

import (
	"context"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	grpcstatus "google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/internal/grpctest"
	"github.com/darkfork/darkfork/proxy"
)

const getStep = "GRPC " + grpctest.Path + "Get "

func newGRPCFixture(t *testing.T, prod *grpctest.Server) (f *fixture, test *grpctest.Server) {
	f, test = newFixture(t, 1), (&grpctest.Server{Account: `{"balance":106}`}).Start(t)
	f.Proxy.Prod.URL, f.Proxy.Test.URL = prod.Start(t).URL, test.URL
	return f, test
}

func TestAGRPCStepIsWrittenAsJSON(t *testing.T) {
	for _, how := range []string{"by reflection", "by proto", "through a sidecar"} {
		t.Run(how, func(t *testing.T) {
			prod := &grpctest.Server{Account: `{"balance":100,"cursor":"bmV4dA=="}`, Reflection: "v1"}
			if how == "by proto" {
				prod.Reflection = ""
			}
			f, test := newGRPCFixture(t, prod)
			lake := t.TempDir()
			f.Recording.Sink = capture.Folder(lake)
			f.Steps = []Step{
				{Request: getStep + `{"clientId": "{{client}}"}`, Extract: map[string]string{"next": "$.cursor", "balance": "$.balance"}},
				{Request: getStep, Body: `{"client_id": "{{client}}", "cursor": {{next}}, "page": {{balance}}}`},
			}
			stop := func() {}
			switch how {
			case "by proto":
				f.Proxy.Proto = []string{grpctest.ProtoFile(t)}
			case "through a sidecar":
				stop = f.startGRPCSidecar()
			}
			s, err := Run(t.Context(), f.Options)
			stop()
			if err != nil || s.Pairs != 2 {
				t.Fatalf("got %+v, %v", s, err)
			}
			if want := grpctest.Message("Query", `{"clientId":"c0","cursor":"bmV4dA==","page":100}`); !proto.Equal(prod.Last.Load(), want) || test.Calls.Load() != 2 {
				t.Errorf("production got %v last, and the test path %d calls", prod.Last.Load(), test.Calls.Load())
			}
			if records := must(os.ReadFile(must(filepath.Glob(lake + "/*/*/*/*/*"))[0])); strings.Count(string(records), `"balance":106`) != 2 {
				t.Errorf("the lake has %s", records)
			}
		})
	}
}

// startGRPCSidecar hands the legs and the sink to a sidecar, and makes the replay go through it.
func (f *fixture) startGRPCSidecar() (stop func()) {
	o, listener := f.Proxy, must(net.Listen("tcp", "127.0.0.1:0"))
	o.Recorder, o.AdminToken, o.Logger = must(capture.NewRecorder(f.Recording)), "a token", slog.New(slog.DiscardHandler)
	f.Via, f.Proxy, f.Recording = "http://"+listener.Addr().String(), proxy.Options{AdminToken: o.AdminToken}, capture.Options{}
	ctx, cancel := context.WithCancel(f.t.Context())
	served := make(chan error)
	go func() {
		served <- must(proxy.New(o)).Serve(ctx, proxy.ServeOptions{Traffic: listener, Drain: time.Millisecond, StopTimeout: time.Minute})
	}()
	return func() {
		cancel()
		must(0, <-served)
		must(0, o.Recorder.Close(f.t.Context()))
	}
}

func TestAGRPCStepThatCannotBeSentSaysWhy(t *testing.T) {
	prod := &grpctest.Server{Account: "{}", Reflection: "v1"}
	f, _ := newGRPCFixture(t, prod)
	for request, want := range map[string]string{
		getStep + `{"client": "{{client}}"}`:  `does not fit ` + grpctest.Package + `.Query: it has no such field as "client"`,
		getStep + `{"page": "{{client}}"}`:    "the field page takes a valid int32",
		getStep + `{"cursor": "{{client}}!"}`: "the field cursor takes base64",
		getStep + `[]`:                        "write it in protobuf's JSON mapping",
		"GRPC " + grpctest.Path + "Find":      "has no method Find",
		"GRPC " + grpctest.Path + "Chat":      "takes a stream from its client",
		"GRPC " + grpctest.Path + "Close":     "is a write",
		"GRPC /Accounts/Get":                  "there is no service Accounts",
		"GRPC /a.B/{{client}}":                "names its method in full",
	} {
		f.Steps = []Step{{Request: request}}
		f.mustFail(want)
	}
	f.Steps, f.Proxy.Prod.URL = []Step{{Request: getStep}}, f.Proxy.Test.URL
	f.mustFail("production gave none (it does not offer reflection (grpc-status 12)): give --proto")
	if prod.Calls.Load() != 0 {
		t.Error("production was called")
	}
}

func TestAGRPCErrorIsARefusal(t *testing.T) {
	f, _ := newGRPCFixture(t, &grpctest.Server{Account: "{}", Reflection: "v1", Err: grpcstatus.Error(codes.Unauthenticated, "who?")})
	f.Steps = []Step{{Request: getStep}}
	if s, err := Run(t.Context(), f.Options); err != nil || s.Refused != 1 {
		t.Errorf("got %+v, %v", s, err)
	}
}
