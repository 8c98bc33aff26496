package clients

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

const clean = "client_id,name,tier\n007,Ann Lee,gold\n1002,\"Ortiz, José\",\n1003,Bo,gold\n"

func parse(t testing.TB, name, text string, o Options) *List {
	t.Helper()
	list, err := read(t.Context(), name, strings.NewReader(text), o)
	if err != nil {
		t.Fatalf("%v, in %q", err, text)
	}
	return list
}

func ids(list *List) string {
	var all []string
	for c := range list.All() {
		all = append(all, c.ID)
	}
	return strings.Join(all, " ")
}

func skipped(list *List) string {
	_, _, problems := list.Skipped()
	var lines []string
	for _, p := range problems {
		lines = append(lines, fmt.Sprint(p.Line))
	}
	return strings.Join(lines, " ")
}

func gzipped(text string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = w.Write([]byte(text))
	w.Close()
	return out.String()
}

func utf16(text string, order unicode.Endianness, bom unicode.BOMPolicy) string {
	out, _ := unicode.UTF16(order, bom).NewEncoder().String(text)
	return out
}

func TestEveryFormatGivesTheSameList(t *testing.T) {
	swap := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }
	tabs := swap(", ", ", ", ",", "\t", `"`, "")
	for name, c := range map[string]struct{ text, skipped string }{
		"byte order mark":     {text: "\ufeff" + clean},
		"UTF-16 from Excel":   {text: utf16(strings.ReplaceAll(tabs, "\n", "\r\n"), unicode.LittleEndian, unicode.UseBOM)},
		"UTF-16, big end":     {text: utf16(clean, unicode.BigEndian, unicode.UseBOM)},
		"gzip":                {text: gzipped("\ufeff" + clean)},
		"CRLF":                {text: swap("\n", "\r\n")},
		"CR CR LF":            {text: swap("\n", "\r\r\n")},
		"lone CR":             {text: swap("\n", "\r")},
		"no last line ending": {text: strings.TrimSpace(clean)},
		"semicolons":          {text: swap(", ", ", ", ",", ";", `"`, "")},
		"tabs":                {text: tabs},
		"sep line":            {text: "sep=:\n" + swap(", ", ", ", ",", ":")},
		"blank rows":          {text: "\n \n" + swap("\n", "\n\n,,\n\"\",,\n")},
		"trailing separators": {text: swap("\n", ",,\n")},
		"empty end left out":  {text: swap(",\n", "\n")},
		"empty first column":  {text: "," + strings.TrimSuffix(swap("\n", "\n,"), ",")},
		"padding":             {text: swap(", ", ", ", ",", " ,\u00a0\t", "\n", " \n ")},
		"padded tabs":         {text: swap(", ", ", ", ",", " \t ")},
		"padding in id quote": {text: swap("007", `" 007 "`, "client_id", `" client_id"`)},
		"header's case":       {text: swap("client_id", "Client ID", "tier", "TIER")},
		"title":               {text: "Clients for December 2026\n" + clean},
		"title with commas":   {text: "Clients, all regions, 2026\n" + clean},
		"title from a sheet":  {text: "Clients,,\nExported:,2026-12-25,\n,,\n" + clean},
		"title of full width": {text: "Report,Weekly,2026\n" + clean, skipped: "1"},
		"PowerShell's type":   {text: "#TYPE System.Management.Automation.PSCustomObject\n" + clean},
		"comments":            {text: "# sorted by id, name, tier\n# 5\" disks\n" + swap("1003", "# more, \"soon\n1003")},
		"commented header":    {text: "# " + clean},
		"Markdown fence":      {text: "```csv\n" + clean + "```\n"},
		"row count":           {text: clean + "\n(3 rows affected)\n"},
		"totals":              {text: clean + "Total,3,\n", skipped: "5"},
		"footers":             {text: clean + "\nExported by Ann, 2026-12-25\nFor internal use only,,\n", skipped: "6 7"},
		"joined files":        {text: swap("1003", "\ufeffCLIENT_ID,name,tier\n1003")},
		"guarded ids":         {text: swap("007", `="007"`, "1002", `"=""1002"""`, "1003", "'1003")},
		"DOS end of file":     {text: clean + "\x1a"},
		"psql":                {text: " client_id | name | tier\n-----+----+----\n 007 | Ann Lee | gold\n 1002 | Ortiz, José |\n 1003 | Bo | gold\n(3 rows)\n"},
		"JSON lines":          {text: `{"client_id":"007","tier":"gold","name":"Ann Lee"}` + "\r\n\n" + `{"name":"Ortiz, Jos\u00e9","client_id":1002,"tier":null}` + "\n" + `{"client_id":" 1003","name":"Bo","tier":"gold"},`},
		"JSON array":          {text: "\ufeff" + `[{"client_id":"007","name":"Ann Lee","tier":"gold"},{"client_id":1002,"name":"Ortiz, José"},{"client_id":1003,"name":"Bo","tier":"gold"}]`},
		"indented objects":    {text: "{\n" + `"client_id":"007","name":"Ann Lee","tier":"gold"}{"client_id":1002,` + "\n" + `"name":"Ortiz, José"} {"client_id":1003,"name":"Bo","tier":"gold"}`},
	} {
		t.Run(name, func(t *testing.T) {
			want := parse(t, "a.csv", clean, Options{})
			for _, file := range []string{"a.csv", "a.txt", "standard input"} {
				for _, o := range []Options{{}, {Column: "client-id"}, {Needed: []string{"tier"}}} {
					got := parse(t, file, c.text, o)
					if ids(got) != "007 1002 1003" || got.Sum() != want.Sum() || skipped(got) != c.skipped {
						t.Fatalf("%s with %+v: ids %q, same sum %v, skipped lines %q", file, o, ids(got), got.Sum() == want.Sum(), skipped(got))
					}
				}
			}
		})
	}
}

func TestHeaderDetection(t *testing.T) {
	for _, c := range []struct {
		file, text string
		o          Options
		ids, col   string
	}{
		{file: "a.txt", text: "alice\nbob\n", ids: "alice bob"},
		{file: "a.txt.gz", text: gzipped("alice\nbob\n"), ids: "alice bob"},
		{file: "a.txt", text: "007\n7\nbob\n", ids: "007 7 bob"},
		{file: "a.txt", text: "a/b\nc d\nx,y\n<i>\n../z\n", ids: "a/b c d x,y <i> ../z"},
		{file: "a.txt", text: "\"1001\",\n\"1002\",\n", ids: "1001 1002"},
		{file: "a.txt", text: "1001,\n1002,\n", ids: "1001 1002"},
		{file: "a.txt", text: "#1001\n#1002\n", ids: "#1001 #1002"},
		{file: "a.txt", text: "# the big ones\n1001\n# and more\n1002\n", ids: "1001 1002"},
		{file: "a.txt", text: "{6F96-19FF}\n{7A01-22BC}\n", ids: "{6F96-19FF} {7A01-22BC}"},
		{file: "a.txt", text: "12e345\n9fe001\n", ids: "12e345 9fe001"},
		{file: "a.txt", text: "client-a\nuser_b\n", ids: "client-a user_b"},
		{file: "a.txt", text: "user\n1001.0\nTotal\n", o: Options{Separator: "none"}, ids: "user 1001.0 Total"},
		{file: "a.txt", text: "Client ID\nalice\nbob\n", ids: "alice bob", col: "Client ID"},
		{file: "a.txt", text: "customer\n1001\n1002\n", ids: "1001 1002", col: "customer"},
		{file: "a.txt", text: "client\nc1\n", ids: "c1", col: "client"},
		{file: "a.txt", text: "\nId\n--\n1001\n1002\n", ids: "1001 1002", col: "Id"},
		{file: "a.txt", text: "kunde\n1001\n", o: Options{Column: "Kunde"}, ids: "1001", col: "kunde"},
		{file: "a.csv", text: "1001\n1002\n", ids: "1001 1002"},
		{file: "a.csv", text: "1001\n", ids: "1001"},
		{file: "a.csv", text: "c9\nc10\n", ids: "c9 c10"},
		{file: "a.csv", text: "ann@a.example\nbo@b.example\n", ids: "ann@a.example bo@b.example"},
		{file: "a.csv", text: "kunde\n1001\n1002\n", ids: "1001 1002", col: "kunde"},
		{file: "a.csv", text: "client\nalice\nbob\n", ids: "alice bob", col: "client"},
		{file: "a.csv", text: "id\nuser\n1001\n", ids: "user 1001", col: "id"},
		{file: "a.csv", text: "Clients\nclient\n1001\n", ids: "1001", col: "client"},
		{file: "a.csv", text: "Clients, all\n\nid\n1001\n", ids: "1001", col: "id"},
		{file: "a.csv", text: "Weekly export 2026\nclient_id\nalice\n", ids: "alice", col: "client_id"},
		{file: "a.csv", text: "Column1\n1001\n", ids: "1001", col: "Column1"},
		{file: "a.csv", text: "user_id\nauth0|1\nauth0|2\n", ids: "auth0|1 auth0|2", col: "user_id"},
		{file: "a.csv", text: "id;\n1;\n2;\n", ids: "1 2", col: "id"},
		{file: "a.csv", text: "id,note\n1\n2\n3,x\n", ids: "1 2 3", col: "id"},
		{file: "a.csv", text: "id;note\n1\n2\n3;x\n", ids: "1 2 3", col: "id"},
		{file: "a.csv", text: "a,b,c\n1,2,3\n", ids: "1", col: "a"},
		{file: "a.csv", text: "kunde;2025;2026\n1;2,5;3,5\n2;1,5;4,5\n", ids: "1 2", col: "kunde"},
		{file: "a.csv", text: "Umsatz, netto\nkunde;ort\n1;Ulm\n2;Bonn\n", ids: "1 2", col: "kunde"},
		{file: "a.csv", text: "client,role,state\nalice,user,ID\nbob,member,WA\n", ids: "alice bob", col: "client"},
		{file: "a.csv", text: "Client:,Acme\n\nid,town\n1,Ulm\n", ids: "1", col: "id"},
		{file: "a.csv", text: "id,n\nalice,x\nid,n\n1,2\n", ids: "alice 1", col: "id"},
		{file: "a.csv", text: "who,pet\nalice,cat\n", o: Options{Needed: []string{"pet"}}, ids: "alice", col: "who"},
		{file: "a.csv", text: "who,pet\nalice,cat\n", o: Options{Column: "pet"}, ids: "cat", col: "pet"},
		{file: "a.csv", text: "Client\nname,client\nAnn,1\nBo,2\n", o: Options{Column: "client"}, ids: "1 2", col: "client"},
		{file: "a.csv", text: ",id\n0,1001\n1,1002\n", o: Options{Column: "id"}, ids: "1001 1002", col: "id"},
		{file: "a.csv", text: "id~a,b\n1~x,y\n", o: Options{Separator: "~"}, ids: "1", col: "id"},
		{file: "a.csv", text: "id\ta\n1,2\tx\n", o: Options{Separator: `\t`}, ids: "1,2", col: "id"},
		{file: "a.csv", text: "note,id,n\n\"two\nlines\",5,6\n", o: Options{Column: "id"}, ids: "5", col: "id"},
		{file: "a.csv", text: "id,n\n1,2\n\"two\nlines\",5\n", ids: "1 two\nlines", col: "id"},
		{file: "a.csv", text: "slug,dc\nacme,east\nglobex,west\n", ids: "acme globex", col: "slug"},
		{file: "a.tsv", text: "shop\tsize\nacme\t1\nglobex\t2\n", ids: "acme globex", col: "shop"},
		{file: "a.csv", text: "id,address\n1,\"2 Main St\nUlm, DE\"\n", ids: "1", col: "id"},
		{file: "a.txt", text: "1001\n1002  # Ann\nStore # 3\n", ids: "1001 1002 Store # 3"},
		{file: "a.json", text: `["007", 9007199254740993]`, ids: "007 9007199254740993"},
		{file: "a.jsonl", text: `{"n":1,"clientId":18446744073709551615}` + "\n" + `{"client_id":"b"}`, o: Options{Column: "Client ID"}, ids: "18446744073709551615 b", col: "clientId"},
	} {
		t.Run(fmt.Sprintf("%s %q", c.file, c.text), func(t *testing.T) {
			if got := parse(t, c.file, c.text, c.o); ids(got) != c.ids || got.IDColumn() != c.col || skipped(got) != "" {
				t.Errorf("ids %q in column %q, skipped lines %q; want %q in %q", ids(got), got.IDColumn(), skipped(got), c.ids, c.col)
			}
		})
	}
}

func TestWarnings(t *testing.T) {
	for _, c := range []struct{ text, column, says string }{
		{text: "slug,dc\nacme,east\n", says: "line 1 is taken for the header: if it is a client, add a header above it"},
		{text: "slug,dc\nacme,east\n", column: "slug"},
		{text: "name,Client ID\nAnn,1\n", says: `the ids are read from the first column, and not from "Client ID": choose with --client-column`},
		{text: `{"tier":"a","id":1}`, says: `the ids are read from the first column, and not from "id": choose with --client-column`},
		{text: "name,Client ID\nAnn,1\n", column: "name"},
		{text: "client,account_id\nc1,1\n"},
		{text: clean},
	} {
		if got := strings.Join(parse(t, "a.csv", c.text, Options{Column: c.column}).Warnings(), "|"); got != c.says {
			t.Errorf("%q with column %q: got %q, want %q", c.text, c.column, got, c.says)
		}
	}
}
