package body_test

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"errors"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/darkfork/darkfork/internal/body"
)

// A checker is a Visitor that checks what the redactor relies on: spans come in order, and
// every letter and digit of the text is in one, unless the format fixes it.
type checker struct {
	t           *testing.T
	text        []byte
	done, depth int
	unseen      []byte // the text outside the spans
}

func (c *checker) Open(n *body.Node) {
	c.depth++
	c.Aside(n.Key, true)
	for _, a := range n.Attrs {
		c.Aside(a.Key, true)
		c.Aside(a.Span, false)
	}
}

func (c *checker) Text(v body.Value) { c.Aside(v.Span, false) }
func (c *checker) Close()            { c.depth-- }

func (c *checker) Aside(s body.Span, _ bool) {
	if s.Start == s.End {
		return
	}
	if s.Start < c.done || s.End < s.Start || s.End > len(c.text) {
		c.t.Fatalf("span %v after %d, in %d bytes", s, c.done, len(c.text))
	}
	c.unseen = append(append(c.unseen, c.text[c.done:s.Start]...), ' ')
	c.done = s.End
}

// keyword matches what a declaration says of the markup, which is no value.
var keyword = regexp.MustCompile(`<[!?][^->][\w-]*(?:\s+(?:version|encoding|standalone)=["'][\w.-]+["'])*`)

func fuzzFormat(f *testing.F, format *body.Format, seeds ...string) {
	for _, seed := range seeds {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		c := checker{t: t, text: text}
		if format.Walk(text, &c) != nil {
			return
		}
		unseen := keyword.ReplaceAllString(string(c.unseen)+string(text[c.done:]), "")
		// The names of HTML's elements have letters, and a digit up to h6.
		if c.depth != 0 || strings.ContainsAny(unseen, "0789@") || format != body.HTML && strings.Contains(unseen, "x") {
			t.Fatalf("%d nodes are left open, and no span has %q", c.depth, unseen)
		}
		if tree, err := format.Tree(text); !errors.Is(err, body.ErrOpaque) && !json.Valid([]byte(tree)) {
			t.Fatalf("%v: the tree is not JSON: %s", err, tree)
		}
	})
}

var markupSeeds = []string{
	`<?xml version="1.0"?><!DOCTYPE r [<!ENTITY x "7">]><r xmlns="x" xmlns:i="http://www.w3.org/2001/XMLSchema-instance"><a i:nil='1' b = "&lt;"/>x<![CDATA[7]]><!--8--></r >`,
	`<!doctype html><title>x</title><script>if (a<b) x("</p>")</script><table><tr><td class=x 7>9<td><br/></table></p x@x><svg><x:y/></svg><a href="7`,
}

func FuzzXML(f *testing.F)       { fuzzFormat(f, body.XML, markupSeeds...) }
func FuzzLooseXML(f *testing.F)  { fuzzFormat(f, body.LooseXML, markupSeeds...) }
func FuzzHTML(f *testing.F)      { fuzzFormat(f, body.HTML, markupSeeds...) }
func FuzzForm(f *testing.F)      { fuzzFormat(f, body.Form, "a=%7&&x&=+&a=") }
func FuzzJSONLines(f *testing.F) { fuzzFormat(f, body.JSONLines, "{\"x\":7}\r\n\n[]") }
func FuzzText(f *testing.F)      { fuzzFormat(f, body.Text, "x\r\n\n7.0\n") }
func FuzzCSV(f *testing.F)       { fuzzFormat(f, body.CSV, "x,\"7\"\"\"\r\n\n8,9,\"x\" x\n", "x;7\n8") }

// cells is a Visitor that collects the text of each value.
type cells struct {
	checker
	all []string
}

func (c *cells) Text(v body.Value) { c.all = append(c.all, string(v.Text)) }

func FuzzTSVAgreesWithEncodingCSV(f *testing.F) {
	f.Add([]byte("a\tb\r\n\n\"x\"\"\r\ny\"\t\n1\t2\n"))
	f.Fuzz(func(t *testing.T, text []byte) {
		reader := csv.NewReader(bytes.NewReader(text))
		reader.Comma = '\t'
		rows, err := reader.ReadAll()
		endsLinesWithCR := bytes.Count(text, []byte("\r")) > bytes.Count(text, []byte("\r\n"))
		if err != nil || len(rows) < 2 || endsLinesWithCR || len(text) > 1024 || bytes.HasPrefix(text, []byte("sep=")) {
			return
		}
		got := cells{checker: checker{t: t, text: text}}
		if err, want := body.TSV.Walk(text, &got), slices.Concat(rows[1:]...); err != nil || !slices.Equal(got.all, want) {
			t.Fatalf("%v: got %q, want %q", err, got.all, want)
		}
	})
}
