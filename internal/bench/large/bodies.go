//go:build linux

package main

import (
	"bytes"
	"fmt"
	"io"
	"strings"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

// A shape is a kind of body: a head, as many rows as fit, and a tail.
type shape struct {
	name, media, encoding string
	head, row, tail       string // in row, each # is the row's number and each ~ the leg's
	// ordinary means that a lone pair must be stored whole.
	ordinary bool
	size     int // decoded; zero means the default max_body
}

const htmlRow = `<tr><td class="id">#</td><td>Widget #</td><td>~#.50</td><td>EUR</td></tr>` + "\n"

var shapes = []shape{
	{name: "html", media: "text/html", head: "<html><body><table>", row: htmlRow, tail: "</table></body></html>", ordinary: true},
	{name: "html-cells", media: "text/html", head: "<html><body><table><tr>", row: "<td>~</td>", tail: "</tr></table></body></html>", ordinary: true},
	{name: "xml", media: "application/xml", head: "<items>", row: `<item id="#"><sku>A#</sku><qty>~</qty><price>~#.50</price></item>`, tail: "</items>", ordinary: true},
	{name: "xml-tiny", media: "application/xml", head: "<r>", row: "<a>~</a>", tail: "</r>"},
	{name: "xml-attributes", media: "application/xml", head: "<r", row: ` a="~"`, tail: "/>"},
	{name: "json", media: "application/json", head: "[", row: `{"id":#,"symbol":"TOTL","v~":#.5,"email":"c~#@example.com"},`, tail: "{}]", ordinary: true},
	{name: "json-strings", media: "application/json", head: "[", row: `"~",`, tail: `""]`},
	{name: "json-objects", media: "application/json", head: "[", row: `{"~":0},`, tail: "{}]"},
	{name: "json-numbers", media: "application/json", head: "[", row: "~,", tail: "0]"},
	{name: "personal", media: "application/json", head: `{"password":[`, row: "~,", tail: "0]}"},
	{name: "names", media: "application/json", head: "[", row: `{"lastName":"Ab~# Cd~#"},`, tail: "{}]"},
	{name: "csv", media: "text/csv", head: "id,email,qty,price\n", row: "#,c#@example.com,~,#.50\n", ordinary: true},
	{name: "csv-tiny", media: "text/csv", head: "a,b\n", row: "~,~\n"},
	{name: "csv-names", media: "text/csv", head: strings.Repeat("n", 1000) + "\n", row: "~\n"},
	{name: "json-lines", media: "application/x-ndjson", row: `{"id":#,"state":"open","v":~#.5}` + "\n", ordinary: true},
	{name: "text", media: "text/plain", row: "~@b.co "},
	{name: "lines", media: "text/plain", row: "~\n"},
	{name: "form", media: "application/x-www-form-urlencoded", row: "a=~&"},
	{name: "protobuf", media: "application/x-protobuf", row: "\x0a\x02\x08~"},
	{name: "protobuf-wide", media: "application/x-protobuf", row: "\x0a\x06text-~"},
	{name: "gzip", media: "text/html", encoding: "gzip", head: "<table>", row: "<td>~</td>"},
	{name: "gzip-bomb", media: "text/html", encoding: "gzip", head: "<table>", row: "<td>~</td>", size: 64 << 20},
	{name: "zstd-bomb", media: "text/html", encoding: "zstd", head: "<table>", row: "<td>~</td>", size: 64 << 20},
	{name: "brotli-bomb", media: "text/html", encoding: "br", head: "<table>", row: "<td>~</td>", size: 64 << 20},
}

// body returns the body of one leg, as it is sent. No two legs have the same.
func (s shape) body(leg int) []byte {
	size := max(s.size, 4<<20) - len(s.tail)
	row := strings.ReplaceAll(s.row, "~", fmt.Sprint(leg+1))
	b := []byte(s.head)
	for i := 1; ; i++ {
		next := row
		if strings.Contains(row, "#") {
			next = strings.ReplaceAll(row, "#", fmt.Sprint(i))
		}
		if len(b)+len(next) > size {
			break
		}
		b = append(b, next...)
	}
	b = append(b, s.tail...)
	var packed bytes.Buffer
	var w io.WriteCloser
	switch s.encoding {
	case "":
		return b
	case "gzip":
		w = gzip.NewWriter(&packed)
	case "br":
		w = brotli.NewWriterOptions(&packed, brotli.WriterOptions{Quality: 2, LGWin: 24})
	case "zstd":
		w = must(zstd.NewWriter(&packed))
	}
	must(w.Write(b))
	check(w.Close())
	return packed.Bytes()
}
