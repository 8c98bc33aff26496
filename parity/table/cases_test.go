package table_test

import (
	"testing"

	"github.com/darkfork/darkfork/parity/table"
)

type diffCase struct {
	why, prod, test string
	spec            table.Table
	want            string
}

func tolerance(text string) table.Table {
	return table.Table{Tolerance: map[string]string{"v": text}}
}

func where(filter string) table.Table { return table.Table{Where: filter} }

const (
	people = "id,region,total,at,vip,odd name\n1,EU,9,2026-01-01T10:00:00+02:00,true,x\n2,US,10,2026-01-02,false,y\n3,,,,,\n" +
		"9007199254740993,O'Hara,100.5,2026-01-03,true,x\n"
	peopleTyped = `FROM (VALUES (1, 'EU', 9.0, TIMESTAMP '2026-01-01 08:00:00', true, 'x'), (2, 'US', 10, '2026-01-02', false, 'y'),
		(3, NULL, NULL, NULL, NULL, NULL), (9007199254740993, 'O''Hara', 100.5, '2026-01-03', true, 'x')) t(id, region, total, "at", vip, "odd name")`
)

var diffCases = []diffCase{
	// The delta and the verdict.
	{"one matches, one differs and one is missing", "id,v\n1,a\n2,b\n3,c\n", "id,v\n1,a\n2,x\n", table.Table{}, "fail matching=1 different=1 prod=1"},
	{"exactly the threshold passes", "id\n1\n2\n3\n4\n", "id\n1\n2\n3\n", table.Table{Threshold: "25%"}, "pass matching=3 prod=1"},
	{"just over it fails", "id\n1\n2\n3\n4\n", "id\n1\n2\n3\n", table.Table{Threshold: "24.99%"}, "fail matching=3 prod=1"},
	{"no shared key", "id\n1\n2\n", "id\n3\n4\n", table.Table{}, "fail prod=2 test=2"},
	{"two empty tables prove nothing", "id,v\n", "SELECT 1 AS id, 2 AS v WHERE false", table.Table{}, "inconclusive"},
	{"nor do two empty files", "", "", table.Table{}, "inconclusive"},
	{"an empty side fails under any threshold", "id,v\n1,a\n", "", table.Table{Threshold: "100%"}, "fail prod=1"},
	{"duplicate keys fail even where both sides have them", "id\n1\n1\n", "id\n1\n1\n", table.Table{}, "fail"},
	{"two null keys are duplicates", "id,v\n,a\n,b\n", "id,v\n,a\n", table.Table{}, "fail"},

	// Keys.
	{"a key has a time and a null", "id,at,v\n,2026-01-01T12:00:00+02:00,a\n1,,b\n",
		`FROM (VALUES (NULL, TIMESTAMPTZ '2026-01-01 10:00:00Z', 'a'), (1, NULL, 'b')) t(id, "at", v)`, table.Table{Key: []string{"id", "at"}}, "pass matching=2"},
	{"007 is not 7", "id\n007\n", "id\n7\n", table.Table{}, "fail prod=1 test=1"},
	{"nor is 7 007", "id\n7\n", "id\n007\n", table.Table{}, "fail prod=1 test=1"},
	{"nor is it the number 7", "SELECT '007' AS id", "SELECT 7 AS id", table.Table{}, "fail prod=1 test=1 type:id"},
	{"007 and 7 are no duplicates", "id\n007\n7\n", "SELECT unnest(['7', '007']) AS id", table.Table{}, "pass matching=2"},
	{"ids that only look like numbers", "id\n12e3\n120e2\nab\n", "id\n12e3\n120e2\nab\n", table.Table{}, "pass matching=3"},
	{"an id that was saved as a float", "id\n1.0\n2.0\n", "SELECT unnest([1, 2]) AS id", table.Table{}, "pass matching=2"},
	{"64-bit ids stay exact", "id\n9007199254740993\n", `{"id":9007199254740992}`, table.Table{}, "fail prod=1 test=1"},
	{"keys of two widths", "SELECT 1::INT AS id", "SELECT 1::BIGINT AS id", table.Table{}, "pass matching=1 type:id"},
	{"keys of two scales", "SELECT 1.5::DECIMAL(4,1) AS id", "SELECT 1.50::DECIMAL(9,2) AS id", table.Table{}, "pass matching=1 type:id"},
	{"the parts of a key do not run together", "a,b\n1,23\n", "a,b\n12,3\n", table.Table{Key: []string{"a", "b"}}, "fail prod=1 test=1"},

	// Numbers.
	{"spellings of a number", "id,v\n1,1.50\n2,1e3\n3,-0.0\n4,.5\n5,1.2E-7\n6,-12.5e1\n", "id,v\n1,1.5\n2,1000\n3,0\n4,0.50\n5,0.00000012\n6,-125\n", table.Table{}, "pass matching=6"},
	{"numbers that are not equal", "id,v\n1,10\n2,1e3\n3,-0.5\n4,0.05\n5,100\n", "id,v\n1,1\n2,1e4\n3,0.5\n4,0.5\n5,+100\n", table.Table{}, "fail different=5"},
	{"decimals stay exact", `{"id":1,"v":0.100000000000000000001}`, "id,v\n1,0.100000000000000000002\n", table.Table{}, "fail different=1"},
	{"text is not rounded to the other side's type", "SELECT 1 AS id, 2 AS v, 1.01 AS w", "id,v,w\n1,1.6,1.005\n", table.Table{}, "fail different=1"},
	{"decimals with no common type", "SELECT 1 AS id, 1::DECIMAL(38,0) AS v", "SELECT 1 AS id, 1.00000000000000000001::DECIMAL(38,20) AS v", table.Table{}, "fail different=1 type:v"},
	{"a float that lost an id's last digit", "SELECT 1 AS id, 9007199254740993 AS v", "SELECT 1 AS id, 9007199254740993::DOUBLE AS v", table.Table{}, "fail different=1 type:v"},
	{"the same against text", "id,v\n1,9007199254740993\n2,12345678901234567.89\n", "FROM (VALUES (1, 9007199254740993::DOUBLE), (2, 12345678901234567.89)) t(id, v)", table.Table{}, "fail different=2"},
	{"a float written with all its digits", "SELECT unnest([1, 2, 3]) AS id, 0.1::DOUBLE AS v", "id,v\n1,0.10000000000000001\n2,1.000000000000000056e-01\n3,0.1\n", table.Table{}, "pass matching=3"},
	{"a float32 widened either way", "SELECT unnest([1, 2]) AS id, 0.1::FLOAT AS v", "FROM (VALUES (1, 0.1::DOUBLE), (2, 0.1::FLOAT::DOUBLE)) t(id, v)", table.Table{}, "pass matching=2 type:v"},
	{"a float32 that rounded a whole number", "SELECT 1 AS id, 123456790 AS v", "SELECT 1 AS id, 123456790::FLOAT AS v", table.Table{}, "fail different=1 type:v"},
	{"one number does not make numbers of strings", `{"id":"1.10"}` + "\n" + `{"id":2}`, `{"id":"1.1"}` + "\n" + `{"id":2}`, table.Table{}, "fail matching=1 prod=1 test=1"},
	{"a float narrowed", "id,v\n1,0.123456789012\n", "SELECT 1 AS id, 0.123456789012::FLOAT AS v", table.Table{}, "fail different=1"},
	{"NaN equals NaN", "FROM (VALUES (1, 'nan'::DOUBLE), (2, '-inf')) t(id, v)", "FROM (VALUES (1, 'nan'::DOUBLE), (2, '-inf')) t(id, v)", table.Table{}, "pass matching=2"},
	{"in JSON too, bare or quoted", "FROM (VALUES (1, 'nan'::DOUBLE), (2, '-inf'), (3, 1)) t(id, v)", `{"id":1,"v":NaN}` + "\n" + `{"id":2,"v":"-Infinity"}` + "\n" + `{"id":3,"v":1}`, table.Table{}, "pass matching=3"},
	{"NaN is not null", "SELECT 1 AS id, 'nan'::DOUBLE AS v", "id,v\n1,\n", table.Table{}, "fail different=1"},
	{"what cannot be read is not null", "SELECT 1 AS id, NULL::INT AS v, NULL::DATE AS w UNION ALL SELECT 2, NULL, NULL", "id,v,w\n1,oops,\n2,,2026-02-30\n", table.Table{}, "fail different=2"},
	{"unless it is named as the mark for null", "SELECT 1 AS id, NULL::INT AS v", "id,v\n1,\\N\n", table.Table{CSV: table.CSV{Nulls: []string{`\N`}}}, "pass matching=1"},
	{"one bad cell does not spoil a column", "id,v\n1,1.50\n2,2.50\n", "id,v\n1,1.5\n2,N/A\n", table.Table{}, "fail matching=1 different=1"},
	{"versions are text if the user says so", "id,v\n1,1.10\n", "id,v\n1,1.1\n", table.Table{Types: map[string]string{"V": "text"}}, "fail different=1"},
	{"a decimal comma", "id,v\n1,1.5\n2,1.234\n3,7\n", "id;v\n1;1,5\n2;1,234\n3;7\n", table.Table{}, "pass matching=3"},
	{"a comma that may mark thousands is not guessed at", "id,v\n1,1.234\n", "id;v\n1;1,234\n", table.Table{}, "fail different=1"},

	// Times.
	{"instants across zones", "id,v\n1,2026-01-01T10:00:00Z\n2,2026-01-01 10:00\n3,2026-01-01\n4,2026-01-01T10:00:00.500Z\n",
		"id,v\n1,2026-01-01 05:00:00 -0500\n2,2026-01-01T15:30+05:30\n3,2026-01-01 00:00:00 UTC\n4,2026-01-01 11:00:00.5+01\n", table.Table{}, "pass matching=4"},
	{"one clock time in two zones", "id,v\n1,2026-01-01T10:00:00Z\n", `{"id":1,"v":"2026-01-01T10:00:00+02:00"}`, table.Table{}, "fail different=1"},
	{"a time with no zone is in UTC", "SELECT 1 AS id, TIMESTAMP '2026-07-01 10:00:00' AS v", "SELECT 1 AS id, TIMESTAMPTZ '2026-07-01 12:00:00+02' AS v", table.Table{}, "pass matching=1 type:v"},
	{"a date drops the time", "SELECT 1 AS id, TIMESTAMP '2026-07-01 10:00:00' AS v", "SELECT 1 AS id, DATE '2026-07-01' AS v", table.Table{}, "fail different=1 type:v"},
	{"nanoseconds in text count", "id,v\n1,2026-01-01T10:00:00.000000001Z\n2,2026-01-01T10:00:00.000001000Z\n",
		"FROM (VALUES (1, TIMESTAMP '2026-01-01 10:00:00'), (2, '2026-01-01 10:00:00.000001')) t(id, v)", table.Table{}, "fail matching=1 different=1"},

	// Other types.
	{"null is not empty text", "SELECT 1 AS id, '' AS v", `{"id":1,"v":null}`, table.Table{}, "fail different=1"},
	{"but CSV cannot tell them apart", "FROM (VALUES (1, ''), (2, NULL)) t(id, v)", "id,v\n1,\n2,\"\"\n", table.Table{}, "pass matching=2"},
	{"case and spaces count in text", "id,v\n1,a\n2,b\n", "id,v\n1,A\n2,b \n", table.Table{}, "fail different=2"},
	{"truth values", "FROM (VALUES (1, true), (2, false), (3, true)) t(id, v)", "id,v\n1,TRUE\n2,f\n3,0\n", table.Table{}, "fail matching=2 different=1"},
	{"what two writers of CSV spell otherwise", "id,a,b,c,d\n1,01:02:03.500000000,0F0F0F0F-0000-4000-8000-00000000000A,t,\"{\"\"x\"\":1,\"\"y\"\":2}\"\n",
		"id,a,b,c,d\n1,01:02:03.5,0f0f0f0f-0000-4000-8000-00000000000a,true,\"{\"\"y\"\": 2, \"\"x\"\": 1}\"\n", table.Table{}, "pass matching=1"},
	{"quotes after a backslash", `{"id":1,"v":"say \"a,b\" \\","w":"c\\d"}`, "id,v,w\n" + `1,"say \"a,b\" \\",c\d`, table.Table{CSV: table.CSV{Escape: `\`}}, "pass matching=1"},
	{"bytes", `SELECT 1 AS id, '\xFF\x00'::BLOB AS v, 'ab'::BLOB AS w`, "id,v,w\n1,\\xFF00,ab\n", table.Table{}, "pass matching=1"},
	{"nested values", "SELECT 1 AS id, {'a': [1.50, 2], 'b': NULL::INT} AS v", `{"id":1,"v":{"b":null, "a":[1.5,2]}}`, table.Table{}, "pass matching=1"},
	{"their order counts in a list", "SELECT 1 AS id, [1, 2] AS v", "SELECT 1 AS id, [2, 1] AS v", table.Table{}, "fail different=1"},
	{"their numbers stay exact", `{"id":1,"v":[9007199254740993]}`, `{"id":1,"v":[9007199254740992]}`, table.Table{}, "fail different=1"},

	// Schemas.
	{"a column that is gone fails", "id,a,b\n1,x,y\n", "id,a\n1,x\n", table.Table{}, "fail matching=1 missing:b"},
	{"so does one that is new", "id,a\n1,x\n", "id,a,b\n1,x,y\n", table.Table{}, "fail matching=1 added:b"},
	{"unless it is excluded", "id,a,b\n1,x,y\n", "id,a\n1,z\n", table.Table{Exclude: []string{"A", "b"}}, "pass matching=1"},
	{"JSON may leave out a column of nulls", "id,a,b\n1,x,\n", `{"id":1,"a":"x"}`, table.Table{}, "pass matching=1"},
	{"but not one with values", "id,a,b\n1,x,y\n", `{"id":1,"a":"x"}`, table.Table{}, "fail matching=1 missing:b"},
	{"a key that first shows in a later line", "id,a\n1,\n2,x\n", `{"id":1}` + "\n" + `{"a":"x","id":2}`, table.Table{}, "pass matching=2"},
	{"a number that became a string is reported", `{"id":1,"v":7}`, `{"id":1,"v":"7"}`, table.Table{}, "pass matching=1 type:v"},
	{"names and values are never SQL", "\"i'd\"\"; --\",\"v) FROM x; DROP\"\n\"'); DROP TABLE rows1; --\",$1\\\n",
		`{"i'd\"; --":"'); DROP TABLE rows1; --","v) FROM x; DROP":"$1\\"}`,
		table.Table{Key: []string{`i'd"; --`}, Where: `$env["v) FROM x; DROP"] in ["$1\\", "' OR 1=1 --"]`}, "pass matching=1"},

	// Tolerances.
	{"floats summed in another order", "SELECT 1 AS id, 0.1::DOUBLE + 0.2::DOUBLE AS v", "SELECT 1 AS id, 0.3::DOUBLE AS v", tolerance("1e-9"), "pass matching=1"},
	{"exactly the tolerance is within it", "FROM (VALUES (1, 1.00::DOUBLE), (2, 1), (3, NULL), (4, 'nan'), (5, 'inf')) t(id, v)", "id,v\n1,1.01\n2,1.0101\n3,0\n4,1\n5,inf\n", tolerance("0.01"), "fail matching=2 different=3"},
	{"a share of prod's value", "id,v\n1,1.00\n2,1.00\n3,0\n4,inf\n5,1e-30\n6,nan\n", "id,v\n1,1.05\n2,1.0501\n3,0.001\n4,1\n5,2e-30\n6,1\n", tolerance("5%"), "fail matching=1 different=5"},
	{"a tolerance does not round big numbers", "id,v\n1,9007199254740993\n2,100000000000000000000000001\n", "id,v\n1,9007199254740992\n2,100000000000000000000000002\n", tolerance("0.5"), "fail different=2"},
	{"a time", "id,v\n1,2026-01-01T10:00:00Z\n2,2026-01-01T10:00:00Z\n", "id,v\n1,2026-01-01T11:00:05+01:00\n2,2026-01-01T09:59:54.9Z\n", tolerance("5s"), "fail matching=1 different=1"},
	{"a tolerance of the wrong kind", "id,v\n1,a\n", "id,v\n1,a\n", tolerance("0.01"), `error: "v" is of type text`},
	{"a tolerance for no column", "id,w\n1,1\n", "id,w\n1,1\n", tolerance("0.01"), `error: has no column "v": it has id, w`},

	// A filter selects the same rows from a text table and a typed one.
	{"by text", people, peopleTyped, where(`region == "O'Hara"`), "pass matching=1"},
	{"not equal takes nulls", people, peopleTyped, where(`region != "EU"`), "pass matching=3"},
	{"by number, and not by its spelling", people, peopleTyped, where(`total > 9`), "pass matching=2"},
	{"by an id's last digit", people, peopleTyped, where(`9007199254740992 < id`), "pass matching=1"},
	{"by instant", people, peopleTyped, where(`at <= "2026-01-01T08:00:00Z"`), "pass matching=1"},
	{"by null", people, peopleTyped, where(`total == nil or (vip and not ($env["odd name"] in ["y"]) and total >= 100.50)`), "pass matching=2"},
	{"a filter that leaves nothing", people, peopleTyped, where(`total < -1`), "inconclusive"},
	{"SQL is refused", people, people, where(`region = 'EU'`), "error: this is not SQL"},
	{"so is a constant of another type", people, people, where(`total > "many"`), "error: the column's type is number"},
	{"and a column that is not there", people, people, where(`regoin == "EU"`), `error: no column "regoin"`},

	// Bad input.
	{"a missing key column", "id,v\n1,a\n", "nr,v\n1,a\n", table.Table{}, `error: test.csv has no column "id": it has nr, v`},
	{"even in an empty table", "nr\n", "nr\n", table.Table{}, `error: prod.csv has no column "id"`},
	{"a first line that is a row is not quoted", "C17,Mara Quill\n", "id\n1\n", table.Table{}, "error: its first line must be the header, and is not shown"},
	{"nor is one in lower case", "mara quill,berlin,name\n", "id\n1\n", table.Table{}, "error: it has name and 2 more, not shown"},
	{"two columns of one name", "id,v,V\n1,a,b\n", "id\n1\n", table.Table{}, "error: columns 2 and 3 of the header have one name"},
}

func (c diffCase) check(t *testing.T, o table.Options) {
	expect(t, outcome(diff(t, c.prod, c.test, c.spec, o)), c.want)
}

func TestDiffCases(t *testing.T) {
	t.Parallel()
	for _, c := range diffCases {
		t.Run(c.why, func(t *testing.T) {
			t.Parallel()
			c.check(t, options(t))
		})
	}
}
