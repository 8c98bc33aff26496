package clients

import (
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

// Cells hold "secret" or 4242, which no message may repeat.
func quotesACell(message string) bool {
	return strings.Contains(message, "secret") || strings.Contains(message, "4242")
}

func TestAmbiguousOrInvalidListsAreRejected(t *testing.T) {
	long := strings.Repeat("4242,secret\n", 20000)
	for name, c := range map[string]struct {
		file, text string
		o          Options
		says       string // the message's parts in order, separated by ...
	}{
		"empty":                  {text: "", says: "no clients"},
		"blank":                  {text: "\ufeff\r\n,,\n", says: "no clients"},
		"header alone":           {text: "client_id,name\n", says: "no clients"},
		"empty array":            {text: "[]", says: "no clients"},
		"all malformed":          {text: "id,name\n,secret\n", says: "no clients...line 2: the id is empty"},
		"no header":              {text: "4242,secret\n4243,Bo\n", says: "line 1...header...--client-column"},
		"no header, named":       {text: "4242,secret\n4243,Bo\n", o: Options{Column: "id"}, says: "line 1...header"},
		"no header, words":       {text: "secret,user\nbob,user\n", says: "line 1...--client-column"},
		"no header, gaps":        {text: "secret,n/a,-\nbob,1,2\n", says: "line 1...--client-column"},
		"words, in a txt":        {file: "a.txt", text: "secret,free\nbob,1\n", says: "line 1...--client-column"},
		"no header, in a txt":    {file: "a.txt", text: "4242\tsecret\n4243\tBo\n", says: "line 1...--client-separator none"},
		"ids on one line":        {file: "a.txt", text: "4242,4243,4244", says: "line 1 has several cells"},
		"words alone":            {text: "secret\nbob\n", says: "line 1 may be...--client-column...--client-separator none"},
		"a word above numbers":   {file: "a.txt", text: "secret\n4242\n4243\n", says: "line 1 may be"},
		"a name above words":     {file: "a.txt", text: "user\nsecret\n", says: "line 1 may be"},
		"title and no header":    {file: "a.txt", text: "Export of 2026-12-25\n4242\n4243\n", says: "line 1 may be"},
		"title above words":      {file: "a.txt", text: "Our best clients\nsecret\nbob\n", says: "line 1 may be"},
		"title or header":        {text: "Clients\nsecret\n4242\n", says: "may be"},
		"a data frame's header":  {text: "0\n4242\n4243\n", says: "line 1 may be"},
		"a data frame's index":   {text: ",id\n0,4242\n1,4243\n", says: `line 1...no name...--client-column..."id"`},
		"client above header":    {text: "4242,secret\nid,name\n4243,Bo\n", says: "line 1"},
		"no such column":         {text: "id,name\n4242,secret\n", o: Options{Column: "cid"}, says: `no column "cid"..."id", "name"...--client-column`},
		"no such key":            {text: `{"id":4242}`, o: Options{Column: "cid"}, says: `no column "cid"..."id"...--client-column`},
		"no columns":             {file: "a.txt", text: "4242\n", o: Options{Column: "cid"}, says: "no header...--client-column"},
		"column twice":           {text: "id,id\n4242,4243\n", o: Options{Column: "id"}, says: "columns 1 and 2"},
		"joined out of order":    {text: "id,name\n4242,secret\nname,id\nBo,1\n", says: "line 3...another order"},
		"a column of none":       {text: "id\n1\n", o: Options{Column: "id", Separator: "none"}, says: "leave out --client-column"},
		"wrong separator":        {text: "id,name\n4242,secret\n", o: Options{Separator: ";"}, says: "line 1 is one cell...--client-separator"},
		"rows quoted whole":      {text: "\"id,name\"\n\"4242,secret\"\n", says: "line 1 is one cell"},
		"bad separator":          {text: "id\n1\n", o: Options{Separator: ";;"}, says: "--client-separator"},
		"unknown separator":      {text: "id~name\n4242~secret\n4243~Bo\n", says: "another character...--client-separator"},
		"aligned":                {file: "a.txt", text: "Id    Name\n--    ----\n4242  secret\n", says: "spaces...--client-separator"},
		"spaces":                 {text: "id name\n4242 secret\n", says: "spaces"},
		"rounded":                {text: "id\n1\n4.242E+11\n", says: "line 3...rounded...as text"},
		"rounded, in German":     {text: "id;a\n4,242E+11;x\n", says: "line 2...rounded"},
		"rounded, in JSON":       {text: `{"id":4242e21}`, says: "line 1...rounded"},
		"decimals":               {text: "id\n4242.0\n", says: "line 2...1001.0"},
		"thousands":              {text: "id,a\n\"4,242\",x\n", says: "line 2...1,001"},
		"quote never closed":     {text: "id,name\n1,Ann\n2,\"secret\n3,Bo\n", says: "line 3...quote is not closed"},
		"quote in the first row": {text: "id,name\n2,\"secret\n3,Bo\n", says: "line 2...quote is not closed"},
		"quote in the header":    {text: "id,\"name\n2,secret\n", says: "line 1...quote is not closed"},
		"quote closed far below": {text: "id,name\n2,\"secret\n" + strings.Repeat(long, 6) + "\"\n", says: "line 2...quote is not closed"},
		"quote closed by next":   {text: "id,name\n2,\"secret\n3,\"Bo\"\n", says: "line 2...quote is not closed"},
		"two stray quotes":       {text: "id,name\n1,\"secret\n2,Bo\n3,Cy\"\n4,Di\n", says: "line 2...quote is not closed"},
		"stray quotes in a txt":  {file: "a.txt", text: "1\n\"2\n3\"\n4\n", says: "line 2...quote is not closed"},
		"Windows-1252":           {text: "id,name\n1,Ann\n2,secret\xe9\n", says: "line 3 is not UTF-8"},
		"1252 after a mark":      {text: "\ufeffid,name\n2,secret\xe9\n", says: "line 2 is not UTF-8"},
		"1252 in an array":       {text: "[\n\"secret\xe9\"]", says: "line 2 is not UTF-8"},
		"UTF-16 with no mark":    {text: utf16("id\n1\n", unicode.LittleEndian, unicode.IgnoreBOM), says: "line 1 is not UTF-8"},
		"workbook":               {text: "PK\x03\x04secret", says: "workbook...CSV"},
		"login page":             {text: "<!DOCTYPE html>\n<p>secret\n", says: "HTML"},
		"cut gzip":               {text: gzipped("id,name\n" + long)[:400], says: "cut short"},
		"cut array":              {text: "[{\"id\":1},\n{\"id\":4242}", says: "cut short"},
		"broken array":           {text: "[{\"id\":1},\n{\"id\":secret}]", says: "not valid from line"},
		"arrays as rows":         {text: "[1,\"secret\"]\n[2,\"Bo\"]\n", says: "line 2...more follows"},
		"wrapped array":          {text: `{"clients":[{"id":4242}]}`, says: "neither a string nor a number"},
		"endless line":           {text: "id\n" + strings.Repeat("4242", 1<<19), says: "line 2 is over 1 MiB"},
		"endless value":          {text: `["` + strings.Repeat("4242", 1<<20), says: "over 1 MiB"},
	} {
		t.Run(name, func(t *testing.T) {
			list, err := read(t.Context(), c.file, strings.NewReader(c.text), c.o)
			if err == nil {
				t.Fatalf("read as %.80q in column %q", ids(list), list.IDColumn())
			}
			rest := err.Error()
			for part := range strings.SplitSeq(c.says, "...") {
				var found bool
				_, rest, found = strings.Cut(rest, part)
				if !found || quotesACell(err.Error()) {
					t.Fatalf("got %q, want %q and no cell", err, c.says)
				}
			}
		})
	}
}

func TestBadRowsAreReportedAndSkipped(t *testing.T) {
	for name, c := range map[string]struct {
		text, column, ids, lines string
		repeated, malformed      int
	}{
		"table": {
			text: "id,name\n1001,Ann\n,secret\n1001,again\n42\x0042,x\n42\r42,x\n4242,secret,more\n4242,\"secret\" x\n" +
				"1002,\"two\nlines\"\nNULL,x\n\"42\n\t42\",x\n#4242,x\n1003,5\" disk\n10",
			ids: "1001 1002 1003", lines: "3 4 5 6 7 8 11 12 14 16", repeated: 1, malformed: 9,
		},
		"one column": {
			text: "id\n1\n4242,secret\n2\n2\n" + strings.Repeat("4242", 300) + "\n\nSent from my phone\n",
			ids:  "1 2", lines: "3 5 6 8", repeated: 1, malformed: 3,
		},
		"JSON lines": {
			text: "cret\"}\n" + strings.Join([]string{
				`{"id":1}`, `{"id":"1"}`, `{"id":null}`, `{"name":"secret"}`, `{"id":[4242]}`, `{"id":true}`,
				`{"id":4242,"id":4243}`, `{"id":"42\t42"}`, `{"id":2}`, `{"id":"secret`,
			}, "\n"),
			ids: "1 2", lines: "1 3 4 5 6 7 8 9 11", repeated: 1, malformed: 8,
		},
		"a word for a title":         {text: "Export\nclient\nc1\n", ids: "c1", lines: "1", malformed: 1},
		"a total in the id's column": {text: "name,id\nAnn,1\nTotal,1\n", column: "id", ids: "1", lines: "3", malformed: 1},
		"late header":                {text: "secret,x\n\nid,n\nbob,y\n", ids: "bob", lines: "1", malformed: 1},
		"array":                      {text: "[\n {\n  \"id\": 1\n },\n {\n  \"id\": 1\n },\n null\n]", ids: "1", lines: "5 8", repeated: 1, malformed: 1},
		"many": {
			text: "id,a\n" + strings.Repeat("1,x\n", 50) + ",x\n",
			ids:  "1", lines: "3 4 5 6 7 8 9 10 11 12 52", repeated: 49, malformed: 1,
		},
	} {
		t.Run(name, func(t *testing.T) {
			list := parse(t, "a", c.text, Options{Column: c.column})
			repeated, malformed, problems := list.Skipped()
			if ids(list) != c.ids || skipped(list) != c.lines || repeated != c.repeated || malformed != c.malformed || quotesACell(fmt.Sprint(problems)) {
				t.Errorf("ids %q, %d repeated, %d malformed: %v", ids(list), repeated, malformed, problems)
			}
		})
	}
}
