package rpc

import (
	"net/http"
	"path"
	"strings"

	_ "google.golang.org/genproto/googleapis/rpc/errdetails" // the standard details, which a service's schema rarely imports
	"google.golang.org/genproto/googleapis/rpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoregistry"
)

// decodeDetails gives each detail of an error a value of its own, in JSON. On the wire they share
// one with the error's message, and the entries of a map come in any order, so equal details would
// not get equal tokens. What cannot be read stays as it is.
func (d *Decoder) decodeDetails(header http.Header) http.Header {
	if header[grpcDetailsKey] == nil {
		return header
	}
	var details []string
	for _, value := range header[grpcDetailsKey] {
		var s status.Status
		if name, data, isConnect := strings.Cut(value, " "); isConnect {
			details = append(details, d.connectDetail(name, data))
		} else if data, err := decodeAnyBase64(value); err != nil || len(data) > maxEndFrame || proto.Unmarshal(data, &s) != nil {
			details = append(details, value)
		}
		for _, detail := range s.GetDetails() {
			details = append(details, d.detail(detail.GetTypeUrl(), detail.GetValue()))
		}
	}
	header = withTrailers(header, http.Header{grpcDetailsKey: details})
	if details == nil {
		delete(header, grpcDetailsKey)
	}
	return header
}

func (d *Decoder) connectDetail(name, value string) string {
	data, err := decodeAnyBase64(value)
	if err != nil {
		return name + " " + value
	}
	return d.detail(name, data)
}

// detail returns a detail's type and its JSON, or its bytes if they are no message.
func (d *Decoder) detail(typeURL string, data []byte) string {
	name := path.Base(typeURL)
	message := findProtoMessage(d.files, name)
	if message == nil {
		message = findProtoMessage(protoregistry.GlobalFiles, name)
	}
	m := Message{Body: data}
	_ = d.decodeWhole(&m, "proto", message, data) // on an error the bytes stay
	return name + " " + string(m.Body)
}
