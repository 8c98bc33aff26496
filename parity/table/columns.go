package table

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/darkfork/darkfork/internal/phrase"
	"github.com/darkfork/darkfork/parity"
	"github.com/darkfork/darkfork/parity/table/internal/plan"
	"github.com/darkfork/darkfork/parity/table/internal/source"
	"github.com/darkfork/darkfork/parity/table/internal/value"
)

// A column is a column as it is in both tables.
type column struct {
	plan.Column // holds its values, once both sides are renamed to the same ids
	value.Comparison
	prod, test value.Cell // in each side's scan
	tolerance  *value.Tolerance
	// derived is a column computed from this one. For a key column it holds the join key. For any other it says
	// whether the two sides differ.
	derived plan.Column
	// tolerated, if there is a tolerance, says whether the two sides are within it without being the same.
	tolerated plan.Column
}

func (tc *tableChecker) cell(c column, s *side) value.Cell {
	if s == &tc.prod {
		return c.prod
	}
	return c.test
}

func (tc *tableChecker) find(s *side, name string) (value.Column, error) {
	return tc.findColumn(s.table, s.result.Location, name)
}

// column looks up a name on both sides. If only one side has it and the other is sparse, the other gets nulls.
func (tc *tableChecker) column(name string) (column, error) {
	c := column{Column: plan.Column{Name: name}}
	missing := 0
	for i, s := range slices.Backward(tc.sides()) { // prod comes last, so its spelling of the name wins
		cell := value.Cell{Expr: plan.Null}
		if found, err := tc.find(s, name); err == nil {
			cell = found.Cell()
			c.Name, c.SourceNames[i] = found.Name, found.SourceNames[0]
		} else {
			missing++
			if !s.table.Sparse || missing == 2 {
				return c, err
			}
		}
		*[]*value.Cell{&c.prod, &c.test}[i] = cell
	}
	kind, _ := value.ParseKind(settingFor(tc.Types, name)) // empty if no type is given
	c.Comparison = value.Compare(c.prod.Type, c.test.Type, kind)
	if text := settingFor(tc.Tolerance, name); text != "" {
		tolerance, _ := value.ParseTolerance(text)
		c.tolerance = &tolerance
		if kind == "" && c.prod.Kind == "" && c.test.Kind == "" {
			c.Kind = tolerance.Kind
		}
		if tolerance.Kind != c.Kind {
			return c, fmt.Errorf("tolerance: %s is for a column of type %s, but %q is of type %s: give it a type if that is wrong", text, tolerance.Kind, name, c.Kind)
		}
	}
	return c, nil
}

// settingFor returns the setting for the named column, whatever the case of its key, or "".
func settingFor(settings map[string]string, name string) string {
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		if source.FoldName(key) == source.FoldName(name) {
			return settings[key]
		}
	}
	return ""
}

// checkSchema matches the columns of the two sides. A column that only one side has cannot be compared, so it
// fails the table. A change of type is only reported, because comparing the values shows whether it did harm.
func (tc *tableChecker) checkSchema(ctx context.Context) (finding, error) {
	for _, s := range tc.sides() {
		tc.setStep("types in " + s.name)
		if s.table.Derived {
			continue
		}
		if err := value.InferKinds(ctx, tc.session, s.table.Scan, s.table.Columns); err != nil {
			return finding{}, s.wrapError(err)
		}
	}
	if err := tc.checkNames(); err != nil {
		return finding{}, err
	}
	for _, name := range tc.Key {
		if err := tc.addColumn(&tc.keys, name); err != nil {
			return finding{}, fmt.Errorf("key: %w", err)
		}
	}
	var oneSided []string
	for _, name := range tc.comparedNames() {
		change, err := tc.oneSidedChange(ctx, name)
		if change != nil {
			tc.result.Schema = append(tc.result.Schema, *change)
			oneSided = append(oneSided, map[string]string{"missing": "lacks ", "added": "adds "}[change.Change]+name)
		} else if err == nil && tc.prod.table.Find(name) >= 0 && tc.test.table.Find(name) >= 0 {
			err = tc.addColumn(&tc.compared, name)
		}
		if err != nil {
			return finding{}, err
		}
	}
	tc.addRedactOnly()
	if err := tc.planRows(); err != nil || oneSided == nil {
		return finding{}, err
	}
	if len(oneSided) > 3 {
		return fail("%s are on one side only: exclude them if that is meant", phrase.Count(len(oneSided), "column")), nil
	}
	return fail("test's schema %s: exclude a column if that is meant", strings.Join(oneSided, ", ")), nil
}

// checkNames looks for settings that name a column which neither side has.
func (tc *tableChecker) checkNames() error {
	absent := func(name string) bool { return tc.prod.table.Find(name) < 0 && tc.test.table.Find(name) < 0 }
	for _, name := range slices.Concat(slices.Sorted(maps.Keys(tc.Tolerance)), slices.Sorted(maps.Keys(tc.Types))) {
		if absent(name) {
			_, err := tc.find(&tc.prod, name)
			return err
		}
	}
	for _, name := range tc.Exclude {
		if absent(name) {
			tc.result.Warnings = append(tc.result.Warnings, fmt.Sprintf("neither table has the excluded column %q", name))
		}
	}
	return nil
}

// comparedNames returns the columns of either side that are neither in the key nor excluded. It records the
// excluded ones in the result.
func (tc *tableChecker) comparedNames() (names []string) {
	for i, c := range slices.Concat(tc.prod.table.Columns, tc.test.table.Columns) {
		switch {
		case containsName(tc.Key, c.Name), i >= len(tc.prod.table.Columns) && tc.prod.table.Find(c.Name) >= 0:
		case containsName(tc.Exclude, c.Name), containsName(tc.suiteExclude, c.Name), tc.Stream != nil && containsName([]string{tc.Stream.WriteTime}, c.Name):
			tc.result.Excluded = append(tc.result.Excluded, c.Name)
		default:
			names = append(names, c.Name)
		}
	}
	return names
}

// addColumn appends the named column to list, which is the keys or the compared columns, and reports a change of
// type.
func (tc *tableChecker) addColumn(list *[]column, name string) error {
	c, err := tc.column(name)
	if err != nil {
		return err
	}
	n := len(tc.keys) + len(tc.compared)
	c.Column = c.Derive("v", n, c.Name)
	c.derived = plan.NewColumn("d", n, "differs("+c.Name+")")
	c.tolerated = plan.NewColumn("w", n, "tolerated("+c.Name+")")
	if list == &tc.keys {
		c.derived = c.Derive("k", n, "key("+c.Name+")")
	}
	*list = append(*list, c)
	if tc.prod.table.Derived || tc.test.table.Derived { // darkfork chose a join's types, so a change means nothing
		return nil
	}
	if p, t := c.prod, c.test; p.Origin == t.Origin && p.Label != t.Label && p.Label != "" && t.Label != "" {
		tc.result.Schema = append(tc.result.Schema, parity.SchemaChange{Column: c.Name, Change: "type", Prod: p.Label, Test: t.Label})
	}
	return nil
}

// addRedactOnly keeps the text and JSON columns that are not compared, for the redactor. Otherwise, excluding a
// column of people's names would leave those names in a column of notes that redact.readable opens.
func (tc *tableChecker) addRedactOnly() {
	taken := map[string]bool{}
	for _, c := range tc.columns() {
		taken[source.FoldName(c.Name)] = true
	}
	cellOf := func(s *side, name string) value.Cell {
		if at := s.table.Find(name); at >= 0 {
			return s.table.Columns[at].Cell()
		}
		return value.Cell{Expr: plan.Null}
	}
	for _, found := range slices.Concat(tc.prod.table.Columns, tc.test.table.Columns) {
		name := source.FoldName(found.Name)
		if taken[name] || found.Kind != value.Text && found.Kind != value.JSON {
			continue
		}
		taken[name] = true
		tc.redactOnly = append(tc.redactOnly, column{
			Column: found.Derive("v", len(tc.keys)+len(tc.compared)+len(tc.redactOnly), found.Name), Comparison: value.Comparison{Kind: found.Kind},
			prod: cellOf(&tc.prod, name), test: cellOf(&tc.test, name),
		})
	}
}

// oneSidedChange returns the schema change for a column that only one side has. It returns nil if both sides have
// it, or if its absence loses nothing: it holds only nulls, and either it is unnamed or the other side is sparse.
func (tc *tableChecker) oneSidedChange(ctx context.Context, name string) (*parity.SchemaChange, error) {
	has, lacks := &tc.prod, &tc.test
	if has.table.Find(name) < 0 {
		has, lacks = lacks, has
	}
	if lacks.table.Find(name) >= 0 || lacks.table.Sparse && lacks.result.Rows == 0 {
		return nil, nil
	}
	c := has.table.Columns[has.table.Find(name)]
	if c.Unnamed || lacks.table.Sparse {
		row, err := tc.session.Summarize(ctx, has.table.Scan, plan.SQL("count($1)", c.Expr()))
		if err != nil || row.Int(0) == 0 {
			return nil, err
		}
	}
	label := cmp.Or(c.Label, string(c.Kind))
	if has == &tc.prod {
		return &parity.SchemaChange{Column: name, Change: "missing", Prod: label}, nil
	}
	return &parity.SchemaChange{Column: name, Change: "added", Test: label}, nil
}

func (tc *tableChecker) keyIDs() (ids []plan.Column) {
	for _, c := range tc.keys {
		ids = append(ids, c.derived)
	}
	return ids
}

// columns returns all the columns of a planned row, in order.
func (tc *tableChecker) columns() []column { return slices.Concat(tc.keys, tc.compared, tc.redactOnly) }
