// Package body decodes a body, whatever its format, for the redactor and the scorer alike.
//
// [Decode] chooses the [Format]. A Format walks its text as a tree, and says where each value
// stands, so that the redactor can replace values in place. The scorer takes the same walk of the
// stored text as JSON, from [Format.Tree].
//
// To add a format, write a file with its Format, and add it to formats.
package body

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"unicode/utf8"
)

// formats are tried in this order. The first that accepts a text and can read it is its format.
var formats = []*Format{JSONLines, JSON, XHTML, HTML, CSV, SemicolonCSV, TSV, XML, LooseXML, Form, Text}

// Protobuf is how a record names the format of JSON that package rpc has made.
const Protobuf = "protobuf"

// A Format is one syntax of a body.
type Format struct {
	// Name is how a record names the format.
	Name  string
	Shape Shape
	// Layout means that the names of elements say how a value looks, and not what it is.
	Layout bool

	// accepts is a quick guess, from the media type and the first bytes.
	accepts func(media string, text []byte) bool
	walk    func(text []byte, v Visitor) error
}

// A Shape is the kind of tree that a Format gives.
type Shape uint8

// The shapes. Only in a Typed tree does a value say whether it is a number.
const (
	Lines    Shape = iota // an array of the text's lines
	Typed                 // JSON values
	Rows                  // an array of objects, whose members are text
	Elements              // any member but an attribute may repeat, and is an array if it does
	Page                  // Elements whose order counts, and is in the member OrderName
)

// ErrOpaque means that a body can only be compared as a whole: it is past a limit, or so broken
// that its values cannot be told apart.
var ErrOpaque = errors.New("the body cannot be read by its fields")

// ErrSyntax means that a text is not in the format that it was read as.
var ErrSyntax = errors.New("the body is not in this format")

// Walk shows v the tree of text. After an error, v has seen only a part of it.
func (f *Format) Walk(text []byte, v Visitor) error { return f.walk(text, v) }

// Named returns the format that a record calls name, or nil if there is none.
func Named(name string) *Format {
	if i := slices.IndexFunc(formats, func(f *Format) bool { return f.Name == name }); i >= 0 {
		return formats[i]
	}
	return nil
}

// A ReadFunc reads text as f. It returns ErrSyntax to be given the next format that may fit.
type ReadFunc func(f *Format, text []byte) error

// Decode converts data to UTF-8, and reads it as its format, which it returns. It returns nil for
// what is binary or opaque. Valid JSON is JSON, whatever contentType says.
func Decode(contentType string, data []byte, read ReadFunc) *Format {
	media := mediaType(contentType)
	if text := bytes.TrimPrefix(data, byteOrderMark); !isJSONLinesType(media) && utf8.Valid(text) {
		switch err := read(JSON, text); {
		case err == nil:
			return JSON
		case errors.Is(err, ErrOpaque):
			return nil
		}
	}
	if strings.HasPrefix(media, "multipart/") {
		if read(Multipart, data) != nil {
			return nil
		}
		return Multipart
	}
	text, ok := ToUTF8(contentType, data)
	if !ok {
		return nil
	}
	return Detect(contentType, text, read)
}

// Detect is Decode for a text that is UTF-8 already, whatever charset contentType names.
func Detect(contentType string, text []byte, read ReadFunc) *Format {
	media, textual := mediaType(contentType), IsTextual(contentType)
	text = bytes.TrimPrefix(text, byteOrderMark)
	for _, f := range formats {
		if f.Shape != Typed && !textual || !f.accepts(media, text) {
			continue
		}
		switch err := read(f, text); {
		case err == nil:
			return f
		case errors.Is(err, ErrOpaque):
			return nil
		}
	}
	return nil
}
