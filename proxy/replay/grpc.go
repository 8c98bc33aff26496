package replay

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"regexp"
	"strings"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/internal/body/rpc"
	"github.com/darkfork/darkfork/internal/protofile"
	"github.com/darkfork/darkfork/proxy"
	"github.com/darkfork/darkfork/proxy/internal/observe"
	"github.com/darkfork/darkfork/proxy/internal/openfiles"
	"github.com/darkfork/darkfork/proxy/internal/schema"
	"github.com/darkfork/darkfork/proxy/internal/upstream"
	"github.com/darkfork/darkfork/proxy/replay/internal/template"
)

// maxFitTrials is how many clients are tried at the start, to see that a step's JSON can fit.
const maxFitTrials = 16

var grpcRequestLine = regexp.MustCompile(`^\s*(?i:GRPC)\s+/?`)

// A grpcStep is a step that is written as "GRPC /package.Service/Method {…}". Its template is that
// of a POST with a JSON body, which is then encoded by the method's schema.
type grpcStep struct {
	call   rpc.Call
	source string                        // the step's own text, which errors may quote
	method protoreflect.MethodDescriptor // nil only in a dry run
	files  *protoregistry.Files
}

// parseTemplate sets the step's template, and its grpc if it is a gRPC step.
func (c *compiledStep) parseTemplate(shared map[string]string) (err error) {
	if !grpcRequestLine.MatchString(c.Request) {
		c.template, err = template.Parse(c.Request, c.Body, shared, c.Headers)
		return err
	}
	line := grpcRequestLine.ReplaceAllString(c.Request, "POST /")
	c.template, err = template.Parse(line, c.Body, shared, c.Headers, map[string]string{"Content-Type": "application/json"})
	if err != nil {
		return err
	}
	path := c.template.Route(func(name string) string { return name })
	c.grpc = &grpcStep{call: rpc.ParseCall(http.MethodPost, path, http.Header{"Content-Type": {"application/grpc"}}), source: c.Request + c.Body}
	if c.grpc.call.Service == "" {
		return errors.New(`a gRPC step names its method in full, with no placeholder, as in GRPC /bank.v1.Accounts/Get {"id": "{{client}}"}`)
	}
	return nil
}

// openSchemas returns the schemas of the run. Only a gRPC step makes it ask production, and never
// in a dry run.
func (r *replay) openSchemas() (*schema.Source, error) {
	given, err := protofile.Load(r.Proxy.Proto)
	if err != nil {
		return nil, err
	}
	var reflection schema.Reflection
	for _, s := range r.Steps {
		if grpcRequestLine.MatchString(s.Request) && r.DryRun == nil && reflection == nil {
			reflection, err = r.reflection()
		}
	}
	return schema.NewSource(given, reflection, slog.New(slog.DiscardHandler)), err // findMethod reports a failure
}

func (r *replay) reflection() (schema.Reflection, error) {
	name, to := "prod", r.Proxy.Prod
	if r.Via != "" { // a sidecar passes reflection on to production
		name, to = "via", proxy.Upstream{URL: r.Via}
	}
	observer, _ := observe.New(nil, nil) // it fails only on a meter
	leg, err := upstream.New(name, "", to, upstream.Shared{Files: openfiles.NewGuard(openfiles.Limit()), Observer: observer})
	return schema.ReflectionOf(leg), err
}

// findMethod sets the schema of a gRPC step.
func (r *replay) findMethod(g *grpcStep) (err error) {
	g.files, err = r.schemas.Require(g.call.Service)
	g.method = g.call.Find(g.files)
	switch {
	case g.files == nil && r.DryRun != nil && len(r.Proxy.Proto) == 0:
	case err != nil:
		return fmt.Errorf("there is no schema for %s, and production gave none (%w): give --proto with a file that has it", g.call.Service, err)
	case g.files == nil:
		return fmt.Errorf("there is no service %s in the schema: name it with its package, or give --proto with a file that has it", g.call.Service)
	case g.method == nil:
		return fmt.Errorf("the schema of %s has no method %s", g.call.Service, g.call.Method)
	case g.method.IsStreamingClient():
		return fmt.Errorf("%s takes a stream from its client, and such a call is not forked", g.call.Method)
	}
	return nil
}

// checkFit returns an error if a gRPC step's JSON fits for none of the first clients. Where the
// step uses extracted values, only the names of its fields can be checked.
func (l *listSource) checkFit(s *compiledStep) (err error) {
	if len(s.needs) > 0 {
		filled, _ := s.template.Fill(l.secrets.lookupOrDummy) // compileSteps has checked that this works
		if _, err := s.grpc.encode(filled.Body); errors.Is(err, errUnknownField) {
			return err
		}
		return nil
	}
	trials := 0
	for c := range l.shardClients() {
		filled, fillErr := s.template.Fill(l.newChain(c).lookupInput)
		if fillErr != nil {
			return nil // it is reported for that client
		}
		trials++
		if _, err = s.grpc.encode(filled.Body); err == nil || trials == maxFitTrials {
			break
		}
	}
	return err
}

// frame turns a filled template into the call. A dry run keeps the JSON, to show it.
func (g *grpcStep) frame(filled *template.Filled, dryRun bool) (err error) {
	filled.Header.Set("Content-Type", "application/grpc")
	filled.Header.Set("Te", "trailers")
	if !dryRun {
		filled.Body, err = g.encode(filled.Body)
	}
	return err
}

var (
	errUnknownField = errors.New("it has no such field")

	unknownField = regexp.MustCompile(`unknown field ("\w+")`)
	invalidValue = regexp.MustCompile(`invalid value for (\w+) field (\w+)`)
)

// encode returns the frame of a message that is written as JSON. protojson's errors quote values, so
// only the names in them are passed on.
func (g *grpcStep) encode(text []byte) ([]byte, error) {
	if g.method == nil {
		return nil, nil
	}
	message := dynamicpb.NewMessage(g.method.Input())
	err := protojson.UnmarshalOptions{Resolver: dynamicpb.NewTypes(g.files)}.Unmarshal([]byte(cmp.Or(string(text), "{}")), message)
	if err == nil {
		data, err := proto.MarshalOptions{Deterministic: true}.Marshal(message)
		return rpc.AppendFrame(nil, data), err
	}
	why := errors.New("write it in protobuf's JSON mapping")
	if m := invalidValue.FindStringSubmatch(err.Error()); m != nil && m[1] == "bytes" {
		why = fmt.Errorf("the field %s takes base64", m[2])
	} else if m != nil {
		why = fmt.Errorf("the field %s takes a valid %s", m[2], m[1])
	} else if m := unknownField.FindStringSubmatch(err.Error()); m != nil && strings.Contains(g.source, m[1]) {
		why = fmt.Errorf("%w as %s", errUnknownField, m[1])
	}
	return nil, fmt.Errorf("the JSON does not fit %s: %w", g.method.Input().FullName(), why)
}

// answerAsJSON returns production's answer to extract values from. Bytes are base64 there, as a
// later step takes them. An answer that cannot be decoded is empty.
func (g *grpcStep) answerAsJSON(prod capture.Leg, maxBody int) capture.Leg {
	m := rpc.Message{Status: prod.Status, Header: prod.Header, Trailer: prod.Trailer, Body: prod.Body}
	d := rpc.NewDecoder(g.call, rpc.Options{
		Schema: func(string) *protoregistry.Files { return g.files }, MaxBody: maxBody,
	})
	if d.Answer(&m) != nil || m.Opaque {
		m.Body = nil
	}
	prod.Body = m.Body
	return prod
}
