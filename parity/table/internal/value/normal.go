package value

import "github.com/darkfork/darkfork/parity/table/internal/plan"

// The patterns that text must match to be read as each kind. A number has no leading zero or plus sign, because
// 007 and +15550100 are identifiers.
const (
	integerPattern = `0|-?[1-9]\d*`
	exponent       = `(?:[eE][+-]?\d{1,3})?`
	finitePattern  = `-?(?:(?:0|[1-9]\d*)(?:\.\d*)?|\.\d+)` + exponent
	infinite       = `(?i:[+-]?inf(?:inity)?)`
	nan            = `(?i:-?nan)`
	numberPattern  = finitePattern + `|` + infinite + `|` + nan
	commaPattern   = `-?(?:0|[1-9]\d*),\d+` + exponent

	date           = `\d{4}-\d\d-\d\d`
	seconds        = `:\d\d(?:\.\d{1,9})?`
	offset         = `Z|[+-]\d\d(?::?\d\d)?`
	instantPattern = date + `(?:[T ]\d\d:\d\d(?:` + seconds + `)?(?: ?(?:` + offset + `|UTC|GMT))?)?`

	truePattern  = `(?i:true|t|yes|y|1)`
	falsePattern = `(?i:false|f|no|n|0)`
)

func extract(e plan.Expr, pattern string) plan.Expr {
	return plan.SQL("regexp_extract($1, $2, 1)", e, plan.Text(pattern))
}

func trimFraction(e plan.Expr) plan.Expr {
	return plan.SQL("trim(TRAILING '.' FROM trim(TRAILING '0' FROM $1))", e)
}

// normalNumber writes a number without an exponent and without redundant zeros. It works on the text, so a number
// of any size stays exact.
func normalNumber(s plan.Expr) plan.Expr {
	inFull := plan.Let(extract(s, `([0-9.]+)`), func(mantissa plan.Expr) plan.Expr {
		point := plan.SQL("CAST(instr($1 || '.', '.') - 1 + coalesce(try_cast($2 AS INT), 0) AS INT)", mantissa, extract(s, `[eE](.*)`))
		return plan.Let(point, func(point plan.Expr) plan.Expr {
			return plan.SQL(`CASE WHEN $2 <= 0 THEN '.' || repeat('0', -$2) || $1
				ELSE substr($1, 1, $2) || repeat('0', $2 - length($1)) || '.' || substr($1, $2 + 1) END`,
				plan.SQL("replace($1, '.', '')", mantissa), point)
		})
	})
	signed := plan.Let(trimFraction(plan.SQL("trim(LEADING '0' FROM $1)", inFull)), func(digits plan.Expr) plan.Expr {
		return plan.SQL("CASE WHEN $1 = '' THEN '0' WHEN $2 LIKE '-%' THEN '-' || $1 ELSE $1 END", digits, s)
	})
	return plan.Case(
		plan.Matches(s, integerPattern), s,
		plan.Matches(s, `-?[1-9]\d*\.\d*`), trimFraction(s),
		plan.Matches(s, finitePattern), signed,
		plan.Matches(s, nan), plan.Text("NaN"),
		plan.Matches(s, infinite), plan.SQL("CASE WHEN $1 LIKE '-%' THEN '-Infinity' ELSE 'Infinity' END", s),
		s)
}

// asFloat rewrites text that may be a printed float in its shortest form: 0.10000000000000001 becomes 0.1. An
// integer or a longer decimal is left alone, because a float that rounds it has lost data.
func asFloat(s plan.Expr) plan.Expr {
	return plan.Case(writtenAsFloat(s), toText(plan.SQL("try_cast($1 AS DOUBLE)", s)), s)
}

func writtenAsFloat(s plan.Expr) plan.Expr {
	return plan.All(plan.Matches(s, finitePattern), plan.Matches(s, `.*\.0*[1-9].*`),
		plan.Any(plan.Matches(s, `.*\.\d+[eE].*`), plan.Matches(significantDigits(s), `\d{1,17}`)))
}

func significantDigits(s plan.Expr) plan.Expr {
	return plan.SQL("trim(BOTH '0' FROM replace(replace($1, '-', ''), '.', ''))", s)
}

// parseMicros parses s as an instant, in microseconds since 1970. It is null if s is not one.
func parseMicros(s plan.Expr) plan.Expr {
	// Both engines parse this format in the same way. Any other is first rewritten into it.
	common := date + `(?:[T ]\d\d:\d\d` + seconds + `(?:` + offset + `)?)?`
	rewritten := plan.SQL("substr($1, 1, 16) || coalesce(nullif($2, ''), ':00') || $3",
		s, extract(s, `^.{16}(`+seconds+`)`), extract(s, `^.{16}.*?([+-].*)`))
	return plan.Call(plan.Micros, plan.Call(plan.ParseTime,
		plan.Case(plan.Matches(s, common), s, plan.Matches(s, instantPattern), rewritten, plan.Null)))
}

// nanos returns the part of an instant below a microsecond as a fraction, such as ".5", or "" if there is none.
func nanos(s plan.Expr) plan.Expr {
	return plan.Case(plan.SQL("substr($1, 27, 1) BETWEEN '0' AND '9'", s),
		trimFraction(plan.SQL("'.' || $1", extract(s, `\.\d{6}(\d+)`))), plan.Text(""))
}

func normalBool(s plan.Expr) plan.Expr {
	return plan.Case(plan.Matches(s, truePattern), plan.Text("true"), plan.Matches(s, falsePattern), plan.Text("false"), s)
}
