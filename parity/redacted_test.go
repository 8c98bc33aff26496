package parity_test

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"pgregory.net/rapid"

	"github.com/darkfork/darkfork/internal/seeded"
)

// Values come in families of near ones, as JSON, so that a change is often within the threshold.
var families = [][]string{
	{`4000`, `4100`, `4100.5`, `9000.5`, `"4000"`},
	{`990`, `999`, `1001`, `999.5`},
	{`100`, `103`, `"100"`, `"100.00"`, `"103.00"`, `7`},
	{`77120455`, `77120456`, `77120455.5`},
	{`1798500000`, `1798500001`, `1798500000.25`},
	{`51.501364`, `51.501365`, `51.5`},
	{`"2026-12-24"`, `"2026-12-24T00:00:00Z"`, `"2026-12-24T21:00:07Z"`, `"2026-12-24T21:00:08Z"`},
	{`"Quill"`, `"QUILL"`, `"Ida Quill"`, `"Ida Lind"`, `"Bo Lind"`, `"Иван"`, `"m@example.com"`, `""`, `null`},
}

var someKeys = []string{"v", "total", "status", "id", "nom", "created", "position", "members", "Order Total", "Ida Quill"}

type row []string

// asFloats returns rows as a service writes them that keeps its numbers in floats.
func asFloats(rows []row) (out []row) {
	for _, r := range rows {
		r = slices.Clone(r)
		for i, value := range r {
			if strings.Trim(value, "0123456789") == "" {
				r[i] += ".0"
			}
		}
		out = append(out, r)
	}
	return out
}

func (r row) value(i int) gjson.Result { return gjson.Parse(r[i]) }

func (r row) text(i int) string {
	if v := r.value(i); v.Type != gjson.Number {
		return v.Str
	}
	return r.value(i).Raw
}

// tableWriters give a table in each format, by its content type.
var tableWriters = map[string]func(keys []string, rows []row) string{
	"application/json": func(keys []string, rows []row) string {
		return "[" + joinRows(keys, rows, "{%s}", ",", ",", func(key string, r row, i int) string { return `"` + key + `":` + r.value(i).Raw }) + "]"
	},
	"text/xml": func(keys []string, rows []row) string {
		return "<rows>" + joinRows(keys, rows, "<row>%s</row>", "", "", func(key string, r row, i int) string {
			return fmt.Sprintf("<%s>%s</%[1]s>", strings.ReplaceAll(key, " ", ""), r.text(i))
		}) + "</rows>"
	},
	"text/csv": func(keys []string, rows []row) string {
		return strings.Join(keys, ",") + "\n" + joinRows(keys, rows, "%s", "\n", ",", func(_ string, r row, i int) string { return r.text(i) })
	},
	"text/html": func(keys []string, rows []row) string {
		return "<table>" + joinRows(keys, rows, "<tr>%s", "", "", func(key string, r row, i int) string { return `<td class="` + key + `">` + r.text(i) })
	},
	"application/x-www-form-urlencoded": func(keys []string, rows []row) string {
		return joinRows(keys, rows, "%s", "&", "&", func(key string, r row, i int) string { return url.QueryEscape(key) + "=" + url.QueryEscape(r.text(i)) })
	},
	"text/plain": func(keys []string, rows []row) string {
		return "lines\n" + joinRows(keys, rows, "%s", "\n", " ", func(_ string, r row, i int) string { return cmp.Or(r.text(i), "-") })
	},
}

func joinRows(keys []string, rows []row, wrapper, betweenRows, betweenCells string, cell func(key string, r row, i int) string) string {
	var all []string
	for _, r := range rows {
		var cells []string
		for i, key := range keys {
			cells = append(cells, cell(key, r, i))
		}
		all = append(all, fmt.Sprintf(wrapper, strings.Join(cells, betweenCells)))
	}
	return strings.Join(all, betweenRows)
}

func TestRedactionChangesNoVerdict(t *testing.T) {
	t.Parallel()
	types := []string{"application/json", "application/json", "text/xml", "text/csv", "text/html", "application/x-www-form-urlencoded", "text/plain"}
	rules := []string{"", "", "{path: $, unordered: true}", "{path: $..v, ignore: true}", "{path: $, exact: true}", "{path: $, optional: true}"}
	verdicts := map[string]int{}
	seeded.Check(t, func(rt *rapid.T) {
		for range 10 {
			contentType := rapid.SampledFrom(types).Draw(rt, "type")
			keys := rapid.SliceOfNDistinct(rapid.SampledFrom(someKeys), 2, 4, rapid.ID).Draw(rt, "keys")
			prod := make([]row, rapid.IntRange(1, 3).Draw(rt, "rows"))
			var columns []*rapid.Generator[string]
			for j := range keys {
				columns = append(columns, rapid.SampledFrom(rapid.SampledFrom(families).Draw(rt, "family")))
				for i := range prod {
					prod[i] = append(prod[i], columns[j].Draw(rt, "value"))
				}
			}
			// The control leg, if there is one, varies where the test path does.
			changed, column := rapid.IntRange(0, len(prod)-1).Draw(rt, "row"), rapid.IntRange(0, len(keys)-1).Draw(rt, "column")
			rule := rapid.SampledFrom(rules).Draw(rt, "rule")
			texts, outOfOrder, values := []string{tableWriters[contentType](keys, prod)}, strings.Contains(rule, "unordered"), []string{}
			for _, r := range prod {
				values = append(values, r[column])
			}
			for leg := range rapid.IntRange(1, 2).Draw(rt, "other legs") {
				rows := slices.Clone(prod)
				rows[changed] = slices.Clone(rows[changed])
				rows[changed][column] = columns[column].Draw(rt, "new value")
				values = append(values, rows[changed][column])
				if leg == 0 && rapid.IntRange(0, 3).Draw(rt, "numbers") == 3 {
					rows = asFloats(rows)
				}
				if rapid.IntRange(0, 3).Draw(rt, "order") == 3 {
					slices.Reverse(rows)
					outOfOrder = outOfOrder || leg == 1
				}
				texts = append(texts, tableWriters[contentType](keys, rows))
			}
			if (outOfOrder || slices.Contains(keys, "Ida Quill")) && mayMatchAroundADifference(values) {
				continue
			}
			o := options(rt, "rules: ["+rule+"]")
			stored := recorded(t, contentType, texts...)
			want, got := run(rt, o, lines(unredacted(contentType, texts...))).Verdict, run(rt, o, lines(stored)).Verdict
			// To the control leg, a personal value's shape is its token's kind. And it excuses no value
			// that is hidden for the sake of another: an equal id, or a date that a rule may match with it.
			isPersonal := strings.Contains(stored.test+stored.prod+stored.more, "[name:") || slices.Contains(values, `"m@example.com"`)
			if got != want && (len(texts) == 2 || !isPersonal && (got == pass || !outOfOrder && !repeatsElsewhere(prod, column, values))) {
				rt.Fatalf("%s unredacted, and %s redacted, under [%s]:\n%s\n%s", want, got, rule, strings.Join(texts, "\n--\n"), stored.line())
			}
			verdicts[string(got)]++
		}
	})
	if !t.Failed() && min(verdicts["pass"], verdicts["fail"]) < 200 {
		t.Errorf("the cases are one-sided: %v", verdicts)
	}
}

func repeatsElsewhere(rows []row, column int, values []string) bool {
	return slices.ContainsFunc(rows, func(r row) bool {
		return slices.ContainsFunc(slices.Delete(slices.Clone(r), column, column+1), func(v string) bool { return slices.Contains(values, v) })
	})
}

// mayMatchAroundADifference reports whether a column has two long whole numbers and a fraction. The
// two are compared exactly. But out of order each could be matched with the fraction, and under a hidden
// key, those that the fraction made readable pass for quantities.
func mayMatchAroundADifference(values []string) bool {
	isFraction := func(value string) bool { return strings.HasSuffix(value, ".5") }
	whole := slices.DeleteFunc(slices.Clone(values), func(value string) bool { return len(value) < 4 || strings.Trim(value, "0123456789") != "" })
	slices.Sort(whole)
	return len(slices.Compact(whole)) > 1 && slices.ContainsFunc(values, isFraction)
}

func unredacted(contentType string, texts ...string) pair {
	leg := func(text string) string {
		if contentType == "application/json" {
			return `"status":200,"json":` + text
		}
		return textLeg(contentType, text)
	}
	p := pair{prod: leg(texts[0]), test: leg(texts[1])}
	if len(texts) > 2 {
		p.more = `,"control":{` + leg(texts[2]) + `}`
	}
	return p
}

func TestARuleThatNamesAHiddenKeyNeverPasses(t *testing.T) {
	for _, c := range []struct{ contentType, prod, test, rule string }{
		{csv, "Isin,Foo\na,1.50", "Isin,Foo\na,1.51", `{path: "$[*].Foo", exact: true}`},
		{csv, "isin,foo,2025\na,1.50,1", "isin,foo,2025\na,1.51,1", `{path: "$[*].foo", exact: true}`},
		{csv, "Lot,Foo\n101,1.5\n102,9.5", "Lot,Foo\n102,1.5\n101,9.5", `{path: $, key: [Lot]}`},
		{"", `{"order":{"Foo":10.5}}`, `{"order":{"Foo":10.6}}`, `{path: $..Foo, exact: true}`},
		{"", `{"accounts":{"foo":10.5}}`, `{"accounts":{"foo":10.6}}`, `{path: $..foo, exact: true}`},
		{html, "<span id=Payout>12.50", "<span id=Payout>12.51", `{path: "$..['span#Payout']", exact: true}`},
	} {
		stored := lines(recorded(t, c.contentType, c.prod, c.test))
		with, without := run(t, options(t, "rules: ["+c.rule+"]"), stored), run(t, options(t, ""), stored)
		if with.Verdict != fail || without.Verdict != pass || len(with.Warnings) == 0 {
			t.Errorf("%s: %s with the rule and %s without, and the warnings are %q", c.rule, with.Verdict, without.Verdict, with.Warnings)
		}
	}
}
