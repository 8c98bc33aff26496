package clients

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"github.com/darkfork/darkfork/internal/seeded"
)

func drawIDs(t *rapid.T) []string {
	kind := rapid.SampledFrom([]string{`[0-9]{1,12}`, `C-[0-9]{4}`, `[0-9][0-9a-f]{7}`, `[x-z][a-z]{2,6}`, `[a-z]{1,5}@[a-z]{2}\.example`})
	return rapid.SliceOfNDistinct(rapid.StringMatching(kind.Draw(t, "kind")), 1, 8, rapid.ID).Draw(t, "ids")
}

func TestRoundTrip(t *testing.T) {
	seeded.Check(t, func(rt *rapid.T) {
		flip := func(what string) bool { return rapid.Bool().Draw(rt, what) }
		pick := func(what string, from ...string) string { return rapid.SampledFrom(from).Draw(rt, what) }
		want := drawIDs(rt)
		notes := rapid.SliceOfN(rapid.StringMatching(`[a-c0-9é ,;|"\t#]{0,8}(\n [a-c]+ ["x,])?`), len(want), len(want)).Draw(rt, "notes")
		separator, pad, always := pick("separator", ",", ";", "\t", "|"), pick("padding", "", " "), flip("quote all")
		write := func(cells ...string) string {
			for i, c := range cells {
				if always || strings.ContainsAny(c, separator+"\"\n") || c != trim(c) {
					c = `"` + strings.ReplaceAll(c, `"`, `""`) + `"`
				}
				cells[i] = pad + c + pad
			}
			return strings.Join(cells, separator) + "\n"
		}
		text, objects := pick("title", "", "Weekly export, 2026\n", "# note\n\n")+write(pick("name", "client", "ID"), "note"), ""
		for i, id := range want {
			text += write(id, notes[i]) + pick("gap", "", "\n", separator+"\n")
			object, _ := json.Marshal(map[string]string{"id": id, "note": notes[i]})
			objects += string(object) + "\n"
		}
		text = strings.ReplaceAll(text+pick("footer", "", "(3 rows)\n"), "\n", pick("ending", "\n", "\r\n", "\r"))
		if flip("UTF-16") {
			text = utf16(text, unicode.LittleEndian, unicode.UseBOM)
		}
		for _, text := range []string{text, objects} {
			list, err := read(t.Context(), "a", strings.NewReader(text), Options{})
			if err != nil || ids(list) != strings.Join(want, " ") {
				rt.Fatalf("%q: %v, %+v", text, err, list)
			}
			for i, v := range values(t, list, "note") {
				if v.Text != notes[i] {
					rt.Fatalf("%q: note %d is %q, want %q", text, i, v.Text, notes[i])
				}
			}
		}
	})
}

func TestAListWithNoHeaderNeverLosesItsFirstClientSilently(t *testing.T) {
	seeded.Check(t, func(rt *rapid.T) {
		want := drawIDs(rt)
		more := rapid.SampledFrom([]string{`^$`, `,(gold|user|ID|no|[0-9]{1,3})`, `;[x-z]{3};[0-9]{2}`}).Draw(rt, "more")
		var text strings.Builder
		for _, id := range want {
			fmt.Fprintln(&text, id+rapid.StringMatching(more).Draw(rt, "cells"))
		}
		name := rapid.SampledFrom([]string{"a.csv", "a.txt"}).Draw(rt, "name")
		list, err := read(t.Context(), name, strings.NewReader(text.String()), Options{})
		if err == nil && ids(list) != strings.Join(want, " ") && len(list.Warnings()) == 0 || err != nil && name == "a.txt" && more == `^$` {
			rt.Fatalf("%q: %v, %+v", text.String(), err, list)
		}
	})
}

func FuzzRead(f *testing.F) {
	for _, seed := range []string{clean, "sep=;\r#t\r\"id\" ;a\r=\"1\";\"x\ry\"\r", "1\n2\n", `{"id":1,"a":[2]}`, `[{"id":"a"},2]`, ",id\n0,1\n"} {
		f.Add(seed, "", "", false)
		f.Add(seed, "id", "tab", true)
	}
	f.Fuzz(func(t *testing.T, text, column, separator string, txt bool) {
		name := map[bool]string{true: "a.txt"}[txt]
		list, err := read(t.Context(), name, strings.NewReader(text), Options{Column: column, Separator: separator})
		if err != nil {
			if strings.ContainsAny(err.Error(), "\r\n") {
				t.Fatalf("the error is not one line: %q", err)
			}
			return
		}
		seen, line := map[string]bool{}, 1
		for c := range list.All() {
			if c.ID == "" || c.ID != trim(c.ID) || strings.ContainsFunc(c.ID, unprintable) || seen[c.ID] || c.Line < line {
				t.Fatalf("got %+v", c)
			}
			seen[c.ID] = true
			line = c.Line
			for index := range list.columns {
				if v := c.Get(Column{index}); v.Missing != (v.Text == "") || v.JSON != "" && !json.Valid([]byte(v.JSON)) {
					t.Fatalf("got %+v", v)
				}
			}
		}
		if len(seen) != list.Len() || len(seen) == 0 {
			t.Fatalf("%d clients, and Len is %d", len(seen), list.Len())
		}
	})
}
