package report

import (
	"strings"

	"github.com/darkfork/darkfork/parity"
)

// valuesInFull repeats each difference whose field or values were cut in the lines from this index on,
// with one value above the other. They are not wrapped, so that spaces stay as they are.
func (s *screen) valuesInFull(differences []parity.Difference, from int) {
	shown := strings.Join(s.lines[from:], gutter)
	isWhole := func(cell string) bool { return strings.Contains(shown, gutter+cell+" ") }
	for _, d := range differences {
		field, prod, test := fieldLabel(d.Path, d.Kind), briefValue(d.Prod), briefValue(d.Test)
		if !isWhole(field) || !isWhole(prod) || !isWhole(test) {
			s.paragraph()
			s.lines = append(s.lines, gutter+field, gutter+gutter+"prod  "+prod, gutter+gutter+"test  "+test)
		}
	}
}
