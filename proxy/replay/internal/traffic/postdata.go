package traffic

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"errors"
	"mime"
	"mime/multipart"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/darkfork/darkfork/internal/inflate"
)

// inflateProbe is how much of a body is decompressed to confirm that it is compressed.
const inflateProbe = 64 << 10

type postData struct {
	MimeType, Text string
	Encoding       string // HAR 1.2 has this for responses only, so some tools write _encoding instead
	CustomEncoding string `json:"_encoding"`
	Params         []struct{ Name, Value, FileName string }
}

// body returns the request's body, and updates header to match. A HAR stores bodies as
// text, so browsers omit files and corrupt binary data. known is false for such a body,
// so that a partial one is never sent.
func (r *harRequest) body(header http.Header) (body []byte, known bool) {
	post := r.PostData
	sent, _ := strconv.Atoi(cmp.Or(header.Get("Content-Length"), r.BodySize.String()))
	if header.Get("Content-Type") == "" && post.MimeType != "" {
		header.Set("Content-Type", post.MimeType)
	}
	kind, params, _ := mime.ParseMediaType(header.Get("Content-Type"))
	switch {
	case post.Text == "" && len(post.Params) == 0:
		return nil, sent <= 0 && header.Get("Transfer-Encoding") == ""
	case post.Text == "":
		header.Del("Content-Encoding")
		if kind == "multipart/form-data" {
			return post.multipart(header)
		}
		return post.form(), kind == "" || kind == "application/x-www-form-urlencoded"
	case strings.EqualFold(cmp.Or(post.Encoding, post.CustomEncoding), "base64"):
		var err error
		if body, err = base64.StdEncoding.DecodeString(post.Text); err != nil {
			return nil, false
		}
	default:
		body = []byte(post.Text)
		if len(body) != sent && garbled(body) {
			return nil, false
		}
	}
	if header.Get("Content-Encoding") == "" {
		if params["boundary"] != "" && len(body) < sent {
			return nil, false
		}
		return body, true
	}
	// Some tools store the compressed body, and others the decompressed one.
	if _, err := inflate.Body(header, body, inflateProbe); err == nil || errors.Is(err, inflate.ErrTooLarge) {
		return body, true
	}
	if garbled(body) {
		return nil, false
	}
	header.Del("Content-Encoding")
	return body, true
}

// garbled reports whether text looks like binary data that was decoded as text.
func garbled(text []byte) bool {
	return bytes.ContainsFunc(text, func(r rune) bool {
		return r == utf8.RuneError || unicode.IsControl(r) && !unicode.IsSpace(r)
	})
}

// form encodes the fields in their recorded order. url.Values would sort them.
func (p postData) form() []byte {
	fields := make([]string, len(p.Params))
	for i, param := range p.Params {
		fields[i] = url.QueryEscape(param.Name) + "=" + url.QueryEscape(param.Value)
	}
	return []byte(strings.Join(fields, "&"))
}

func (p postData) multipart(header http.Header) (body []byte, known bool) {
	var out bytes.Buffer
	w := multipart.NewWriter(&out)
	for _, param := range p.Params {
		// Chrome writes "(binary)" in place of a file.
		if param.FileName != "" || param.Value == "(binary)" || w.WriteField(param.Name, param.Value) != nil {
			return nil, false
		}
	}
	header.Set("Content-Type", w.FormDataContentType())
	err := w.Close()
	return out.Bytes(), err == nil
}
