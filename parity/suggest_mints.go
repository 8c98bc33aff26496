package parity

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/darkfork/darkfork/internal/body/leaf"
	"github.com/darkfork/darkfork/internal/payload"
	"github.com/darkfork/darkfork/internal/phrase"
	"github.com/darkfork/darkfork/parity/internal/score"
	"github.com/darkfork/darkfork/redact"
)

const (
	mintsKind = "mints"

	maxMintedRoutes = 50
)

// A mintedField is a field or a header that always differs, with what requests did with production's values.
type mintedField struct {
	score.Place
	*score.DifferingField
	name    string // its last key
	returns map[score.RequestPlace]*returnCount
	// Of its sampled values, those that it gave first, and those that another field had given before.
	firsts, echoes int
}

// A returnCount counts the sampled values of a field that stand at one place in requests.
type returnCount struct {
	later, sameClient int // sameClient is of later
	earlier           int // those that were sent before production gave them
}

// suggestMints returns an entry of the config's routes for each route that makes up values which come
// back, and the places that those explain. redactor may be nil.
func suggestMints(r run, failing map[score.Place]int, redactor *redact.Redactor) (all []Suggestion, explained map[score.Place]bool) {
	fields := fieldsThatAlwaysDiffer(r)
	countReturns(r, fields, redactor)

	explained = map[score.Place]bool{}
	type entry struct {
		Suggestion
		match           string
		mints, evidence []string
	}
	entries := map[string]*entry{}
	for _, f := range fields {
		at, comesBack := f.comesBack()
		match, ok := matchOf(f.Route)
		if !comesBack || !ok {
			continue
		}
		explained[f.Place] = true
		if f.isEcho() {
			continue
		}
		e := entries[normalizeRoute(match)]
		if e == nil {
			e = &entry{Suggestion: Suggestion{Kind: mintsKind, Under: UnderRoutes, Example: exampleOf(&f.Field)}, match: match}
			entries[normalizeRoute(match)] = e
		}
		mint := f.Path
		if name, isHeader := strings.CutPrefix(mint, headerLabel); isHeader {
			mint = headerLabel + http.CanonicalHeaderKey(name)
		}
		e.Pairs, e.Clients = max(e.Pairs, f.Pairs), max(e.Clients, failing[f.Place])
		if !slices.Contains(e.mints, plainOrQuoted(mint)) {
			e.mints = append(e.mints, plainOrQuoted(mint))
			e.evidence = append(e.evidence, inPairs(f.Pairs, r.Routes.Rows[score.RouteName(f.Route)].Compared)+
				fmt.Sprintf("each path has its own %s, and production's comes back in %s", mint, describePlace(at)))
		}
	}
	for _, e := range entries {
		e.Rule = fmt.Sprintf("{match: %s, mints: [%s]}", plainOrQuoted(e.match), strings.Join(e.mints, ", "))
		e.Evidence = strings.Join(e.evidence, "; ")
		all = append(all, e.Suggestion)
	}
	slices.SortFunc(all, func(a, b Suggestion) int {
		return cmp.Or(b.Clients-a.Clients, b.Pairs-a.Pairs, strings.Compare(a.Rule, b.Rule))
	})
	return all[:min(len(all), maxMintedRoutes)], explained
}

// mintsWarnings says if a bound may have kept a field from being offered.
func mintsWarnings(r run) []string {
	if r.Mints.Differing.Ceiling == nil && r.Mints.Sent.Ceiling == nil {
		return nil
	}
	return []string{"mints were looked for in only " + phrase.Count(score.MaxRows, "field") + " of answers, and as many of requests: name the variable parts of URLs in the config's routes"}
}

// fieldsThatAlwaysDiffer returns those on which the paths agree for one value in ten at most. One value that
// they always agree on does not count, since it may mark a last page.
func fieldsThatAlwaysDiffer(r run) (fields []*mintedField) {
	for _, key := range slices.SortedFunc(maps.Keys(r.Mints.Differing.Rows), score.FieldKey.Compare) {
		f := &mintedField{Place: key.Place, DifferingField: r.Mints.Differing.Rows[key], name: strings.TrimPrefix(key.Path, headerLabel), returns: map[score.RequestPlace]*returnCount{}}
		if path, err := payload.ParsePath(key.Path); err == nil {
			f.name = path.LastName()
		}
		route, agreed := r.Routes.Rows[score.RouteName(key.Route)], r.Mints.AgreedAt(key.Place)
		switch {
		case route == nil || !isRulePath(key.Route, key.Path) || payload.HasToken(key.Path) || f.isNamedAsData():
		case agreed == nil && 10*f.Pairs < 9*cmp.Or(min(route.Succeeded, route.Compared), route.Compared):
		case agreed != nil && 10*agreed.Count > f.Values && (agreed.Least != agreed.Greatest || f.Writes > 0):
		default:
			fields = append(fields, f)
		}
	}
	return fields
}

// isNamedAsData reports whether the field is named as an amount, or as a status or a page is.
func (f *mintedField) isNamedAsData() bool {
	name := leaf.Name(0).Member(leaf.ParseKey(f.name))
	return leaf.Of(name, []byte("123456"), leaf.Number) == leaf.Quantity || leaf.Of(name, []byte("2"), leaf.Number) == leaf.Descriptor && !f.isNamedAsOpaque()
}

// isNamedAsOpaque reports whether the field is named as a cursor or a token. Those may stay the same for long.
func (f *mintedField) isNamedAsOpaque() bool {
	return endsIn(f.name, "cursor", "next", "after", "before", "continuation", "marker", "bookmark", "scroll", "token", "jwt", "nonce", "csrf", "xsrf", "session") ||
		slices.Contains([]string{"scrollid", "sessionid", "nextpage"}, strings.Join(payload.Words(f.name), "")) && f.Numbers == 0
}

// countReturns looks for the fields' values in the requests, and in each other.
func countReturns(r run, fields []*mintedField, redactor *redact.Redactor) {
	if len(fields) == 0 {
		return
	}
	type given struct {
		score.Sighting
		by *mintedField
	}
	readable := smallNumbers(redactor)
	values := map[uint64][]given{}
	for _, f := range fields {
		for _, v := range f.Sample.Seen {
			if number, isSmall := readable[v.Hash]; !v.Alias || !isSmall {
				hash := cmp.Or(number, v.Hash)
				values[hash] = append(values[hash], given{v, f})
			}
		}
	}
	for _, all := range values {
		first := slices.MinFunc(all, func(a, b given) int { return cmp.Compare(a.First, b.First) }).First
		for _, v := range all {
			switch {
			case v.Alias:
			case v.First > first:
				v.by.echoes++
			default:
				v.by.firsts++
			}
		}
	}
	for at, sample := range r.Mints.Sent.Rows {
		for _, sent := range sample.Seen {
			for _, v := range values[cmp.Or(readable[sent.Hash], sent.Hash)] {
				n := cmp.Or(v.by.returns[at], new(returnCount))
				v.by.returns[at] = n
				if sent.First < v.First {
					n.earlier++
					continue
				}
				n.later++
				if sent.Client == v.Client {
					n.sameClient++
				}
			}
		}
	}
}

// smallNumbers maps the hashes of the tokens of 1 to 999 to that of the number itself, since such a number
// is readable in one place and hidden in another.
func smallNumbers(redactor *redact.Redactor) map[uint64]uint64 {
	readable := map[uint64]uint64{}
	for n := 1; n < 1000 && redactor != nil; n++ {
		for _, digits := range redactor.Digits(strconv.Itoa(n)) {
			readable[xxhash.Sum64String(digits)] = xxhash.Sum64String(strconv.Itoa(n))
		}
	}
	return readable
}

// isEcho reports whether the field mostly shows what another has made up, as a list of orders does.
func (f *mintedField) isEcho() bool { return f.Writes == 0 && f.echoes > f.firsts }

// comesBack returns the place to which most of the field's values come back, if they seem to be made up.
func (f *mintedField) comesBack() (best score.RequestPlace, found bool) {
	for _, at := range slices.SortedFunc(maps.Keys(f.returns), score.RequestPlace.Compare) {
		n := f.returns[at]
		if n.later > 4*n.earlier && (!found || n.later > f.returns[best].later) && (2*f.Numbers < f.Pairs || f.isNumberOfAThing(at, n)) && f.isMadeUp(at) {
			best, found = at, true
		}
	}
	return best, found
}

// isNumberOfAThing tells an id from an amount that a client posts again, and from numbers that meet by chance.
func (f *mintedField) isNumberOfAThing(at score.RequestPlace, n *returnCount) bool {
	const minValues = 3
	name := strings.Join(payload.Words(f.name), "")
	namesThing := at.Part == inPath || f.Path == headerLabel+"location" || f.isNamedAsOpaque() || leaf.ParseKey(f.name).IsIdentifier() ||
		slices.ContainsFunc(payload.Words(f.Route), func(word string) bool { return strings.TrimSuffix(word, "s") == name })
	return namesThing && (2*n.sameClient > n.later || n.later >= minValues && n.earlier == 0)
}

// isMadeUp tells values that each path makes up from data that the test path merely has wrong.
func (f *mintedField) isMadeUp(at score.RequestPlace) bool {
	isID := leaf.ParseKey(f.name).IsIdentifier()
	isCursor := at.Route == f.Route && at.Part != inPath && f.Writes == 0 && !isID && f.Numbers == 0
	if f.isNamedAsOpaque() || isCursor || 2*f.Noisy > f.Pairs {
		return true
	}
	var values, repeated, shared int
	clients := map[uint32]bool{}
	for _, v := range f.Sample.Seen {
		if !v.Alias {
			values, clients[v.Client] = values+1, true
			repeated, shared = repeated+compareBools(v.Again, false), shared+compareBools(v.Shared, false)
		}
	}
	switch {
	case 2*f.Steady > f.Pairs || 4*shared > values:
		return false
	case f.Writes > 0 || !isReadRoute(f.Route):
		return true
	}
	// A read mostly shows what is stored, so it must be seen to give new values.
	return 4*repeated <= values && (!isID || values > len(clients) && f.Values == f.Pairs)
}

// isReadRoute guesses from its name whether a route only reads, since older records do not say so.
func isReadRoute(route string) bool {
	return slices.ContainsFunc(payload.Words(route), func(word string) bool {
		return slices.Contains([]string{"get", "head", "list", "search", "find", "query", "lookup", "graphql"}, word)
	})
}

func describePlace(at score.RequestPlace) string {
	switch {
	case at.Part == inHeader:
		return "the header " + http.CanonicalHeaderKey(at.Name)
	case at.Name == "":
		return "the " + at.Part + " of " + payload.Truncate(at.Route, maxName)
	}
	return fmt.Sprintf("the %s field %s of %s", at.Part, at.Name, payload.Truncate(at.Route, maxName))
}

var namedPlaceholder = regexp.MustCompile(`\{[A-Za-z_][\w-]*(\.\.\.)?\}`)

// matchOf returns a route's name as a template that the proxy takes: without the name of an operation, and with no
// two placeholders alike.
func matchOf(route string) (match string, ok bool) {
	words := strings.Fields(route)
	if len(words) < 2 || !strings.HasPrefix(words[1], "/") || strings.Contains(words[1], "/*") || strings.Contains(words[1], "/:") ||
		strings.ContainsAny(namedPlaceholder.ReplaceAllString(words[1], ""), "{}#…") {
		return "", false
	}
	used := map[string]bool{}
	return words[0] + " " + namedPlaceholder.ReplaceAllStringFunc(words[1], func(text string) string {
		name := strings.Trim(text, "{.}")
		free := name
		for n := 2; used[free]; n++ {
			free = name + strconv.Itoa(n)
		}
		used[free] = true
		return strings.Replace(text, name, free, 1)
	}), true
}

var plainYAML = regexp.MustCompile(`^[\w$]+([ :]?[\w$./-]+)*$`)

// plainOrQuoted returns text as YAML. Go's quoting is valid there, and escapes terminal control codes.
func plainOrQuoted(text string) string {
	if plainYAML.MatchString(text) {
		return text
	}
	return strconv.Quote(text)
}
