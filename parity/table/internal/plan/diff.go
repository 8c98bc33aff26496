package plan

import (
	"slices"
	"strings"
)

// The columns that a keyed diff adds.
var (
	InProd  = Column{id: "in_prod", Name: "(in prod)"}
	InTest  = Column{id: "in_test", Name: "(in test)"}
	Differs = Column{id: "differs", Name: "(differs)"} // a side is missing, or a column differs
)

// Prod is production's side of c, in a keyed diff.
func Prod(c Column) Column { return Column{"prod_" + c.id, "prod." + c.Name, c.Of} }

// Test is the test side of c.
func Test(c Column) Column { return Column{"test_" + c.id, "test." + c.Name, c.Of} }

// Diff pairs the rows of two nodes that have the same columns. Keys match where they are
// equal or both null, and a row without a match is kept.
//
// Each of same is true where the Prod and Test sides of a column agree. In the result its
// column says the opposite: that both rows are there, and differ in this.
func Diff(about string, prod, test *Node, keys []Column, same []Output) *Node {
	var paired []Output
	var on []string
	for _, k := range keys {
		paired = append(paired, Output{k, raw("coalesce(p." + k.id + ", t." + k.id + ")")})
		on = append(on, "p."+k.id+" IS NOT DISTINCT FROM t."+k.id)
	}
	paired = append(paired, Output{InProd, raw("p.here IS NOT NULL")}, Output{InTest, raw("t.here IS NOT NULL")})
	for _, c := range prod.Columns {
		if !slices.Contains(keys, c) {
			paired = append(paired, Output{Prod(c), raw("p." + c.id)}, Output{Test(c), raw("t." + c.id)})
		}
	}
	both := All(InProd.Expr(), InTest.Expr())
	judged := Keep(columnsOf(paired)...)
	reasons := []Expr{Not(both)}
	for _, s := range same {
		judged = append(judged, Output{s.Column, All(both, Not(s.From))})
		reasons = append(reasons, s.Expr())
	}
	return heavy("keyed diff", about, append(columnsOf(judged), Differs), []*Node{prod, test}, func(w writer, in []string) string {
		return "SELECT *, " + w.list([]Output{{Differs, Any(reasons...)}}) + " FROM (SELECT " + w.list(judged) +
			" FROM (SELECT " + w.list(paired) + " FROM (SELECT *, true AS here FROM " + in[0] +
			") p FULL JOIN (SELECT *, true AS here FROM " + in[1] + ") t ON " + strings.Join(on, " AND ") + ") paired) judged"
	})
}
