package plan

import "strings"

// A Dialect holds the SQL that differs from one engine to another.
type Dialect struct {
	Quote func(text string) string
	Store func(name, query string) string // returns the statement that creates a temporary table
	AsOf  func(AsOfJoin) string
	Funcs map[Func]template
	// nested inlines each step as a subquery, instead of naming it in a WITH clause. Spark plans subqueries
	// several times faster, and Spark 4.1 gets the types of a union wrong in a WITH clause that reads a stored
	// view.
	nested bool
}

// A Func is a SQL function that each dialect writes differently.
type Func int

// The functions. Each comment gives the arguments and the result.
const (
	Search        Func = iota // text, pattern: whether the text contains a match
	Replace                   // text, pattern, replacement: the text with every match replaced
	Group                     // digit: a reference to that capture group, for use in a replacement
	Bind                      // value, variable, body: the body, evaluated with the variable bound to the value
	ParseTime                 // text: an instant, or null if it does not parse. The default zone is UTC
	Micros                    // date or instant: microseconds since 1970
	FromMicros                // microseconds since 1970: an instant
	ToJSON                    // nested value: JSON text
	canonicalJSON             // JSON text, variable, canonical form of the number in that variable: canonical JSON
)

// DuckDB is the dialect of the embedded engine. Package duck registers its function plain_json.
var DuckDB = &Dialect{
	Quote: func(text string) string {
		return "('" + strings.NewReplacer("'", "''", "\x00", "' || chr(0) || '").Replace(text) + "')"
	},
	Store: func(name, query string) string { return "CREATE TABLE " + name + " AS " + query },
	AsOf:  nativeAsOf,
	Funcs: map[Func]template{
		Search:        "regexp_matches($1, $2)",
		Replace:       "regexp_replace($1, $2, $3, 'g')",
		Group:         `('\' || $1)`,
		Bind:          "list_transform([$1], lambda $2: $3)[1]",
		ParseTime:     "try_cast($1 AS TIMESTAMPTZ)",
		Micros:        "epoch_us($1)",
		FromMicros:    "make_timestamptz($1)",
		ToJSON:        "CAST(to_json($1) AS STRING)",
		canonicalJSON: "plain_json($1)",
	},
}

// Spark is the dialect of Spark 4, in a session whose zone is UTC.
var Spark = &Dialect{
	Quote:  quoteForSpark,
	Store:  func(name, query string) string { return "CACHE TABLE " + name + " AS " + query },
	AsOf:   unionAsOf,
	nested: true,
	Funcs: map[Func]template{
		Search:     "regexp_like($1, $2)",
		Replace:    "regexp_replace($1, $2, $3)",
		Group:      `('\u0024' || $1)`,
		Bind:       "transform(array($1), $2 -> $3)[0]",
		ParseTime:  "try_cast($1 AS TIMESTAMP)",
		Micros:     "unix_micros(CAST($1 AS TIMESTAMP))",
		FromMicros: "timestamp_micros($1)",
		// By default, to_json drops nulls and truncates times to milliseconds.
		ToJSON: `regexp_replace(to_json($1, map('ignoreNullFields', 'false', 'timestampFormat', 'yyyy-MM-dd HH:mm:ss.SSSSSS` + Mark +
			`+00', 'timestampNTZFormat', 'yyyy-MM-dd HH:mm:ss.SSSSSS` + Mark + `')), '\\.?0*` + Mark + `', '')`,
		// Parsing into a variant sorts the keys. The added brackets turn trailing text into a parse error.
		canonicalJSON: template(`coalesce(regexp_extract(array_join(transform(split(to_json(try_parse_json('[' || ` + MarkNumbers("$1") + ` || ']')), '"` +
			Mark + `|` + Mark + `"'), ($2, $2_at) -> CASE WHEN $2_at % 2 = 1 THEN $3 ELSE $2 END), ''), '(?s)^.(.*).\\z', 1), $1)`),
	},
}

// quoteForSpark returns a string literal. It also escapes $, because a cluster may substitute ${…} before it
// parses a query.
func quoteForSpark(text string) string {
	return "'" + strings.NewReplacer(`\`, `\\`, "'", `\'`, "$", `\u0024`, "\n", `\n`, "\r", `\r`).Replace(text) + "'"
}

// Mark is a delimiter that does not occur in data: two Unicode noncharacters, which are reserved for a program's
// internal use. It is written as Spark SQL escapes.
const Mark = `\uFDD0\uFDD1`

// MarkNumbers returns Spark SQL that rewrites a JSON text so that Spark's parsers cannot round its numbers: each
// number becomes a string between two Marks. NaN and Infinity become plain strings.
func MarkNumbers(text string) string {
	const upToANumber = `(?s)\G((?:"(?:[^"\\]++|\\.)*+"|[^"\d\-NI])*+)`
	const number = `(-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?|NaN|-?Infinity)(?!\s*:)`
	// Spark decodes a variant's text in the JVM's default charset, and any charset but UTF-8 would make different
	// letters equal. The check includes an empty slice of the row's text, so that it is not folded to a constant
	// and runs on the executor that has the row.
	text = `CASE WHEN to_json(parse_json('"\u00E9"' || coalesce(left(` + text + `, 0), ''))) = '"\u00E9"' THEN ` + text +
		` ELSE raise_error('Spark misreads JSON unless Java runs in UTF-8: give the driver and the executors -Dfile.encoding=UTF-8') END`
	marked := `regexp_replace(` + text + `, ` + quoteForSpark(upToANumber+number) + `, '\u00241"` + Mark + `\u00242` + Mark + `"')`
	return `regexp_replace(` + marked + `, '` + Mark + `(NaN|-?Infinity)` + Mark + `', '\u00241')`
}
