package edit_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/darkfork/darkfork/internal/body/edit"
)

// A recorder lists each leaf under its path, and replaces those that replace returns ok for.
type recorder struct {
	replace func(edit.Value) (edit.Value, bool)
	rename  map[string]string
	path    []edit.Step
	leaves  []string
}

func (r *recorder) Open(s edit.Step) (string, bool) {
	r.path = append(r.path, s)
	name, ok := r.rename[s.Name]
	return name, ok
}

func (r *recorder) Close() { r.path = r.path[:len(r.path)-1] }

func (r *recorder) Leaf(v edit.Value) (edit.Value, bool) {
	var path strings.Builder
	for _, s := range r.path {
		if s.Name != "" {
			path.WriteString("." + s.Name)
		}
		if s.Index >= 0 {
			fmt.Fprintf(&path, "[%d]", s.Index)
		}
		if s.Selector+s.Field != "" {
			fmt.Fprintf(&path, "(%s %s)", s.Selector, s.Field)
		}
	}
	r.leaves = append(r.leaves, path.String()+[]string{"=", "=s:", "=n:"}[v.Type]+v.Text)
	if r.replace == nil {
		return v, false
	}
	return r.replace(v)
}

// swapping returns a recorder that puts text in the place of old, within any value.
func swapping(old, text string, t edit.Type) *recorder {
	return &recorder{replace: func(v edit.Value) (edit.Value, bool) {
		return edit.Value{Text: strings.ReplaceAll(v.Text, old, text), Type: t}, strings.Contains(v.Text, old)
	}}
}

func message(contentType, text string) edit.Message {
	return edit.Message{Header: http.Header{"Content-Type": {contentType}}, Body: []byte(text), MaxBody: 1 << 20}
}

const (
	form     = "application/x-www-form-urlencoded"
	formData = "multipart/form-data; boundary=B"
)

func field(name, headers, text string) string {
	return "--B\r\nContent-Disposition: form-data; name=\"" + name + "\"" + headers + "\r\n\r\n" + text + "\r\n"
}

func TestLeaves(t *testing.T) {
	for _, c := range []struct{ name, contentType, text, want string }{
		{"json", "", ` {"a":[1.50,"x\u0040\"",null,true,false," ",{}],"b\n":{"c":"\\"}} `, ".a[0]=n:1.50|.a[1]=s:x@\"|.b\n.c=s:\\"},
		{"a json scalar", "", `121`, "=n:121"},
		{"json lines", "application/x-ndjson", "{\"a\":1}\r\n\n[2]\n3", "[0].a=n:1|[1][0]=n:2|[2]=n:3"},
		{"json lines that break off are lines", "", "{\"a\":1}\n{\"a\"", `[0]={"a":1}|[1]={"a"`},
		{"form", form, "a=1&b=x+%40&a=2&c=", ".a[0]=1|.b[0]=x @|.a[1]=2"},
		{"xml", "text/xml", `<p:r xmlns:p="u" k="&lt;"><a> 1 </a><b><a>2</a></b><a>3<!-- -->4<![CDATA[&]]></a></p:r>`,
			".r[0].@k=<|.r[0].@xmlns=u|.r[0].a[0]=1|.r[0].b[0].a[0]=2|.r[0].a[1]=34&"},
		{"xml that breaks off is lines", "text/xml", "<r><a>1</a>\n<b>", "[0]=<r><a>1</a>|[1]=<b>"},
		{"html", "text/html", "<input value=7 NAME=f1><p class='a b'>x\n y<br>z<script>\n f(1)\n\n g(2)</script>",
			".html[0].body[0].input[0]( f1).@value=7|.html[0].body[0].input[0]( f1).@name=f1|.html[0].body[0].p[0](p.a ).@class=a b|" +
				".html[0].body[0].p[0](p.a )=x y|.html[0].body[0].p[0](p.a )=z|" +
				".html[0].body[0].p[0](p.a ).script[0]=f(1)|.html[0].body[0].p[0](p.a ).script[0]=g(2)"},
		{"csv", "text/csv", "a,b\n1,\"x\"\"\"\n2,\n", `[0].a=1|[0].b=x"|[1].a=2`},
		{"text", "text/plain", "a\r\n\nb c", "[0]=a|[2]=b c"},
		{"multipart", formData, field("a", "", "1") + field("f", `; filename="f"`, "2") + field("a", "", `{"b":3}`) + "--B--", ".a[0]=1|.a[1].b=n:3"},
		{"multipart that breaks off", formData, field("a", "", "1") + field("b", "", "2"), ""},
		{"binary", "image/png", "a\x00", ""},
		{"a table that turns opaque", "text/csv", "a\n1\n2,3\n", ""},
		{"a page that is too deep", "text/html", "x" + strings.Repeat("<div>", 600), ""},
		{"json that is too deep", "", "[1," + strings.Repeat("[", 1001) + strings.Repeat("]", 1002), ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			var r recorder
			edited := edit.Body(message(c.contentType, c.text), &r)
			if got := strings.Join(r.leaves, "|"); got != c.want || edited != nil || len(r.path) > 0 {
				t.Errorf("got  %q\nwant %q\nedited %q, left open %v", got, c.want, edited, r.path)
			}
		})
	}
}

func TestReplacements(t *testing.T) {
	const unchanged = ""
	for _, c := range []struct {
		name, contentType, text, replacement string
		t                                    edit.Type
		want                                 string
	}{
		{"a number becomes a string", "", `{ "a" : 121 , "b":"\/"}`, "f1be", edit.String, `{ "a" : "f1be" , "b":"\/"}`},
		{"a string becomes a number", "", `["121"]`, "7", edit.Number, `[7]`},
		{"only the type changes", "", `[121]`, "121", edit.String, `["121"]`},
		{"no json number", "", `[121]`, "007", edit.Number, `["007"]`},
		{"untyped keeps the type", "", `[121,"121"]`, "7", edit.Untyped, `[7,"7"]`},
		{"the same value", "", `[121,"\u003121"]`, "121", edit.Untyped, unchanged},
		{"json escapes", "", `["121","é121"]`, "\"\n😀", edit.String, `["\"\n\ud83d\ude00","é\"\n😀"]`},
		{"not utf-8", "", `["121"]`, "\xff", edit.String, unchanged},
		{"json lines", "", "{\"a\":121}\r\n{\"a\":121}", "x", edit.Untyped, "{\"a\":\"x\"}\r\n{\"a\":\"x\"}"},
		{"form", form, "a=%41&b=121&c", "5% &+=", edit.Untyped, "a=%41&b=5%25+%26%2B%3D&c"},
		{"xml", "text/xml", "<a b='121'>\n 121 </a>", "<'\n", edit.Untyped, "<a b='&lt;&#39;&#10;'>\n &lt;&#39;\n </a>"},
		{"cdata", "text/xml", "<a> <![CDATA[121]]> </a>", "<]]>", edit.Untyped, "<a> <![CDATA[<]]]]><![CDATA[>]]> </a>"},
		{"text in pieces", "text/xml", "<a>1<!--c-->2<![CDATA[1]]></a>", "7", edit.Untyped, "<a>7<!--c--><![CDATA[]]></a>"},
		{"a control character in xml", "text/xml", "<a b='121'>121</a>", "\x01", edit.Untyped, unchanged},
		{"an implied attribute", "text/xml", `<a xmlns="121"/>`, "7", edit.Untyped, unchanged},
		{"an unquoted attribute", "text/html", "<a href=/o/121>", "7", edit.Untyped, "<a href=/o/7>"},
		{"an attribute that needs quotes", "text/html", "<a href=121 id=x>", `a "b`, edit.Untyped, `<a href="a &#34;b" id=x>`},
		{"a script", "text/html", "<script>\n  f('121' < 2)\n</script>", "f1be", edit.Untyped, "<script>\n  f('f1be' < 2)\n</script>"},
		{"a quote in a script", "text/html", "<script>f('121')</script>", "'", edit.Untyped, unchanged},
		{"the end of a script", "text/html", "<script>f('</121>')</script>", "script", edit.Untyped, unchanged},
		{"broken xml", "text/xml", "<a>121", "<", edit.Untyped, unchanged},
		{"cells", "text/csv", "a,b\r\n121,\"121\"\r\n", `,"`, edit.Untyped, "a,b\r\n\",\"\"\",\",\"\"\"\r\n"},
		{"another separator", "text/csv", "a;b\n121;2", "1,5", edit.Untyped, "a;b\n1,5;2"},
		{"an empty row", "text/csv", "a\n121\n", "", edit.Untyped, "a\n\"\"\n"},
		{"a line", "text/plain", "id 121\r\n", "<7>", edit.Untyped, "id <7>\r\n"},
		{"a line break", "text/plain", "id 121", "\n", edit.Untyped, unchanged},
		{"a byte order mark", "", "\ufeff[121]", "7", edit.Untyped, "\ufeff[7]"},
		{"latin-1", "text/plain; charset=iso-8859-1", "\xe9 121", "ü", edit.Untyped, "\xe9 \xfc"},
		{"latin-1 that was ascii", "text/plain; charset=iso-8859-1", "a 121", "ü", edit.Untyped, "a \xfc"},
		{"not in latin-1", "text/plain; charset=iso-8859-1", "\xe9 121", "日", edit.Untyped, unchanged},
		{"json is utf-8 whatever it declares", "application/json; charset=iso-8859-1", `["é",121]`, "7", edit.Untyped, `["é",7]`},
		{"utf-16", "text/plain", "\xff\xfea\x001\x002\x001\x00", "7", edit.Untyped, "\xff\xfea\x007\x00"},
		{"multipart", formData, "121\r\n" + field("a", "\r\nContent-Length: 3", "121") + field("f", `; filename=""`, "121") + field("j", "", "[121]") + "--B--\r\n", "f1be", edit.Untyped,
			"121\r\n" + field("a", "\r\nContent-Length: 4", "f1be") + field("f", `; filename=""`, "121") + field("j", "", `["f1be"]`) + "--B--\r\n"},
		{"a boundary in a field", formData, field("a", "", "121") + "--B--", "\r\n--B", edit.Untyped, unchanged},
	} {
		t.Run(c.name, func(t *testing.T) {
			m := message(c.contentType, c.text)
			if got := edit.Body(m, swapping("121", c.replacement, c.t)); string(got) != c.want || string(m.Body) != c.text {
				t.Errorf("got  %q\nwant %q\nfrom %q", got, c.want, m.Body)
			}
		})
	}
}

func TestOnlyKeysAreRenamed(t *testing.T) {
	rename := map[string]string{"a": `b"`, "": "c"}
	if got, want := edit.Body(message("", `{"\u0061" :[{"a":null}]}`), &recorder{rename: rename}), `{"b\"" :[{"b\"":null}]}`; string(got) != want {
		t.Errorf("got %s, want %s", got, want)
	}
	for _, m := range []edit.Message{message(form, "a=1"), message("text/xml", "<a>1</a>"), message("text/csv", "a\n1")} {
		if got := edit.Body(m, &recorder{rename: rename}); got != nil {
			t.Errorf("%s became %s", m.Body, got)
		}
	}
}
