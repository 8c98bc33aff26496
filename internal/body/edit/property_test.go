package edit_test

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"encoding/xml"
	"fmt"
	"html"
	"io"
	"mime/multipart"
	"net/url"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"github.com/darkfork/darkfork/internal/body"
	"github.com/darkfork/darkfork/internal/body/edit"
	"github.com/darkfork/darkfork/internal/seeded"
)

// A writer makes a body of four values, with an encoder that is not the editor's.
type writer struct {
	name, contentType string
	runes             string // that a value may hold
	write             func(v []string) string
}

const (
	lineRunes = `a7é日😀 "'<>&;#%+=,\/]-` + "`\t"
	allRunes  = lineRunes + "\n"
)

func quote(text string) string {
	raw, _ := json.Marshal(text)
	return string(raw)
}

func escapeXML(text string) string {
	var b strings.Builder
	_ = xml.EscapeText(&b, []byte(text))
	return b.String()
}

func template(layout string, escape func(string) string) func([]string) string {
	return func(v []string) string {
		return fmt.Sprintf(layout, escape(v[0]), escape(v[1]), escape(v[2]), escape(v[3]))
	}
}

func table(separator rune) func([]string) string {
	return func(v []string) string {
		var b strings.Builder
		w := csv.NewWriter(&b)
		w.Comma = separator
		_ = w.WriteAll([][]string{{"a", "b"}, v[:2], v[2:]})
		return b.String()
	}
}

func verbatim(text string) string { return text }

var (
	writeXML        = template("<s:r xmlns:s='u' a='%s'>\n <b>%s</b><b c=\"%s\"><d/>%s<!-- c --></b></s:r>", escapeXML)
	writeEverything = template(`{"someText":%s,"children":[{},{"child":{"texts":[%s]}}],"byName":{"k":{"ownerName":%s}},"free":{"a":[%s]}}`, quote)
)

var writers = []writer{
	{"json", "application/json", allRunes + "\r\x00", template(`{"a":%s,"b":[1.0,%s,{"c":%s}], "d":%s}`, quote)},
	{"json lines", "application/x-ndjson", allRunes, template("{\"a\":%s}\r\n[%s,%s]\n\n%s", quote)},
	{"form", form, allRunes + "\r\x00", template("a=%s&b=%s&c&a=%s&d=%s", url.QueryEscape)},
	{"xml", "text/xml", allRunes + "\r", writeXML},
	{"utf-16", "text/xml", allRunes, func(v []string) string {
		text, _ := unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(writeXML(v))
		return text
	}},
	{"cdata", "text/xml", allRunes, template("<r><a><![CDATA[%s]]></a><b><![CDATA[%s]]></b><b><![CDATA[%s]]><c/><![CDATA[%s]]></b></r>",
		strings.NewReplacer(">", "]]><![CDATA[>").Replace)},
	{"html", "text/html", allRunes, template("<title>%s</title><p>\n %s <input value='%s'><textarea>%s</textarea>", html.EscapeString)},
	{"script", "text/html", "a7é =-,", template("<script>\n %s\n%s\r\n</script><style>%s</style><script>%s", verbatim)},
	{"csv", "text/csv", allRunes, table(',')},
	{"csv with semicolons", "text/csv", allRunes, table(';')},
	{"tsv", "text/tsv", allRunes, table('\t')},
	{"text", "text/plain", lineRunes, template("%s\r\n%s\n\n%s\n%s", verbatim)},
	{"multipart", formData, allRunes, template(field("a", "", "%s")+field("f", `; filename="f"`, "\x00")+field("b", "", "%s")+field("b", "", "%s")+field("c", "", "%s")+"--B--", verbatim)},
	{"protobuf", everything, allRunes + "\r\x00", func(v []string) string { return wire("Everything", writeEverything(v)) }},
}

// treeOf returns what the scorer reads in a body. Protobuf has one spelling, and stays as it is.
func treeOf(contentType string, data []byte) (tree string) {
	switch contentType {
	case everything:
		return string(data)
	case formData:
		for r := multipart.NewReader(bytes.NewReader(data), "B"); ; {
			part, err := r.NextPart()
			if err != nil {
				return tree + err.Error()
			}
			content, _ := io.ReadAll(part)
			tree += fmt.Sprintf("%v %q\n", part.Header, content)
		}
	}
	format := body.Decode(contentType, data, func(f *body.Format, text []byte) (err error) {
		tree, err = f.Tree(text)
		return err
	})
	var value any
	if err := json.Unmarshal([]byte(tree), &value); format == nil || err != nil {
		return "unreadable: " + string(data)
	}
	return fmt.Sprintf("%s %#v", format.Name, value)
}

func TestOnlyTheReplacedLeavesOfATreeChange(t *testing.T) {
	for _, w := range writers {
		t.Run(w.name, func(t *testing.T) {
			inner := rapid.StringOfN(rapid.RuneFrom([]rune(w.runes)), 0, 50, -1)
			seeded.Check(t, func(t *rapid.T) {
				old, want := make([]string, 4), make([]string, 4)
				for i := range old {
					old[i] = "v" + strconv.Itoa(i) + inner.Draw(t, "old") + "."
					want[i] = old[i]
					if rapid.Bool().Draw(t, "replaced") {
						want[i] = "w" + inner.Draw(t, "new") + "."
					}
				}
				m := answer("", w.contentType, w.write(old))
				edited := edit.Body(m, &recorder{replace: func(v edit.Value) (edit.Value, bool) {
					if v.Text[0] != 'v' {
						return v, false
					}
					i := v.Text[1] - '0'
					return edit.Value{Text: want[i]}, want[i] != old[i]
				}})
				if edited == nil {
					edited = m.Body
				}
				got, wanted := treeOf(w.contentType, edited), treeOf(w.contentType, []byte(w.write(want)))
				if got != wanted || strings.HasPrefix(got, "unreadable") {
					t.Fatalf("%q became %q\ngot  %s\nwant %s", m.Body, edited, got, wanted)
				}
			})
		})
	}
}
