package rpc

import (
	"encoding/json"
	"net/http"
	"net/url"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/darkfork/darkfork/internal/inflate"
)

// connectQuery returns the fields of a Connect GET, or nil for any other query.
func connectQuery(query string) url.Values {
	if !strings.Contains(query, "encoding=") {
		return nil
	}
	fields, _ := url.ParseQuery(query) // it returns the fields that it could read
	if codec := fields.Get("encoding"); !fields.Has("message") || codec != "proto" && codec != "json" {
		return nil
	}
	return fields
}

// decodeConnectGet moves the message of a Connect GET from its URL, where it is often base64, to
// its body.
func (d *Decoder) decodeConnectGet(m *Message, path string, fields url.Values) (err error) {
	m.Body = []byte(fields.Get("message"))
	fields.Del("message")
	m.URL = path + "?" + fields.Encode()
	message := m.Body
	if fields.Get("base64") == "1" {
		message, err = decodeAnyBase64(string(message))
	}
	if err == nil {
		message, err = inflate.Metered(d.meter, http.Header{"Content-Encoding": fields["compression"]}, message, d.maxBody)
	}
	if err != nil {
		return err
	}
	return d.decodeWhole(m, fields.Get("encoding"), d.input, message)
}

// liftConnectError gives a unary Connect error the trailers that gRPC would have, and hides its
// details, which are base64. Any other body stays as it is.
func (d *Decoder) liftConnectError(m *Message) {
	var e connectError
	if len(m.Body) > maxEndFrame || json.Unmarshal(m.Body, &e) != nil {
		return
	}
	if _, known := e.code(); known {
		m.Trailer = withTrailers(m.Trailer, e.trailers())
	}
	for _, detail := range e.Details {
		if detail.Value != "" {
			m.Body = d.hideDetails(m.Body)
			return
		}
	}
}

func (d *Decoder) hideDetails(body []byte) []byte {
	w, done := d.newWriter(0), 0
	for _, detail := range gjson.GetBytes(body, "details").ForEach {
		for name, value := range detail.ForEach {
			if name.Str == "value" {
				w.write(string(body[done:value.Index]))
				w.writeHidden([]byte(d.connectDetail(detail.Get("type").Str, value.String())))
				done = value.Index + len(value.Raw)
			}
		}
	}
	return append(w.out, body[done:]...)
}
