package schema

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"time"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoregistry"

	"github.com/darkfork/darkfork/internal/body/rpc"
	"github.com/darkfork/darkfork/internal/protofile"
	"github.com/darkfork/darkfork/proxy/internal/upstream"
)

// The bounds of one reading of a service's schema.
const (
	reflectTimeout  = 10 * time.Second
	maxReflected    = 8 << 20 // bytes, in all answers together
	maxQuestions    = 256     // services, or imports in one round
	maxImportRounds = 8       // most servers send a file with all that it imports
)

// The fields of grpc.reflection's messages. They are few, and the generated code would link grpc-go.
const (
	askFileByName   protowire.Number = 3
	askFileBySymbol protowire.Number = 4
	askServices     protowire.Number = 7

	answerFiles    protowire.Number = 4 // a message whose field 1 repeats the files
	answerServices protowire.Number = 6 // a message whose field 1 repeats messages, whose field 1 is a name
)

var reflectionServices = []string{"grpc.reflection.v1.ServerReflection", "grpc.reflection.v1alpha.ServerReflection"}

// IsReflection reports whether service is that of reflection, whose one method is a stream both ways.
func IsReflection(service string) bool { return slices.Contains(reflectionServices, service) }

// errRefused says that the service is up, and has no reflection for us. Asking again soon is no use.
var errRefused = errors.New("it does not offer reflection")

// A Reflection asks a service for the schema of all that it serves. It asks the same whatever
// clients have sent. Its errors quote nothing of an answer.
type Reflection func(context.Context) (*protoregistry.Files, error)

// ReflectionOf returns the Reflection of the service at the end of a leg.
func ReflectionOf(to *upstream.Upstream) Reflection {
	return func(ctx context.Context) (*protoregistry.Files, error) { return readSchema(ctx, to) }
}

func readSchema(ctx context.Context, to *upstream.Upstream) (*protoregistry.Files, error) {
	ctx, cancel := context.WithTimeout(ctx, reflectTimeout)
	defer cancel()
	r := &reflector{to: to, left: maxReflected}
	var lists [][]byte
	var err error
	for _, service := range reflectionServices {
		r.path = "/" + service + "/ServerReflectionInfo"
		if lists, err = r.ask(ctx, askServices, answerServices, "*"); !errors.Is(err, errRefused) {
			break
		}
	}
	if err != nil {
		return nil, err
	}
	var names []string
	for _, name := range fieldsOf(fieldsOf(lists, 1), 1) {
		names = append(names, string(name))
	}

	set, question := protofile.Set{}, askFileBySymbol
	for round := 0; round <= maxImportRounds && len(names) > 0; round++ {
		answers, err := r.ask(ctx, question, answerFiles, names[:min(len(names), maxQuestions)]...)
		if err != nil {
			return nil, err
		}
		before := len(set)
		set.AddEncoded(fieldsOf(answers, 1))
		if len(set) == before {
			break
		}
		names, question = set.Missing(), askFileByName
	}
	files, _ := set.Build() // one wrong file should not cost the others their names
	return files, nil
}

type reflector struct {
	to   *upstream.Upstream
	path string
	left int64 // of maxReflected
}

// ask sends one question for each name, on one stream, and returns the answers of the wanted kind.
func (r *reflector) ask(ctx context.Context, question, wanted protowire.Number, names ...string) ([][]byte, error) {
	var frames []byte
	for _, name := range names {
		frames = rpc.AppendFrame(frames, protowire.AppendString(protowire.AppendTag(nil, question, protowire.BytesType), name))
	}
	out := r.to.NewRequest(ctx, http.MethodPost, "", r.path, http.Header{"Content-Type": {"application/grpc"}, "Te": {"trailers"}, "User-Agent": {"darkfork"}})
	out.ProtoMajor, out.ContentLength, out.Body = 2, -1, io.NopCloser(bytes.NewReader(frames))
	attempt := upstream.Attempt{To: r.to}
	res, err := attempt.RoundTrip(out)
	if err != nil {
		return nil, errors.New(attempt.Explain(err))
	}
	defer res.Body.Close()
	frames, err = io.ReadAll(io.LimitReader(res.Body, r.left+1))
	r.left -= int64(len(frames))
	code, found := rpc.Status(res.Header, res.Trailer)
	switch status := rpc.HTTPStatus(res.StatusCode, res.Header, res.Trailer); {
	case r.left < 0:
		return nil, fmt.Errorf("its schema is over %d MiB", maxReflected>>20)
	case err != nil || status >= http.StatusBadGateway && status <= http.StatusGatewayTimeout:
		return nil, errors.New("it gave no whole answer")
	case !found:
		return nil, fmt.Errorf("%w (status %d)", errRefused, res.StatusCode)
	case code != 0:
		return nil, fmt.Errorf("%w (grpc-status %d)", errRefused, code)
	}
	var answers [][]byte
	for message, rest, ok := rpc.CutFrame(frames); ok; message, rest, ok = rpc.CutFrame(rest) {
		answers = append(answers, fieldsOf([][]byte{message}, wanted)...)
	}
	return answers, nil
}

// fieldsOf returns the values of a length-delimited field in messages, each up to any error in it.
func fieldsOf(messages [][]byte, wanted protowire.Number) (values [][]byte) {
	for _, rest := range messages {
		for len(rest) > 0 {
			number, wireType, size := protowire.ConsumeField(rest)
			if size < 0 {
				break
			}
			if _, _, tagSize := protowire.ConsumeTag(rest); number == wanted && wireType == protowire.BytesType {
				value, _ := protowire.ConsumeBytes(rest[tagSize:])
				values = append(values, value)
			}
			rest = rest[size:]
		}
	}
	return values
}
