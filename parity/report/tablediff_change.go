package report

import (
	"cmp"
	"math"
	"math/big"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/darkfork/darkfork/parity"
)

// cellChange says how test's cell differs from prod's. It goes by the values that are shown, so it tells nothing more
// of hidden ones.
func cellChange(v parity.Values) string {
	if words := cmp.Or(howWords(v.How), hiddenWords(v)); words != "" || v.Clipped {
		return words
	}
	prod, test := gjson.ParseBytes(v.Prod), gjson.ParseBytes(v.Test)
	if prod.Type == gjson.Number && test.Type == gjson.Number {
		return numberChange(prod, test)
	}
	from, prodErr := time.Parse(time.RFC3339Nano, prod.Str)
	to, testErr := time.Parse(time.RFC3339Nano, test.Str)
	switch gap := to.Sub(from); {
	case prodErr != nil || testErr != nil || gap == 0 || gap.Abs() == math.MaxInt64:
		return ""
	case gap < 0:
		return gap.Abs().String() + " earlier"
	default:
		return gap.String() + " later"
	}
}

// numberChange gives a large factor as such, and any other change as an amount.
func numberChange(prod, test gjson.Result) string {
	switch ratio := test.Num / prod.Num; {
	case math.IsInf(prod.Num, 0) || math.IsInf(test.Num, 0):
		return ""
	case ratio == -1:
		return "sign flipped"
	case largeFactor(ratio) != "":
		return largeFactor(ratio)
	}
	gap := strconv.FormatFloat(test.Num-prod.Num, 'g', 4, 64)
	if !strings.ContainsAny(prod.Raw+test.Raw, "eE") { // then it can be exact
		from, _ := new(big.Rat).SetString(prod.Raw)
		to, _ := new(big.Rat).SetString(test.Raw)
		decimals, _ := to.Sub(to, from).FloatPrec()
		gap = to.FloatString(decimals)
	}
	if strings.HasPrefix(gap, "-") {
		return gap
	}
	return "+" + gap
}
