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

// Prod returns production's side of c in a keyed diff.
func Prod(c Column) Column { return Column{"prod_" + c.id, "prod." + c.Name, c.SourceNames} }

// Test returns the test side of c in a keyed diff.
func Test(c Column) Column { return Column{"test_" + c.id, "test." + c.Name, c.SourceNames} }

// Diff is a full outer join of two nodes that have the same columns. Keys match if they are equal or both null.
//
// Each expression in same is true where the Prod and Test sides of a column agree. Its column in the result holds
// the opposite: it is true where both rows exist and differ in that column. The outputs in more are
// added to the result, and may use those columns.
func Diff(description string, prod, test *Node, keys []Column, same, more []Output) *Node {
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
	compared := Keep(columnsOf(paired)...)
	reasons := []Expr{Not(both)}
	for _, s := range same {
		compared = append(compared, Output{s.Column, All(both, Not(s.From))})
		reasons = append(reasons, s.Expr())
	}
	last := append([]Output{{Differs, Any(reasons...)}}, more...)
	return newBlockingNode("keyed diff", description, columnsOf(append(slices.Clip(compared), last...)), []*Node{prod, test}, func(w writer, in []string) string {
		return "SELECT *, " + w.selectList(last) + " FROM (SELECT " + w.selectList(compared) +
			" FROM (SELECT " + w.selectList(paired) + " FROM (SELECT *, true AS here FROM " + in[0] +
			") p FULL JOIN (SELECT *, true AS here FROM " + in[1] + ") t ON " + strings.Join(on, " AND ") + ") paired) judged"
	})
}
