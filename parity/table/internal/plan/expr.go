package plan

import (
	"regexp"
	"strconv"
	"strings"
)

// A template is SQL in which $1 to $9 stand for expressions. Because the type is unexported, other packages can
// pass only string constants, so a user's name or value cannot be injected into SQL.
type template string

// An Expr is a value computed for each row.
type Expr struct{ sql func(writer) string }

// A writer renders SQL in a dialect. depth counts the variables of Let that are in scope.
type writer struct {
	*Dialect
	depth int
}

var parameter = regexp.MustCompile(`\$[1-9]`)

func (f template) fill(w writer, args []Expr) string {
	return parameter.ReplaceAllStringFunc(string(f), func(p string) string { return args[p[1]-'1'].sql(w) })
}

func raw(sql string) Expr { return Expr{func(writer) string { return sql }} }

// SQL returns an expression that is written the same way for every engine.
func SQL(f template, args ...Expr) Expr {
	return Expr{func(w writer) string { return "(" + f.fill(w, args) + ")" }}
}

// Call returns a call of a function that depends on the dialect.
func Call(f Func, args ...Expr) Expr {
	return Expr{func(w writer) string { return w.Funcs[f].fill(w, args) }}
}

// The constants. Null has the type text.
var (
	True  = raw("true")
	False = raw("false")
	Null  = raw("CAST(NULL AS STRING)")
)

// Text returns a quoted string constant. It is safe for a user's input.
func Text(s string) Expr { return Expr{func(w writer) string { return w.Quote(s) }} }

// Int returns a 64-bit constant.
func Int(n int64) Expr { return raw("CAST(" + strconv.FormatInt(n, 10) + " AS BIGINT)") }

// Decimal casts an exact number to the given digits before and after its point.
func Decimal(e Expr, whole, scale int) Expr {
	return SQL(template("CAST($1 AS DECIMAL("+strconv.Itoa(whole+scale)+", "+strconv.Itoa(scale)+"))"), e)
}

// Matches is true where the whole of e matches the pattern. The pattern must mean the same in RE2 and in Java.
func Matches(e Expr, pattern string) Expr { return Call(Search, e, Text(`^(?:`+pattern+`)\z`)) }

// Equal is true for equal values, and for two nulls.
func Equal(a, b Expr) Expr { return SQL("$1 IS NOT DISTINCT FROM $2", a, b) }

// Not negates e.
func Not(e Expr) Expr { return SQL("NOT $1", e) }

// All is the AND of the list, and true if the list is empty.
func All(list ...Expr) Expr { return joinBalanced(" AND ", True, list) }

// Any is the OR of the list, and false if the list is empty.
func Any(list ...Expr) Expr { return joinBalanced(" OR ", False, list) }

// Concat joins texts, none of which may be null.
func Concat(list ...Expr) Expr { return joinBalanced(" || ", Text(""), list) }

// joinBalanced combines the list as a balanced tree. Engines recurse over an expression, so a chain would be too
// deep for a wide table.
func joinBalanced(operator template, ifEmpty Expr, list []Expr) Expr {
	switch len(list) {
	case 0:
		return ifEmpty
	case 1:
		return list[0]
	}
	half := len(list) / 2
	return SQL("$1"+operator+"$2", joinBalanced(operator, ifEmpty, list[:half]), joinBalanced(operator, ifEmpty, list[half:]))
}

// Case is SQL's CASE. It takes pairs of a condition and a result, followed by the default result. Evaluation stops
// at the first condition that is true.
func Case(parts ...Expr) Expr {
	return Expr{func(w writer) string {
		var b strings.Builder
		for i := 0; i+1 < len(parts); i += 2 {
			b.WriteString(" WHEN " + parts[i].sql(w) + " THEN " + parts[i+1].sql(w))
		}
		return "CASE" + b.String() + " ELSE " + parts[len(parts)-1].sql(w) + " END"
	}}
}

// Let binds e to a variable, so that it is evaluated once however often the body uses it.
func Let(e Expr, body func(Expr) Expr) Expr {
	return Expr{func(w writer) string {
		w.depth++
		name := raw("x" + strconv.Itoa(w.depth))
		return Call(Bind, e, name, body(name)).sql(w)
	}}
}

// CanonicalJSON rewrites a JSON text so that equal values have equal text. Text that is not JSON is left as it is.
// number normalizes one number, for engines that cannot do that themselves.
func CanonicalJSON(text Expr, number func(Expr) Expr) Expr {
	return Expr{func(w writer) string {
		w.depth++
		name := raw("x" + strconv.Itoa(w.depth))
		return Call(canonicalJSON, text, name, number(name)).sql(w)
	}}
}

// Aggregated applies an aggregate function, such as "min", to e. Unlike SQL it adds no parentheses, so Running can
// append an OVER clause.
func Aggregated(function template, e Expr) Expr {
	return Expr{func(w writer) string { return string(function) + "(" + e.sql(w) + ")" }}
}

// CountIf is the aggregate that counts the rows where e is true.
func CountIf(e Expr) Expr { return SQL("count(*) FILTER (WHERE $1)", e) }

// Count is the aggregate that counts all rows.
var Count = raw("count(*)")
