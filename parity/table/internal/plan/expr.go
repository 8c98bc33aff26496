package plan

import (
	"regexp"
	"strconv"
	"strings"
)

// A form is SQL in which $1 to $9 stand for expressions. The type is not exported, so
// other packages can give only constants: no name or value from a user can become SQL.
type form string

// An Expr is a value computed for each row.
type Expr struct{ sql func(writer) string }

// A writer is a dialect, and how many variables of Let are in scope.
type writer struct {
	*Dialect
	depth int
}

var parameter = regexp.MustCompile(`\$[1-9]`)

func (f form) fill(w writer, args []Expr) string {
	return parameter.ReplaceAllStringFunc(string(f), func(p string) string { return args[p[1]-'1'].sql(w) })
}

func raw(sql string) Expr { return Expr{func(writer) string { return sql }} }

// SQL is an expression that every engine spells alike.
func SQL(f form, args ...Expr) Expr {
	return Expr{func(w writer) string { return "(" + f.fill(w, args) + ")" }}
}

// Call is an expression that each dialect spells in its own way.
func Call(f Func, args ...Expr) Expr {
	return Expr{func(w writer) string { return w.Funcs[f].fill(w, args) }}
}

// The constants. Null is of type text.
var (
	True  = raw("true")
	False = raw("false")
	Null  = raw("CAST(NULL AS STRING)")
)

// Text is a constant, which may come from a user.
func Text(s string) Expr { return Expr{func(w writer) string { return w.Quote(s) }} }

// Int is a constant.
func Int(n int64) Expr { return raw("CAST(" + strconv.FormatInt(n, 10) + " AS BIGINT)") }

// Decimal casts an exact number to the given digits before and after its point.
func Decimal(e Expr, whole, scale int) Expr {
	return SQL(form("CAST($1 AS DECIMAL("+strconv.Itoa(whole+scale)+", "+strconv.Itoa(scale)+"))"), e)
}

// Matches is true where all of a text matches a pattern, which RE2 and Java must read alike.
func Matches(e Expr, pattern string) Expr { return Call(Search, e, Text(`^(?:`+pattern+`)\z`)) }

// Equal is true for equal values, and for two nulls.
func Equal(a, b Expr) Expr { return SQL("$1 IS NOT DISTINCT FROM $2", a, b) }

// Not negates e.
func Not(e Expr) Expr { return SQL("NOT $1", e) }

// All is true if each of list is.
func All(list ...Expr) Expr { return joined(" AND ", True, list) }

// Any is true if one of list is.
func Any(list ...Expr) Expr { return joined(" OR ", False, list) }

// Concat joins texts, none of which may be null.
func Concat(list ...Expr) Expr { return joined(" || ", Text(""), list) }

// joined nests by halves, since engines recurse over an expression and a table can be wide.
func joined(operator form, none Expr, list []Expr) Expr {
	switch len(list) {
	case 0:
		return none
	case 1:
		return list[0]
	}
	half := len(list) / 2
	return SQL("$1"+operator+"$2", joined(operator, none, list[:half]), joined(operator, none, list[half:]))
}

// Case takes conditions and their results in turn, and last the result if none holds.
// It computes no more than it needs.
func Case(parts ...Expr) Expr {
	return Expr{func(w writer) string {
		var b strings.Builder
		for i := 0; i+1 < len(parts); i += 2 {
			b.WriteString(" WHEN " + parts[i].sql(w) + " THEN " + parts[i+1].sql(w))
		}
		return "CASE" + b.String() + " ELSE " + parts[len(parts)-1].sql(w) + " END"
	}}
}

// Let computes e once for a body that needs it many times.
func Let(e Expr, body func(Expr) Expr) Expr {
	return Expr{func(w writer) string {
		w.depth++
		name := raw("x" + strconv.Itoa(w.depth))
		return Call(Bind, e, name, body(name)).sql(w)
	}}
}

// PlainJSON is the one spelling of the value in a JSON text. Any other text stays as it is. An
// engine that cannot respell the numbers by itself does so with number.
func PlainJSON(text Expr, number func(Expr) Expr) Expr {
	return Expr{func(w writer) string {
		w.depth++
		name := raw("x" + strconv.Itoa(w.depth))
		return Call(plainJSON, text, name, number(name)).sql(w)
	}}
}

// Aggregated is an aggregate function of e, which Running can take too.
func Aggregated(function form, e Expr) Expr {
	return Expr{func(w writer) string { return string(function) + "(" + e.sql(w) + ")" }}
}

// CountIf is the aggregate that counts the rows where e is true.
func CountIf(e Expr) Expr { return SQL("count(*) FILTER (WHERE $1)", e) }

// Count is the aggregate that counts all rows.
var Count = raw("count(*)")
