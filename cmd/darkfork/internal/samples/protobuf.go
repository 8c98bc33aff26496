package samples

import (
	"errors"
	"fmt"
	"net/http"
	"strings"

	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"

	"github.com/darkfork/darkfork/internal/body/rpc"
	"github.com/darkfork/darkfork/redact"
)

// Protobuf says how to read protobuf. With no Message, fields go by their numbers.
type Protobuf struct {
	Files *protoregistry.Files
	// Message is the full name of a message, or package.Service/Method for a method's answer.
	Message string
	// Hide appends the token of a field that is not text.
	Hide func(dst, value []byte) []byte
}

func (p Protobuf) call() rpc.Call {
	service, method, isMethod := strings.Cut(strings.TrimPrefix(p.Message, "/"), "/")
	if !isMethod {
		return rpc.Call{}
	}
	return rpc.Call{Service: service, Method: method}
}

// DefaultType returns the Content-Type that Message implies, or an error if Files lacks it.
func (p Protobuf) DefaultType() (string, error) {
	found, _ := p.Files.FindDescriptorByName(protoreflect.FullName(p.Message)) // nil if there is none
	switch _, isMessage := found.(protoreflect.MessageDescriptor); {
	case p.Files == nil:
		return "", errors.New("it needs a schema: give --proto")
	case isMessage:
		return "application/x-protobuf", nil
	case p.call().Find(p.Files) != nil:
		return "application/grpc", nil
	}
	return "", fmt.Errorf("the schema has no %q: write package.Message, or package.Service/Method", p.Message)
}

func (p Protobuf) decodes(contentType string) bool {
	return rpc.IsProtobuf(http.Header{"Content-Type": {contentType}})
}

// decode turns a body of protobuf into JSON, as the proxy does with an answer.
func (r Reader) decode(m *redact.Message) error {
	p := r.Protobuf
	answer := rpc.Message{Status: http.StatusOK, Header: m.Header.Clone(), Body: m.Body}
	answer.Header.Set("X-Protobuf-Message", p.Message)
	o := rpc.Options{Schema: func(string) *protoregistry.Files { return p.Files }, Hide: p.Hide, MaxBody: r.MaxBody}
	if rpc.NewDecoder(p.call(), o).Answer(&answer) != nil {
		return r.tooLarge()
	}
	m.Body, m.Opaque = answer.Body, answer.Opaque
	return nil
}
