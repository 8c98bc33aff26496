package table

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/darkfork/darkfork/parity"
	"github.com/darkfork/darkfork/parity/internal/phrase"
	"github.com/darkfork/darkfork/parity/table/internal/plan"
	"github.com/darkfork/darkfork/parity/table/internal/source"
	"github.com/darkfork/darkfork/parity/table/internal/value"
)

// A column is one name in both tables.
type column struct {
	plan.Column // of its values, once both sides go by the same ids
	value.Comparison
	prod, test value.Cell // in each side's scan
	tolerance  *value.Tolerance
	// derived holds, for a column of the key, what rows are matched by. For any other, it says
	// whether the column differs.
	derived plan.Column
}

func (j *judging) cell(c column, s *side) value.Cell {
	if s == &j.prod {
		return c.prod
	}
	return c.test
}

func (j *judging) find(s *side, name string) (value.Column, error) {
	return j.findIn(s.table, s.result.Location, name)
}

// column pairs the two sides of a name. A side that may leave a column out holds nulls for it,
// if the other side has it.
func (j *judging) column(name string) (column, error) {
	c := column{Column: plan.Column{Name: name}}
	missing := 0
	for i, s := range slices.Backward(j.sides()) { // prod's spelling of the name wins
		cell := value.Cell{Expr: plan.Null}
		if found, err := j.find(s, name); err == nil {
			cell = found.Cell()
			c.Name, c.Of[i] = found.Name, found.Of[0]
		} else {
			missing++
			if !s.table.Sparse || missing == 2 {
				return c, err
			}
		}
		*[]*value.Cell{&c.prod, &c.test}[i] = cell
	}
	kind, _ := value.ParseKind(byName(j.Types, name)) // none, if no type is given
	c.Comparison = value.Compare(c.prod.Type, c.test.Type, kind)
	if text := byName(j.Tolerance, name); text != "" {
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

func byName(settings map[string]string, name string) string {
	for key, setting := range settings {
		if source.Fold(key) == source.Fold(name) {
			return setting
		}
	}
	return ""
}

// schema pairs the columns. One that only one side has was not compared, so it fails the table.
// A change of type is only reported, since the values say whether it did harm.
func (j *judging) schema(ctx context.Context) (finding, error) {
	for _, s := range j.sides() {
		j.begin("types in " + s.name)
		if s.table.Derived {
			continue
		}
		if err := value.Guess(ctx, j.session, s.table.Scan, s.table.Columns); err != nil {
			return finding{}, s.failed(err)
		}
	}
	if err := j.checkNames(); err != nil {
		return finding{}, err
	}
	for _, name := range j.Key {
		if err := j.pair(&j.keys, name); err != nil {
			return finding{}, fmt.Errorf("key: %w", err)
		}
	}
	var lone []string
	for _, name := range j.otherNames() {
		change, err := j.onOneSide(ctx, name)
		if change != nil {
			j.result.Schema = append(j.result.Schema, *change)
			lone = append(lone, map[string]string{"missing": "lacks ", "added": "adds "}[change.Change]+name)
		} else if err == nil && j.prod.table.Find(name) >= 0 && j.test.table.Find(name) >= 0 {
			err = j.pair(&j.compared, name)
		}
		if err != nil {
			return finding{}, err
		}
	}
	j.pairBeside()
	if err := j.prepare(); err != nil || lone == nil {
		return finding{}, err
	}
	if len(lone) > 3 {
		return fail("%s are on one side only: exclude them if that is meant", phrase.Count(len(lone), "column")), nil
	}
	return fail("test's schema %s: exclude a column if that is meant", strings.Join(lone, ", ")), nil
}

// checkNames finds the settings whose column is on neither side.
func (j *judging) checkNames() error {
	absent := func(name string) bool { return j.prod.table.Find(name) < 0 && j.test.table.Find(name) < 0 }
	for _, name := range slices.Concat(slices.Sorted(maps.Keys(j.Tolerance)), slices.Sorted(maps.Keys(j.Types))) {
		if absent(name) {
			_, err := j.find(&j.prod, name)
			return err
		}
	}
	for _, name := range j.Exclude {
		if absent(name) {
			j.result.Warnings = append(j.result.Warnings, fmt.Sprintf("neither table has the excluded column %q", name))
		}
	}
	return nil
}

// otherNames returns the columns of either side that are not in the key or excluded.
func (j *judging) otherNames() (names []string) {
	for i, c := range slices.Concat(j.prod.table.Columns, j.test.table.Columns) {
		switch {
		case named(j.Key, c.Name), i >= len(j.prod.table.Columns) && j.prod.table.Find(c.Name) >= 0:
		case named(j.Exclude, c.Name), named(j.shared, c.Name), j.Stream != nil && named([]string{j.Stream.WriteTime}, c.Name):
			j.result.Excluded = append(j.result.Excluded, c.Name)
		default:
			names = append(names, c.Name)
		}
	}
	return names
}

func (j *judging) pair(list *[]column, name string) error {
	c, err := j.column(name)
	if err != nil {
		return err
	}
	n := len(j.keys) + len(j.compared)
	c.Column = c.Derive("v", n, c.Name)
	c.derived = plan.NewColumn("d", n, "differs("+c.Name+")")
	if list == &j.keys {
		c.derived = c.Derive("k", n, "key("+c.Name+")")
	}
	*list = append(*list, c)
	if j.prod.table.Derived || j.test.table.Derived { // its types are darkfork's choice
		return nil
	}
	if p, t := c.prod, c.test; p.Origin == t.Origin && p.Label != t.Label && p.Label != "" && t.Label != "" {
		j.result.Schema = append(j.result.Schema, parity.SchemaChange{Column: c.Name, Change: "type", Prod: p.Label, Test: t.Label})
	}
	return nil
}

// pairBeside keeps the text that is not compared. Without it, excluding a name would show it in a note.
func (j *judging) pairBeside() {
	taken := map[string]bool{}
	for _, c := range j.columns() {
		taken[source.Fold(c.Name)] = true
	}
	cellOf := func(s *side, name string) value.Cell {
		if at := s.table.Find(name); at >= 0 {
			return s.table.Columns[at].Cell()
		}
		return value.Cell{Expr: plan.Null}
	}
	for _, found := range slices.Concat(j.prod.table.Columns, j.test.table.Columns) {
		name := source.Fold(found.Name)
		if taken[name] || found.Kind != value.Text && found.Kind != value.JSON {
			continue
		}
		taken[name] = true
		j.beside = append(j.beside, column{
			Column: found.Derive("v", len(j.keys)+len(j.compared)+len(j.beside), found.Name), Comparison: value.Comparison{Kind: found.Kind},
			prod: cellOf(&j.prod, name), test: cellOf(&j.test, name),
		})
	}
}

// onOneSide is nil if both sides have the column, or if its absence loses nothing: it holds
// only nulls, and is unnamed or of the kind that the other side leaves out.
func (j *judging) onOneSide(ctx context.Context, name string) (*parity.SchemaChange, error) {
	has, lacks := &j.prod, &j.test
	if has.table.Find(name) < 0 {
		has, lacks = lacks, has
	}
	if lacks.table.Find(name) >= 0 || lacks.table.Sparse && lacks.result.Rows == 0 {
		return nil, nil
	}
	c := has.table.Columns[has.table.Find(name)]
	if c.Unnamed || lacks.table.Sparse {
		row, err := j.session.Summarize(ctx, has.table.Scan, plan.SQL("count($1)", c.Expr()))
		if err != nil || row.Int(0) == 0 {
			return nil, err
		}
	}
	label := cmp.Or(c.Label, string(c.Kind))
	if has == &j.prod {
		return &parity.SchemaChange{Column: name, Change: "missing", Prod: label}, nil
	}
	return &parity.SchemaChange{Column: name, Change: "added", Test: label}, nil
}

func (j *judging) keyIDs() (ids []plan.Column) {
	for _, c := range j.keys {
		ids = append(ids, c.derived)
	}
	return ids
}

// columns are all that a row holds.
func (j *judging) columns() []column { return slices.Concat(j.keys, j.compared, j.beside) }
