package plan

import "strings"

// A Dialect is what one engine spells in its own way.
type Dialect struct {
	Quote func(text string) string
	Store func(name, query string) string // the statement that makes a temporary table
	AsOf  func(AsOfJoin) string
	Funcs map[Func]form
	// nested writes each step where it is used. Spark plans that several times faster than a WITH
	// clause, and 4.1 mistakes the types of a union in one that reads a stored view.
	nested bool
}

// A Func is a function that needs a dialect.
type Func int

// The functions, with their arguments.
const (
	Search     Func = iota // text, pattern: whether the pattern is found
	Replace                // text, pattern, replacement: everywhere
	Group                  // digit: how a replacement names that group of its pattern
	Bind                   // value, variable, body
	ParseTime              // text: an instant, or null. Without a zone it is in UTC
	Micros                 // date or instant: microseconds since 1970
	FromMicros             // microseconds since 1970: an instant
	ToJSON                 // nested value: JSON text
	plainJSON              // JSON text, variable, the one spelling of the number in that variable
)

// DuckDB is the dialect of the embedded engine, which supplies plain_json.
var DuckDB = &Dialect{
	Quote: func(text string) string {
		return "('" + strings.NewReplacer("'", "''", "\x00", "' || chr(0) || '").Replace(text) + "')"
	},
	Store: func(name, query string) string { return "CREATE TABLE " + name + " AS " + query },
	AsOf:  nativeAsOf,
	Funcs: map[Func]form{
		Search:     "regexp_matches($1, $2)",
		Replace:    "regexp_replace($1, $2, $3, 'g')",
		Group:      `('\' || $1)`,
		Bind:       "list_transform([$1], lambda $2: $3)[1]",
		ParseTime:  "try_cast($1 AS TIMESTAMPTZ)",
		Micros:     "epoch_us($1)",
		FromMicros: "make_timestamptz($1)",
		ToJSON:     "CAST(to_json($1) AS STRING)",
		plainJSON:  "plain_json($1)",
	},
}

// Spark is the dialect of Spark 4, in a session whose zone is UTC.
var Spark = &Dialect{
	Quote:  quoteForSpark,
	Store:  func(name, query string) string { return "CACHE TABLE " + name + " AS " + query },
	AsOf:   unionAsOf,
	nested: true,
	Funcs: map[Func]form{
		Search:     "regexp_like($1, $2)",
		Replace:    "regexp_replace($1, $2, $3)",
		Group:      `('\u0024' || $1)`,
		Bind:       "transform(array($1), $2 -> $3)[0]",
		ParseTime:  "try_cast($1 AS TIMESTAMP)",
		Micros:     "unix_micros(CAST($1 AS TIMESTAMP))",
		FromMicros: "timestamp_micros($1)",
		// By default it would drop nulls, and cut times to the millisecond.
		ToJSON: `regexp_replace(to_json($1, map('ignoreNullFields', 'false', 'timestampFormat', 'yyyy-MM-dd HH:mm:ss.SSSSSS` + Mark +
			`+00', 'timestampNTZFormat', 'yyyy-MM-dd HH:mm:ss.SSSSSS` + Mark + `')), '\\.?0*` + Mark + `', '')`,
		// A variant sorts keys. The brackets make an error of anything that follows the value.
		plainJSON: form(`coalesce(regexp_extract(array_join(transform(split(to_json(try_parse_json('[' || ` + MarkNumbers("$1") + ` || ']')), '"` +
			Mark + `|` + Mark + `"'), ($2, $2_at) -> CASE WHEN $2_at % 2 = 1 THEN $3 ELSE $2 END), ''), '(?s)^.(.*).\\z', 1), $1)`),
	},
}

// quoteForSpark also hides $, since a cluster may fill in ${…} before it parses.
func quoteForSpark(text string) string {
	return "'" + strings.NewReplacer(`\`, `\\`, "'", `\'`, "$", `\u0024`, "\n", `\n`, "\r", `\r`).Replace(text) + "'"
}

// Mark is two noncharacters, which Unicode keeps for a program's own use, as Spark's SQL spells them.
const Mark = `\uFDD0\uFDD1`

// MarkNumbers is Spark's SQL for a JSON text with each number as a string between two Marks, so that
// its parsers cannot round it. NaN and Infinity become plain strings.
func MarkNumbers(text string) string {
	const upToANumber = `(?s)\G((?:"(?:[^"\\]++|\\.)*+"|[^"\d\-NI])*+)`
	const number = `(-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?|NaN|-?Infinity)(?!\s*:)`
	// A variant's text is decoded in the JVM's default charset, and any other than UTF-8 would make
	// different letters equal. The check takes nothing of the row, but so it runs where the row is.
	text = `CASE WHEN to_json(parse_json('"\u00E9"' || coalesce(left(` + text + `, 0), ''))) = '"\u00E9"' THEN ` + text +
		` ELSE raise_error('Spark misreads JSON unless Java runs in UTF-8: give the driver and the executors -Dfile.encoding=UTF-8') END`
	marked := `regexp_replace(` + text + `, ` + quoteForSpark(upToANumber+number) + `, '\u00241"` + Mark + `\u00242` + Mark + `"')`
	return `regexp_replace(` + marked + `, '` + Mark + `(NaN|-?Infinity)` + Mark + `', '\u00241')`
}
