// Package samples reads the bodies in a user's files, as the redactor would be given them.
package samples

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"mime"
	"net/http"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/darkfork/darkfork/internal/body"
	"github.com/darkfork/darkfork/redact"
)

// types holds the media type of each extension, which is also its short name. mime.TypeByExtension
// differs from one machine to the next. A .txt or a .log may hold anything.
var types = map[string]string{
	"json": "application/json", "jsonl": "application/json", "ndjson": "application/json",
	"csv": "text/csv", "tsv": "text/tab-separated-values",
	"html": "text/html", "htm": "text/html", "xhtml": "application/xhtml+xml", "xml": "application/xml",
	"form": "application/x-www-form-urlencoded", "text": "text/plain", "pdf": "application/pdf",
}

// ShortTypes returns the short names that ParseType takes.
func ShortTypes() []string { return slices.Sorted(maps.Keys(types)) }

// ParseType returns the Content-Type that a user means by a short name or a media type.
func ParseType(typed string) (string, error) {
	if media, ok := types[strings.ToLower(typed)]; ok || typed == "" {
		return media, nil
	}
	if media, _, err := mime.ParseMediaType(typed); err != nil || !strings.Contains(media, "/") {
		return "", fmt.Errorf("%q is not a media type: write one such as 'text/csv; charset=latin1', or one of %s", typed, strings.Join(ShortTypes(), ", "))
	}
	return typed, nil
}

// A Reader reads files of bodies.
type Reader struct {
	Type     string // the Content-Type of all files; empty means by each one's extension
	MaxBody  int    // bounds a file that is one body
	Protobuf Protobuf
}

// Read calls use with each body of the file called name. A file of JSON has one for each document,
// and so has one with no type that starts with a document. Any other file is one body.
func (r Reader) Read(name string, file io.Reader, use func(redact.Message) error) error {
	contentType := r.Type
	if contentType == "" {
		contentType = types[strings.ToLower(strings.TrimPrefix(filepath.Ext(name), "."))]
	}
	media, _, _ := mime.ParseMediaType(contentType) // it is empty or valid
	isLines := body.Detect(contentType, []byte("1"), func(*body.Format, []byte) error { return nil }) == body.JSONLines
	isJSON := !isLines && (strings.HasSuffix(media, "/json") || strings.HasSuffix(media, "+json")) && !r.Protobuf.decodes(contentType)
	if contentType == "" {
		var head bytes.Buffer
		lines := newLineReader(io.TeeReader(file, &head))
		_, err := lines.document(json.NewDecoder(lines))
		isJSON, file = err == nil || errors.Is(err, io.EOF), io.MultiReader(&head, file)
	}
	if isJSON {
		return documents(file, func(document []byte) error { return use(redact.Message{Body: document}) })
	}

	data, err := io.ReadAll(io.LimitReader(file, int64(r.MaxBody)+1))
	switch {
	case err != nil:
		return err
	case len(data) > r.MaxBody:
		return r.tooLarge()
	case isLines:
		if err := documents(bytes.NewReader(data), func([]byte) error { return nil }); err != nil {
			return err
		}
	}
	m := redact.Message{Header: http.Header{"Content-Type": {contentType}}, Body: data}
	if r.Protobuf.decodes(contentType) {
		if err := r.decode(&m); err != nil {
			return err
		}
	}
	return use(m)
}

func (r Reader) tooLarge() error {
	return fmt.Errorf("it is larger than max_body, %s, so it would not be stored: give a smaller sample", humanize.IBytes(uint64(r.MaxBody)))
}
