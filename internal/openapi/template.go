package openapi

import (
	"cmp"
	"errors"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

var (
	parameter  = regexp.MustCompile(`\{[^{}]*\}`)
	adjacent   = regexp.MustCompile(`(?:\{[^{}]*\}){2,}`)
	notInName  = regexp.MustCompile(`[^\w-]+`)
	queryPart  = regexp.MustCompile(`\{[?&#][^{}]*\}`)                 // RFC 6570: /pets{?limit}
	resource   = regexp.MustCompile(`\{([^{}=]*)=([^{}]*)\}`)          // Google: {name=shelves/*/books/*}
	colonStyle = regexp.MustCompile(`/:(\w+)`)                         // Express: /pets/:id
	greedy     = regexp.MustCompile(`^\{(?:\*+[^{}]*|[^{}:]*[+*])\}$`) // {proxy+}, {*path}, {path*}
)

// templateOf returns the template of a route for a document's path. It also reads the spellings of
// parameters that generators leave in documents.
func templateOf(path string) (string, error) {
	path = queryPart.ReplaceAllString(path, "")
	path = resource.ReplaceAllString(path, "$2")
	path = colonStyle.ReplaceAllString(path, "/{$1}")
	path = adjacent.ReplaceAllString(path, "{id}")
	path = parameter.ReplaceAllStringFunc(path, func(p string) string { return strings.NewReplacer("?", "", "#", "", "/", "").Replace(p) })
	if i := strings.IndexAny(path, "?#"); i >= 0 {
		path = path[:i]
	}
	if strings.ContainsAny(parameter.ReplaceAllString(path, ""), "{}") {
		return "", errors.New("its braces do not match: write a parameter as {name}")
	}

	taken := map[string]bool{}
	segments := strings.Split(path, "/")
	for i, segment := range segments {
		isRest := i == len(segments)-1 && (segment == "**" || greedy.MatchString(segment))
		switch {
		case segment == "**", segment == "*", strings.HasPrefix(segment, "*:"):
			segment = "{id}" + strings.TrimLeft(segment, "*")
		case strings.HasPrefix(segment, ":"):
			segment = "%3A" + segment[1:]
		}
		segment = parameter.ReplaceAllStringFunc(segment, func(p string) string { return "{" + uniqueName(p, taken) + "}" })
		if isRest {
			segment = strings.TrimSuffix(segment, "}") + "...}"
		}
		segments[i] = escapeSpaces(segment)
	}
	return strings.Join(segments, "/"), nil
}

// uniqueName returns a name for a parameter that a route can have, and that is not yet taken.
func uniqueName(parameter string, taken map[string]bool) string {
	name, _, _ := strings.Cut(parameter, ":") // a constraint, as in {id:int}
	name = strings.Trim(notInName.ReplaceAllString(name, "_"), "_-")
	if name == "" || unicode.IsDigit(rune(name[0])) {
		name = "id" + name
	}
	unique := name
	for n := 2; taken[unique]; n++ {
		unique = name + strconv.Itoa(n)
	}
	taken[unique] = true
	return unique
}

func escapeSpaces(text string) string {
	var b strings.Builder
	for _, r := range text {
		if unicode.IsSpace(r) || unicode.IsControl(r) {
			b.WriteString(url.PathEscape(string(r)))
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

// ComparePaths orders templates as they are to be tried: /pets/mine, /pets/{id}.json, /pets/{id},
// /pets/{rest...}. The first segment in which they differ decides.
func ComparePaths(a, b string) int {
	return slices.CompareFunc(strings.Split(a, "/"), strings.Split(b, "/"), func(a, b string) int {
		return cmp.Compare(breadth(a), breadth(b))
	})
}

// breadth is larger for a segment that more texts fit.
func breadth(segment string) int {
	const literal, rest = -1 << 30, 1
	switch {
	case !strings.Contains(segment, "{"):
		return literal
	case strings.HasSuffix(segment, "...}"):
		return rest
	}
	length, inName := 0, false
	for _, c := range segment {
		if !inName && c != '{' {
			length++
		}
		inName = c == '{' || inName && c != '}'
	}
	return -length
}

// Routes returns a method and a template for each path of the operations, in the order of ComparePaths.
func Routes(operations []Operation) (routes []string) {
	for _, o := range operations {
		for _, path := range o.Paths {
			routes = append(routes, o.Method+" "+path)
		}
	}
	slices.SortStableFunc(routes, ComparePaths)
	return routes
}
