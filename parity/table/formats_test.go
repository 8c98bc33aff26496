package table_test

import (
	"bytes"
	"compress/gzip"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/unicode"

	"github.com/darkfork/darkfork/internal/s3test"
	"github.com/darkfork/darkfork/parity/table"
)

const (
	cleanCSV = "id,day,note,total\n1,2026-01-01,\"a, \"\"b\"\"\nc\",1.50\n2,2026-01-02,é;|,\n"
	firstRow = `SELECT 1 AS id, E'a, "b"\nc' AS note, 1.5 AS total`
	otherRow = `SELECT 'é;|' AS note, 2 AS id`
)

func gzipped(text string) string {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	must(w.Write([]byte(text)))
	must(0, w.Close())
	return b.String()
}

// A formatCase is cleanCSV's table saved in another way, or a broken file.
type formatCase struct {
	why      string
	files    map[string]string
	location string // relative to the files' folder, which is the default
	want     string // by default, both rows match
}

func oneFile(name, content string) map[string]string { return map[string]string{name: content} }

var partitioned = map[string]string{
	"t/day=2026-01-01/a.parquet": firstRow, "t/day=2026-01-02/b.parquet": otherRow, "t/_SUCCESS": "", "t/.a.crc": "x", "t/b.csv._COPYING_": "x", "t/_temporary/0/c": "x",
}

var formatCases = []formatCase{
	{why: "a byte order mark and CRLF", files: oneFile("a.csv", "\ufeff"+strings.ReplaceAll(cleanCSV, "\n", "\r\n"))},
	{why: "line ends of both kinds", files: oneFile("a.csv", "id,day,total,note\n1,2026-01-01,1.5,\"a, \"\"b\"\"\nc\"\r\n\r\n2,2026-01-02,,é;|\r\n")},
	{why: "semicolons, other order and case", files: oneFile("a.csv", "Total;NOTE; Day ;ID\n1,50;\"a, \"\"b\"\"\nc\";2026-01-01;1\n;\"é;|\";2026-01-02;2")},
	{why: "tabs", files: oneFile("a.txt", "id\tday\tnote\ttotal\n1\t2026-01-01\t\"a, \"\"b\"\"\nc\"\t1.5\n2\t2026-01-02\té;|\t\n")},
	{why: "every cell in quotes, and a separator at the end", files: oneFile("a.csv", `"id"|"day"|"note"|"total"|`+"\n"+`"1"|"2026-01-01"|"a, ""b""`+"\n"+`c"|"1.5"|`+"\n"+`"2"|"2026-01-02"|"é;|"|""|`+"\n\n")},
	{why: "gzip", files: oneFile("a.csv.gz", gzipped(cleanCSV))},
	{why: "parts with their own headers", files: map[string]string{"a.csv": "id,day,note,total\n1,2026-01-01,\"a, \"\"b\"\"\nc\",1.5\n", "b/c.csv": "note,id,day\né;|,2,2026-01-02\n", "d.csv": ""}},
	{why: "JSON lines with CRLF and a blank line", files: oneFile("a.json", `{"ID":1,"day":"2026-01-01","note":"a, \"b\"\nc","total":1.5}`+"\r\n\r\n"+`{"ID":2,"note":"\u00e9;|","day":"2026-01-02"}`)},
	{why: "partitions of Parquet", files: partitioned, location: "t"},
	{why: "a glob of files", files: partitioned, location: "t/*/*.parquet"},
	{why: "a glob of folders", files: partitioned, location: "t/day=2026-01-0[12]"},
	{why: "a partition above the table is no column", files: oneFile("v=2/a.csv", cleanCSV), location: "v=2"},
	{why: "partitions of CSV", files: map[string]string{"day=2026-01-01/a.csv": "id,note,total\n1,\"a, \"\"b\"\"\nc\",1.5\n", "day=2026-01-02/a.csv": "id,note\n2,é;|\n"}},
	{why: "a name with a quote and wildcards", files: map[string]string{"it's [1]/day=2026-01-01/*.parquet": firstRow, "it's [1]/day=2026-01-02/b.parquet": otherRow, "it's 1/day=1/c.parquet": otherRow}, location: "it's [1]"},

	{why: "no such file", location: "gone.csv", want: "error: gone.csv does not exist"},
	{why: "a glob that matches nothing", files: partitioned, location: "t/*.csv", want: "error: *.csv does not exist"},
	{why: "a Delta table", files: map[string]string{"a.parquet": firstRow, "_delta_log/0.json": "{}"}, want: "error: _delta_log marks a Delta"},
	{why: "a glob into one", files: map[string]string{"a.parquet": firstRow, "_delta_log/0.json": "{}"}, location: "*.parquet", want: "error: _delta_log marks a Delta"},
	{why: "two formats", files: map[string]string{"a.csv": cleanCSV, "b.parquet": firstRow}, want: "error: is Parquet, but"},
	{why: "another format", files: oneFile("a.xlsx", "PK\x03\x04\x00\x00"), want: "error: a.xlsx: this is not Parquet, CSV or JSON lines"},
	{why: "an empty Parquet file", files: oneFile("a.parquet", ""), want: "error: a.parquet: this does not begin as a Parquet file does"},
}

// readerCases depend on darkfork's own readers. Spark uses its own, and sparkErrors lists where they differ.
var readerCases = []formatCase{
	{why: "a spreadsheet's hint", files: oneFile("a.csv", "sep=,\n"+cleanCSV)},
	{why: "spaces after the commas", files: oneFile("a.csv", "id, day, note, total\n1, 2026-01-01, \"a, \"\"b\"\"\nc\", 1.5\n2, 2026-01-02, é;|, \n")},
	{why: "UTF-16", files: oneFile("a.csv", must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(cleanCSV)))},
	{why: "zstd, with no name to tell", files: oneFile("part-0", string(must(zstd.NewWriter(nil)).EncodeAll([]byte(cleanCSV), nil)))},

	{why: "a short row", files: oneFile("a.csv", cleanCSV+"3,mara@example.com\n"), want: "error: a.csv: line 5 has 2 cells, but the header has 4"},
	{why: "a long row", files: oneFile("a.csv", cleanCSV+"3,,,,\n"), want: "error: a.csv: line 5 has 5 cells"},
	{why: "a quote that is never closed", files: oneFile("a.csv", cleanCSV+"3,,\"mara@example.com,\n4,,,\n"), want: "error: a.csv: line 5: extraneous or missing \""},
	{why: "another encoding", files: oneFile("a.csv", cleanCSV+"3,,caf\xe9,\n"), want: "error: a.csv: line 5 is not UTF-8"},
	{why: "CR alone", files: oneFile("a.csv", "id,v\r1,a\r"), want: "error: its lines end in CR alone"},
	{why: "gzip that is cut", files: oneFile("a.csv.gz", gzipped(cleanCSV)[:50]), want: "error: a.csv.gz: unexpected EOF"},
	{why: "a line that is not JSON", files: oneFile("a.jsonl", "{\"id\":1}\n{\"id\":2,\"email\":\"mara@example.com\n"), want: "error: a.jsonl: line 2 is not one JSON object"},
	{why: "two objects on a line", files: oneFile("a.jsonl", `{"id":1}{"id":2}`), want: "error: a.jsonl: line 1 is not one JSON object"},
	{why: "an array", files: oneFile("a.json", `[{"id":1}]`), want: "error: a.json: line 1 is not one JSON object"},
	{why: "a key twice", files: oneFile("a.jsonl", `{"id":1,"ID":2}`), want: `error: line 1 has the key "ID" twice`},
	{why: "Parquet that is cut", files: oneFile("a.parquet", "PAR1 and no more of it"), want: "error: a.parquet"},
	{why: "parts whose types cannot be joined exactly", files: map[string]string{"a.parquet": "SELECT 9007199254740993 AS id", "b.parquet": "SELECT 1::DOUBLE AS id"},
		want: `error: "id" is a float in some files and exact in others`},
	{why: "nor of 32 bits", files: map[string]string{"a.parquet": "SELECT 16777217 AS id", "b.parquet": "SELECT 1::FLOAT AS id"}, want: `error: "id" is a float in some`},
	{why: "nor of two scales", files: map[string]string{"a.parquet": "SELECT 1::DECIMAL(38,2) AS id", "b.parquet": "SELECT 2.2549 AS id"}, want: `error: "id" has decimals of different scales`},
	{why: "nor a list and text", files: map[string]string{"a.parquet": "SELECT 1 AS id, ['a'] AS note", "b.parquet": "SELECT 2 AS id, 'mara@example.com' AS note"},
		want: "error: give one column different types"},
}

func (c formatCase) check(t *testing.T, root string, o table.Options) {
	want := c.want
	if want == "" {
		want = "pass matching=2"
	}
	got := outcome(diffSaved(t, table.Table{Prod: saveTable(t, "clean", cleanCSV), Test: strings.TrimSuffix(root+"/"+c.location, "/")}, o))
	expect(t, got, want)
	if strings.Contains(got, "mara@") {
		t.Errorf("the error quotes a row: %s", got)
	}
}

func (c formatCase) save(t *testing.T) string {
	dir := t.TempDir()
	for name, content := range c.files {
		save(t, dir, name, content)
	}
	return dir
}

func TestATableSavedAnotherWayIsTheSame(t *testing.T) {
	t.Parallel()
	for _, c := range append(formatCases, readerCases...) {
		t.Run(c.why, func(t *testing.T) {
			t.Parallel()
			c.check(t, c.save(t), options(t))
		})
	}
}

func TestAnEmptyLineOfOneColumnIsANull(t *testing.T) {
	t.Parallel()
	const withNull = "id\n\"a\nb\"\n\nc\n\n"
	expect(t, outcome(diff(t, withNull, `SELECT unnest([E'a\nb', NULL, 'c']) AS id`, table.Table{}, options(t))), "pass matching=3")
}

// testFormatsInS3 runs the cases whose result could depend on where the files are. put stores an object.
func testFormatsInS3(t *testing.T, bucket string, put func(location, content string)) {
	for i, c := range formatCases[4:] {
		t.Run(c.why, func(t *testing.T) {
			dir, root := c.save(t), "s3://"+bucket+"/"+string(rune('a'+i))
			for name := range c.files {
				put(root+"/"+name, string(must(os.ReadFile(filepath.Join(dir, name)))))
			}
			put(root+"-sibling/a.csv", "not a part of it")
			c.check(t, root, options(t))
		})
	}
}

func TestTablesInS3(t *testing.T) { testFormatsInS3(t, "tables", s3test.New(t, "tables").Put) }

func TestALinkedFolderIsPartOfATable(t *testing.T) {
	t.Parallel()
	dir := formatCase{files: oneFile("day=2026-01-01/a.parquet", firstRow)}.save(t)
	must(0, os.Symlink(formatCase{files: oneFile("b.parquet", otherRow)}.save(t), filepath.Join(dir, "day=2026-01-02")))
	formatCase{}.check(t, dir, options(t))
}

func TestTypesThatOnlyParquetHas(t *testing.T) {
	t.Parallel()
	const typed = `SELECT 1 AS id, TIMESTAMP_NS '2026-01-01 10:00:00.000000001' AS a, TIME '10:00:00.5' AS b,
		UUID '0f0f0f0f-0000-4000-8000-00000000000a' AS c, 18446744073709551615::UBIGINT AS d, MAP {'y': 1, 'x': 2} AS e`
	const row = "id,a,b,c,d,e\n1,2026-01-01T11:00:00.000000001+01:00,10:00:00.500,0F0F0F0F-0000-4000-8000-00000000000A,18446744073709551615,\"{\"\"x\"\":2,\"\"y\"\":1}\"\n"
	expect(t, outcome(diff(t, typed, row, table.Table{}, options(t))), "pass matching=1")
	r := must(diff(t, typed, strings.NewReplacer("001+", "002+", ".500", ".501", "0A,", "0B,", "615", "614", ":2,", ":3,").Replace(row), table.Table{}, options(t)))
	if len(r.Columns) != 5 {
		t.Errorf("only these differ: %+v", r.Columns)
	}
}
