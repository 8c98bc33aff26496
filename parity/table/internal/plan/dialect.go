package plan

import "strings"

// A Dialect is what one engine spells in its own way.
type Dialect struct {
	Quote func(text string) string
	Funcs map[Func]form
}

// A Func is a function that needs a dialect.
type Func int

// The functions, with their arguments.
const (
	Search    Func = iota // text, pattern: whether the pattern is found
	Bind                  // value, variable, body
	ParseTime             // text: an instant, or null. Without a zone it is in UTC
	Micros                // date or instant: microseconds since 1970
	ToJSON                // nested value: JSON text
	PlainJSON             // JSON text: the one spelling of that value
)

// DuckDB is the dialect of the embedded engine, which supplies plain_json.
var DuckDB = &Dialect{
	Quote: func(text string) string {
		return "('" + strings.NewReplacer("'", "''", "\x00", "' || chr(0) || '").Replace(text) + "')"
	},
	Funcs: map[Func]form{
		Search:    "regexp_matches($1, $2)",
		Bind:      "list_transform([$1], lambda $2: $3)[1]",
		ParseTime: "try_cast($1 AS TIMESTAMPTZ)",
		Micros:    "epoch_us($1)",
		ToJSON:    "CAST(to_json($1) AS STRING)",
		PlainJSON: "plain_json($1)",
	},
}
