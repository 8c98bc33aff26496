package report_test

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	markup "github.com/yuin/goldmark/renderer/html"
	"golang.org/x/net/html"

	"github.com/darkfork/darkfork/parity"
	"github.com/darkfork/darkfork/parity/report"
)

// Each harmful part of hostile has "evil" in it.
const hostile = "=evil() \x1b[2J\u009b\r\n# evil\n\u202e\U000e0041\xff\ufffe</script><img src=evil onerror=alert(1)>]]><!--evil " +
	"@evil www.evil.test evil@evil.test [evil](//evil.test) **evil** a|evil \\|evil `evil`` ```evil ;=evil' &evil;"

// withInjectedText adds text to every string of r, by reflection, so that a field that is
// new to Result is reached too. Only the verdicts, which are not text, are left alone.
func withInjectedText[R any](r R, text string) R {
	quoted, _ := json.Marshal(text)
	var poison func(v reflect.Value)
	poison = func(v reflect.Value) {
		switch {
		case v.Type() == reflect.TypeFor[json.RawMessage]():
			v.SetBytes(quoted)
		case v.Type() == reflect.TypeFor[string]() && !strings.HasPrefix(v.String(), text):
			v.SetString(text + v.String())
		case v.Kind() == reflect.Pointer && !v.IsNil():
			poison(v.Elem())
		case v.Kind() == reflect.Slice:
			for i := range v.Len() {
				poison(v.Index(i))
			}
		case v.Kind() == reflect.Struct:
			for field, value := range v.Fields() {
				if field.IsExported() {
					poison(value)
				}
			}
		}
	}
	poison(reflect.ValueOf(r))
	return r
}

func hostileResults(t *testing.T) map[string]any {
	return map[string]any{
		"tables":      withInjectedText(jobsResult(), hostile),
		"table":       withInjectedText(singleTableResult(), hostile),
		"scored":      hostileResult(t),
		"run":         withInjectedText(richResult(), hostile),
		"suggestions": withInjectedText(withOffer(suggestingResult()), hostile),
		"scoped":      withInjectedText(scopedResult(), hostile),
		"client":      withInjectedText(explainedResult(), hostile),
	}
}

func TestPayloadTextNeverReachesATerminalAsControlCodes(t *testing.T) {
	for name, r := range hostileResults(t) {
		for _, format := range report.Formats() {
			out := render(t, format, r)
			if i := strings.IndexFunc(out, func(r rune) bool { return r != '\n' && !unicode.IsPrint(r) }); i >= 0 || !utf8.ValidString(out) {
				t.Errorf("%s as %s holds what does not print: %.80q", name, format, out[max(i-40, 0):])
			}
			if format != "markdown" && strings.Contains(out, "\n# evil\n") { // a body keeps its lines in a code block
				t.Errorf("%s as %s lets a payload start a line", name, format)
			}
		}
	}
}

func parseHTML(t *testing.T, page string) *html.Node {
	t.Helper()
	root, err := html.Parse(strings.NewReader(page))
	if err != nil {
		t.Fatal(err)
	}
	return root
}

func TestPayloadTextIsNeverMarkupInThePage(t *testing.T) {
	for name, r := range hostileResults(t) {
		scripts := 0
		for n := range parseHTML(t, render(t, "html", r)).Descendants() {
			if n.Type == html.CommentNode || n.Type == html.ElementNode && n.Data == "img" {
				t.Errorf("%s: a payload made %s", name, n.Data)
			}
			if n.Type == html.ElementNode && n.Data == "script" {
				if len(n.Attr) == 0 {
					scripts++
				} else if n.Attr[0].Val == "application/json" && !json.Valid([]byte(n.FirstChild.Data)) {
					t.Errorf("%s: a payload ended a block of data: %s", name, n.FirstChild.Data)
				}
			}
		}
		if _, run := r.(*parity.Result); scripts != map[bool]int{true: 1}[run] {
			t.Errorf("%s: the page has %d scripts", name, scripts)
		}
	}
}

// GitHub makes links and mentions of any text outside code, so there must be none of a payload's.
func TestPayloadTextIsOnlyCodeInMarkdown(t *testing.T) {
	github := goldmark.New(goldmark.WithExtensions(extension.GFM), goldmark.WithRendererOptions(markup.WithUnsafe()))
	rendered := func(r any) *html.Node {
		var page strings.Builder
		if err := github.Convert([]byte(render(t, "markdown", r)), &page); err != nil {
			t.Fatal(err)
		}
		return parseHTML(t, page.String())
	}
	ours := strings.Fields("html head body h1 h2 h3 h4 p ul li strong em code pre table thead tbody tr th td details summary")
	for _, build := range []func() any{
		func() any { return withOffer(suggestingResult()) }, func() any { return explainedResult() },
		func() any { return jobsResult() }, func() any { return singleTableResult() },
	} {
		for _, text := range append(strings.Split(hostile, " "), hostile, "evil\\", "```\n@evil") {
			shown := false
			for n := range rendered(withInjectedText(build(), text)).Descendants() {
				switch {
				case n.Type == html.CommentNode, n.Type == html.ElementNode && !slices.Contains(ours, n.Data):
					t.Fatalf("%q made %s", text, n.Data)
				case n.Type == html.TextNode && n.Parent.Data == "code":
					shown = true
				case n.Type == html.TextNode && strings.ContainsAny(n.Data, "@<>|`*\\[&=#"):
					t.Fatalf("%q stands outside code: %s", text, n.Data)
				}
			}
			if !shown {
				t.Errorf("%q is not shown", text)
			}
		}
	}
}
