package header

import (
	"cmp"
	"strings"

	"github.com/darkfork/darkfork/internal/urltext"
)

// mediaAliases gives the usual name of each media type that has several.
var mediaAliases = map[string]string{
	"text/xml":                        "application/xml",
	"application/javascript":          "text/javascript",
	"application/x-javascript":        "text/javascript",
	"application/ecmascript":          "text/javascript",
	"text/ecmascript":                 "text/javascript",
	"text/json":                       "application/json",
	"application/ndjson":              "application/x-ndjson",
	"application/jsonl":               "application/x-ndjson",
	"application/x-jsonlines":         "application/x-ndjson",
	"application/x-yaml":              "application/yaml",
	"text/yaml":                       "application/yaml",
	"text/x-yaml":                     "application/yaml",
	"application/csv":                 "text/csv",
	"text/x-markdown":                 "text/markdown",
	"application/x-gzip":              "application/gzip",
	"application/x-zip-compressed":    "application/zip",
	"application/x-protobuf":          "application/protobuf",
	"application/vnd.google.protobuf": "application/protobuf",
	"application/grpc+proto":          "application/grpc",
	"application/grpc-web+proto":      "application/grpc-web",
	"application/grpc-web-text+proto": "application/grpc-web-text",
	"application/font-woff":           "font/woff",
	"application/font-woff2":          "font/woff2",
	"application/x-font-ttf":          "font/ttf",
	"image/x-icon":                    "image/vnd.microsoft.icon",
	"image/jpg":                       "image/jpeg",
	"image/x-ms-bmp":                  "image/bmp",
	"audio/x-wav":                     "audio/wav",
	"audio/wave":                      "audio/wav",
}

// readContentType leaves out the charset and the boundary. A body is decoded by those, so one that
// changes anything changes the body.
func readContentType(lines []string, _ *Context) Meaning {
	line := lines[len(lines)-1]
	m := make(Meaning, 0, 1)
	for s := range Split(line, All(line), ';') {
		name, value := Parameter(line, s)
		switch lower := strings.ToLower(name.In(line)); {
		case len(m) == 0:
			m = append(m, Part{Value: cmp.Or(mediaAliases[lower], lower)})
		case lower != "charset" && lower != "boundary":
			m = append(m, Part{Name: lower, Prefix: "; " + lower + "=", Value: strings.ToLower(value.In(line))})
		}
	}
	return m.sorted()
}

// Charset returns the charset that a Content-Type names, in lower case. It is empty for UTF-8, which is
// also what a body is read as if there is none.
func Charset(contentType string) string {
	for s := range Split(contentType, All(contentType), ';') {
		name, value := Parameter(contentType, s)
		if charset := value.In(contentType); strings.EqualFold(name.In(contentType), "charset") && !strings.EqualFold(charset, "utf-8") {
			return strings.ToLower(charset)
		}
	}
	return ""
}

// readDisposition reads whether the body is a download, and the name of its file.
func readDisposition(lines []string, _ *Context) Meaning {
	line := lines[0]
	kind, plain, extended := "inline", "", ""
	for s := range Split(line, All(line), ';') {
		name, value := Parameter(line, s)
		switch lower := strings.ToLower(name.In(line)); {
		case lower == "filename":
			plain = unquote(value.In(line))
		case lower == "filename*":
			encoded, _ := Extended(line, value)
			extended = urltext.UnescapePath(encoded.In(line))
		case s.Start == 0 && name == s:
			kind = lower
		}
	}
	switch file := cmp.Or(extended, plain); {
	case file != "":
		return Meaning{{Value: kind}, {Name: "filename", Prefix: "; filename=", Value: file}}
	case kind != "inline":
		return Meaning{{Value: kind}}
	}
	return nil
}

var quotedPairs = strings.NewReplacer(`\\`, `\`, `\"`, `"`)

func unquote(text string) string { return quotedPairs.Replace(text) }
