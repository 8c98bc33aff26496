package header

import (
	"slices"
	"strings"
)

func readMethods(lines []string, _ *Context) Meaning { return readSet(lines, strings.ToUpper) }

func readNames(lines []string, _ *Context) Meaning { return readSet(lines, strings.ToLower) }

// readOrigin keeps a repeat, for which a browser refuses the answer.
func readOrigin(lines []string, _ *Context) Meaning {
	return Meaning{{Value: strings.ToLower(strings.Join(lines, ", "))}}
}

// readCredentials reads Access-Control-Allow-Credentials, of which a browser knows only "true".
func readCredentials(lines []string, _ *Context) Meaning {
	if text := strings.Join(lines, ", "); text == "true" || isToken(text) {
		return Meaning{{Value: text}}
	}
	return nil
}

func readSchemes(lines []string, _ *Context) Meaning {
	var schemes []string
	for _, line := range lines {
		for scheme := range Challenges(line) {
			schemes = append(schemes, scheme.In(line))
		}
	}
	return readSet(schemes, strings.ToLower)
}

// readSet reads a list whose order, repeats and case mean nothing.
func readSet(lines []string, fold func(string) string) Meaning {
	var m Meaning
	for _, line := range lines {
		for s := range Split(line, All(line), ',') {
			item := s.In(line)
			if !isToken(item) {
				item = fold(item)
			}
			m = append(m, Part{Name: withoutKinds(item), Prefix: ", ", Value: item})
		}
	}
	return m.sorted()
}

// sorted sorts m by name. Of the parts with one name, it keeps the first.
func (m Meaning) sorted() Meaning {
	slices.SortStableFunc(m, func(p, q Part) int { return strings.Compare(p.Name, q.Name) })
	return slices.CompactFunc(m, func(p, q Part) bool { return p.Name == q.Name })
}
