package table_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"unicode"

	"github.com/tidwall/gjson"

	"github.com/darkfork/darkfork/parity/report"
	"github.com/darkfork/darkfork/parity/table"
)

var tokenDigits = regexp.MustCompile(`:[0-9a-f]{16}\]`)

// writtenRows returns the differing rows as JSON lines, without the digits of their tokens.
func writtenRows(t *testing.T, prod, test string, o table.Options) string {
	o.Rows = filepath.Join(t.TempDir(), "rows.jsonl")
	must(diff(t, prod, test, table.Table{}, o))
	return tokenDigits.ReplaceAllString(string(must(os.ReadFile(o.Rows))), "]")
}

func TestACellIsShownOrHiddenAsItsTypeSuggests(t *testing.T) {
	t.Parallel()
	testTypedCells(t, options(t))
}

func testTypedCells(t *testing.T, o table.Options) {
	const parquet = `SELECT 7 AS id, 0.50::DECIMAL(9,2) AS fee, 25000::DOUBLE AS total, 0.1::FLOAT AS r, 'nan'::DOUBLE AS n, 80200112349876::DOUBLE AS konto,
		TIMESTAMPTZ '2026-03-01 10:00:00Z' AS seen, DATE '1984-02-03' AS d, {'status': 'paid', 'by': ['Mara'], 'qty': 4000} AS doc`
	const csv = "id;Unit Price;Сумма;r;n;ok;konto;agent;Имя клиента;Zofia Nowak\n7;4000;1250,50;.5;-inf;TRUE;12345678;007;Зофья;12\n"
	for prod, want := range map[string]string{
		parquet: `{"fee":0.50,"total":25000,"r":0.1,"n":"NaN","konto":"[number]","seen":"2026-03-01T10:00:00Z","d":"[date]","doc":{"status":"paid","by":["[word]"],"qty":4000}}`,
		csv:     `{"Unit Price":4000,"Сумма":1250.50,"r":0.5,"n":"-inf","ok":true,"konto":"[number]","agent":"[digits]","Имя клиента":"[word]","Zofia Nowak":12}`,
	} {
		empty := prod + " WHERE false"
		if !isQuery(prod) {
			empty, _, _ = strings.Cut(prod, "\n")
		}
		row := gjson.Parse(writtenRows(t, prod, empty, o))
		expect(t, row.Get("key").Raw+row.Get("prod").Raw, `{"id":"[number]"}`+want)
	}
}

func TestHowHiddenCellsDiffer(t *testing.T) {
	t.Parallel()
	const prod = `{"id":1,"a":"Mara Quill","b":"Mara Quill","c":"Zoë","d":"Mara","e":{"x":"Quill"},"f":{"x":"Quill","n":1},"g":"Mara","h":4000}`
	const test = `{"id":1,"a":"MARA QUILL","b":"Mara Qu","c":"ZoÃ«","d":"Tomas","e":{"x":"Quill "},"f":{"x":"QUILL","n":2},"g":null,"h":4100.5}`
	row := gjson.Parse(writtenRows(t, prod, test, options(t)))
	expect(t, row.Get("how").Raw, `{"a":"case","b":"cut","c":"encoding","d":"other","e":"spaces"}`)
	expect(t, row.Get("prod.h").Raw, "4000") // it is an amount, as the other side shows

	r := must(diff(t, prod, test, table.Table{}, options(t)))
	expect(t, fmt.Sprint(r.Columns[0].Examples[0].How, " ", r.Columns[1].Examples[0].How), "case cut")
}

func TestReadableOpensAColumnByAnyName(t *testing.T) {
	t.Parallel()
	o := options(t)
	o.Redactor = redactorThatOpens("id", "Товар", "sales_region", "$.doc.colour")
	const cells = `"товар":"Стул","Sales Region":"north","doc":{"colour":"red","by":"Mara"}}`
	got := writtenRows(t, `{"id":1,`+cells, `{"id":2,`+cells, o)
	expect(t, gjson.Get(got, "[key,prod]").Raw, `[{"id":1},{"товар":"Стул","Sales Region":"north","doc":{"colour":"red","by":"[word]"}}]`)
}

// randomWord returns eight letters of one script, in lower case.
func randomWord(r *rand.Rand) string {
	alphabets := [][2]rune{{'a', 'z'}, {'à', 'ö'}, {'а', 'я'}, {'α', 'ρ'}, {'א', 'ת'}, {'ب', 'غ'}, {'क', 'ह'}, {'ก', 'ฮ'}, {'ぁ', 'ん'}, {'一', '龥'}, {'가', '힣'}}
	alphabet, letters := alphabets[r.IntN(len(alphabets))], make([]rune, 8)
	for i := range letters {
		letters[i] = alphabet[0] + r.Int32N(alphabet[1]-alphabet[0]+1)
	}
	return string(letters)
}

// randomPeople returns two tables of names, one as CSV and one as a query, and every word of those names. The first
// column is the key. One row differs, and each side has one of its own.
func randomPeople(r *rand.Rand) (csv, query, key string, words []string) {
	name := func() string {
		first, last := []rune(randomWord(r)), randomWord(r)
		words = append(words, string(first), last)
		first[0] = unicode.ToUpper(first[0])
		return []string{string(first), last, string(first) + " " + last}[r.IntN(3)]
	}
	var columns, quoted []string
	for _, ending := range []string{"", "", " " + randomWord(r), "_id", "_total", " Date", "_value"} {
		columns = append(columns, randomWord(r)+ending)
		quoted = append(quoted, `"`+columns[len(columns)-1]+`"`)
	}
	row := func(key string) []string {
		cells := []string{key}
		for range columns[1:] {
			cells = append(cells, name())
		}
		return cells
	}
	shared := name()
	csv = fmt.Sprintf("%s,nested\n%s,\n%s,\n", strings.Join(columns, ","), strings.Join(row(shared), ","), strings.Join(row(name()), ","))
	values := func(key string) string {
		return fmt.Sprintf("('%s', {'%s': ['%s']})", strings.Join(row(key), "', '"), columns[1], name())
	}
	return csv, fmt.Sprintf("FROM (VALUES %s, %s) t(%s, nested)", values(shared), values(name()), strings.Join(quoted, ", ")), columns[0], words
}

func TestNoOutputHasANameWithoutReveal(t *testing.T) {
	t.Parallel()
	eachSeed(t, quickOrFull(1, 20), func(t *testing.T, r *rand.Rand) {
		csv, query, key, words := randomPeople(r)
		_, rows, _ := strings.Cut(csv, "\n")
		people := table.Table{Name: "people", Key: []string{key}, Prod: saveTable(t, "prod", csv), Test: saveTable(t, "test", query)}
		twice, headless := people, people
		twice.Name, twice.Prod = "twice", saveTable(t, "twice", csv+rows)
		headless.Name, headless.Prod = "headless", saveTable(t, "headless", rows)
		outputs := func(o table.Options, rowsFile string) string {
			var all strings.Builder
			must(0, people.Explain(t.Context(), &all, table.View{Subtree: 1}, o))
			o.Rows = filepath.Join(t.TempDir(), rowsFile)
			result := must(table.Run(t.Context(), table.Suite{Tables: []table.Table{people, twice, headless}}, o))
			for _, format := range report.Formats() {
				must(0, report.WriteTables(&all, format, result))
			}
			return strings.ToLower(all.String() + string(must(os.ReadFile(o.Rows))))
		}
		o := options(t)
		hidden := outputs(o, []string{"rows.csv", "rows.jsonl"}[r.IntN(2)])
		o.Reveal = true
		revealed, shown := outputs(o, "rows.jsonl"), 0
		for _, word := range words {
			if strings.Contains(hidden, word) {
				t.Errorf("%s is in %s", word, hidden)
			}
			if strings.Contains(revealed, word) {
				shown++
			}
		}
		if shown < len(words)/2 || !strings.Contains(hidden, key) { // a name has one or both of its two words
			t.Errorf("%d of %d words are revealed, and the key %s must be named in %s", shown, len(words), key, hidden)
		}
	})
}
