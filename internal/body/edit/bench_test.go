package edit_test

import (
	"strings"
	"testing"

	"github.com/darkfork/darkfork/internal/body/edit"
)

// A lookup replaces the leaves that equal id.
type lookup struct{ id string }

func (lookup) Open(edit.Step) (string, bool) { return "", false }
func (lookup) Close()                        {}

func (l lookup) Leaf(v edit.Value) (edit.Value, bool) {
	return edit.Value{Text: "70000"}, v.Text == l.id
}

func BenchmarkBody(b *testing.B) {
	const size = 1 << 20
	for _, c := range []struct{ name, contentType, head, item, tail string }{
		{"json", "application/json", "[", `{"id":121,"name":"Mara Lind","tags":["a","b"],"price":12.5},`, "0]"},
		{"json lines", "application/x-ndjson", "", `{"id":121,"name":"Mara Lind","price":12.5}` + "\n", ""},
		{"form", form, "", "id=121&name=Mara+Lind&", ""},
		{"xml", "text/xml", "<r>", `<order id="121"><name>Mara Lind</name><price>12.5</price></order>`, "</r>"},
		{"html", "text/html", "<table>", "<tr class=row>\n <td><a href=\"/orders\">121</a></td><td>Mara Lind</td></tr>", "</table>"},
		{"csv", "text/csv", "id,name,price\n", "121,\"Lind, Mara\",12.5\n", ""},
		{"text", "text/plain", "", "an order of Mara Lind\n121\n", ""},
		{"multipart", formData, field("id", "", "121") + "--B\r\nContent-Disposition: form-data; name=f; filename=f\r\n\r\n", "\x89PNG\r\n", "\r\n--B--"},
		{"protobuf", everything, "", wire("Everything", `{"children":[{"i64":"121","someText":"Mara Lind","account":{"balance":"5"}}]}`), ""},
	} {
		m := answer("", c.contentType, c.head+strings.Repeat(c.item, size/len(c.item))+c.tail)
		for _, v := range []lookup{{"none"}, {"121"}} {
			b.Run(c.name+"/"+v.id, func(b *testing.B) {
				b.SetBytes(int64(len(m.Body)))
				b.ReportAllocs()
				for b.Loop() {
					if edited := edit.Body(m, v); (edited == nil) != (v.id == "none") {
						b.Fatalf("the edited body has %d bytes", len(edited))
					}
				}
			})
		}
	}
}
