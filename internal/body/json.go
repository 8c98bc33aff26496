package body

import (
	"bytes"
	"strings"
	"unsafe"

	"github.com/darkfork/darkfork/internal/jsonscan"
	"github.com/darkfork/darkfork/internal/payload"
)

// JSON is its own tree.
var JSON = &Format{Name: "json", Shape: Typed, walk: walkJSON, accepts: func(string, []byte) bool { return true }}

// JSONLines is an array of its lines. Some services send it as plain JSON or as text.
var JSONLines = &Format{Name: "json lines", Shape: Typed, walk: walkJSONLines, accepts: func(media string, text []byte) bool {
	first, _, more := bytes.Cut(bytes.TrimSpace(text), []byte("\n"))
	return isJSONLinesType(media) || more && first[0] == '{' && bytes.HasSuffix(bytes.TrimSpace(first), []byte("}"))
}}

func isJSONLinesType(media string) bool {
	_, subtype, _ := strings.Cut(media, "/")
	switch strings.TrimPrefix(subtype, "x-") {
	case "ndjson", "jsonl", "jsonlines", "json-lines", "ldjson", "stream+json":
		return true
	}
	return false
}

func walkJSON(text []byte, v Visitor) error {
	if err := checkJSON(text, payload.MaxDepth); err != nil {
		return err
	}
	v.Text(valueAt(text, 0, len(text), RawJSON))
	return nil
}

func walkJSONLines(text []byte, v Visitor) error {
	var line Node
	for start, end := range TextLines(text) {
		if isBlank(text[start:end]) {
			continue
		}
		if err := checkJSON(text[start:end], payload.MaxDepth-1); err != nil {
			return err
		}
		visitLeaf(v, &line, valueAt(text, start, end, RawJSON))
	}
	return nil
}

func checkJSON(text []byte, maxDepth int) error {
	s := jsonscan.New(unsafe.String(unsafe.SliceData(text), len(text))) // nothing of it is kept
	switch raw, depth := s.Value(); {
	case raw == "" || !s.Done():
		return ErrSyntax
	case depth > maxDepth:
		return ErrOpaque
	}
	return nil
}
