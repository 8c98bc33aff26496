package header

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/darkfork/darkfork/internal/body/leaf"
	"github.com/darkfork/darkfork/internal/urltext"
)

// A URL is a reference that has been resolved against a request's path. Its parts are still escaped.
type URL struct {
	Scheme, Host string // in lower case, and without the scheme's own port; empty if it is relative
	Path         string // it starts with a slash, unless there is a Scheme and no Host, as in mailto:
	Rest         string // the query and the fragment, with their ? and #
}

// Resolve reads a reference. It does not use net/url, which refuses a host that is a token.
func Resolve(reference, request string) URL {
	var u URL
	u.Path, u.Rest = cutBefore(strings.TrimSpace(reference), "?#")
	if scheme, rest, ok := strings.Cut(u.Path, ":"); ok && scheme != "" && !strings.ContainsAny(scheme, "/[") {
		u.Scheme, u.Path = strings.ToLower(scheme), rest
	}
	basePath, baseQuery := cutBefore(request, "?")
	switch rest, hasHost := strings.CutPrefix(u.Path, "//"); {
	case hasHost:
		u.Host, u.Path = cutBefore(rest, "/")
		user := strings.LastIndexByte(u.Host, '@') + 1
		u.Host = u.Host[:user] + strings.TrimSuffix(strings.ToLower(u.Host[user:]), defaultPorts[u.Scheme])
	case u.Scheme != "":
		return u
	case u.Path == "" && !strings.HasPrefix(u.Rest, "?"):
		u.Path, u.Rest = basePath, baseQuery+u.Rest
	case u.Path == "":
		u.Path = basePath
	case u.Path[0] != '/':
		u.Path = basePath[:strings.LastIndexByte(basePath, '/')+1] + u.Path
	}
	u.Path = withoutDots(u.Path)
	return u
}

var defaultPorts = map[string]string{"http": ":80", "https": ":443"}

func cutBefore(text, chars string) (before, from string) {
	if i := strings.IndexAny(text, chars); i >= 0 {
		return text[:i], text[i:]
	}
	return text, ""
}

// withoutDots removes the segments . and .. Unlike path.Clean, it keeps the slashes that a server tells apart.
func withoutDots(path string) string {
	if strings.HasPrefix(path, "/") && !strings.Contains(path, "/.") {
		return path
	}
	var kept []string
	segments := strings.Split(strings.TrimPrefix(path, "/"), "/")
	for i, segment := range segments {
		if segment == ".." {
			kept = kept[:max(len(kept)-1, 0)]
		}
		if segment != "." && segment != ".." {
			kept = append(kept, segment)
		} else if i == len(segments)-1 {
			kept = append(kept, "")
		}
	}
	return "/" + strings.Join(kept, "/")
}

// IsRelative reports whether u leads to whichever host was asked.
func (u URL) IsRelative() bool { return u.Scheme == "" && u.Host == "" }

func (u URL) origin() string {
	var origin string
	if u.Scheme != "" {
		origin = u.Scheme + ":"
	}
	if u.Host != "" {
		origin += "//" + u.Host
	}
	return origin
}

func (u URL) String() string { return u.origin() + u.Path + u.Rest }

// A part is unescaped, but for what would make it read as two.
var (
	segmentEscapes = strings.NewReplacer("%", "%25", "/", "%2F", "?", "%3F", "#", "%23")
	fieldEscapes   = strings.NewReplacer("%", "%25", "&", "%26", "#", "%23")
)

// appendURL appends the parts of u, under names that start with id. The order of a query's fields
// does not count, unless they have one name.
func (m Meaning) appendURL(id string, u URL, c *Context) Meaning {
	if origin := u.origin(); origin != "" && !c.AnyHost {
		m = append(m, Part{Name: id + "host", Value: origin})
	}
	for i, segment := range strings.Split(strings.TrimPrefix(u.Path, "/"), "/") {
		m = append(m, Part{Name: id + "/" + strconv.Itoa(i), Prefix: "/", Value: segmentEscapes.Replace(urltext.UnescapePath(segment))})
	}
	query, fragment, _ := strings.Cut(strings.TrimPrefix(u.Rest, "?"), "#")
	first := len(m)
	for field := range strings.FieldsFuncSeq(query, func(r rune) bool { return r == '&' }) {
		name, value, _ := strings.Cut(field, "=")
		name, value = fieldEscapes.Replace(urltext.UnescapeQuery(name)), fieldEscapes.Replace(urltext.UnescapeQuery(value))
		m = append(m, Part{Name: id + "?" + withoutKinds(name), Prefix: "&" + name + "=", Value: value})
	}
	if fields := m[first:]; len(fields) > 0 {
		slices.SortStableFunc(fields, func(p, q Part) int { return strings.Compare(p.Name, q.Name) })
		fields[0].Prefix = "?" + fields[0].Prefix[1:]
		for i := range fields {
			fields[i].Name += " " + strconv.Itoa(i)
		}
	}
	if fragment != "" {
		m = append(m, Part{Name: id + "#", Prefix: "#", Value: urltext.UnescapePath(fragment)})
	}
	return m
}

func readLocation(lines []string, c *Context) Meaning {
	if isToken(lines[0]) {
		return Meaning{{Value: lines[0]}}
	}
	u := Resolve(lines[0], c.URL)
	if c.Created {
		path := strings.TrimSuffix(u.Path, "/")
		last := strings.LastIndexByte(path, '/') + 1
		asked, _ := cutBefore(c.URL, "?")
		isMember := path[:last] == strings.TrimSuffix(asked, "/")+"/" // of the collection that was posted to
		if id := urltext.UnescapePath(path[last:]); (isMember || !leaf.IsPlainWord(path[last:])) && !leaf.IsNoValue(id) {
			u.Path = path[:last] + "{id}" + u.Path[len(path):]
		}
	}
	return make(Meaning, 0, 8).appendURL("", u, c)
}

// readLinks reads each relation as a link of its own, in any order.
func readLinks(lines []string, c *Context) Meaning {
	const maxRelations = 8 // of one link; more are taken as one, so that the work stays linear
	type link struct {
		relation, text string
		parts          Meaning
	}
	var links []link
	for _, line := range lines {
		for s := range Split(line, All(line), ',') {
			target, rest, ok := Link(line, s)
			if !ok {
				links = append(links, link{text: withoutKinds(s.In(line)), parts: Meaning{{Prefix: ", ", Value: s.In(line)}}})
				continue
			}
			relations, parameters := readLinkParameters(line, rest)
			parts := Meaning{{Name: "<", Prefix: ", <"}}.appendURL("", Resolve(target.In(line), c.URL), c)
			for _, relation := range strings.SplitN(relations, " ", maxRelations) {
				all := slices.Concat(parts, Meaning{{Name: ">", Prefix: ">; rel=", Value: relation}}, parameters)
				links = append(links, link{withoutKinds(relation), withoutKinds(all.String()), all})
			}
		}
	}
	slices.SortFunc(links, func(a, b link) int {
		return cmp.Or(strings.Compare(a.relation, b.relation), strings.Compare(a.text, b.text))
	})
	var m Meaning
	for i, l := range slices.CompactFunc(links, func(a, b link) bool { return a.text == b.text }) {
		for _, p := range l.parts {
			p.Name = strconv.Itoa(i) + " " + p.Name
			m = append(m, p)
		}
	}
	return m
}

func readLinkParameters(line string, all Span) (relations string, others Meaning) {
	for s := range Split(line, all, ';') {
		name, value := Parameter(line, s)
		lower, text := strings.ToLower(name.In(line)), unquote(value.In(line))
		if encoded, ok := Extended(line, value); ok && strings.HasSuffix(lower, "*") {
			lower, text = strings.TrimSuffix(lower, "*"), urltext.UnescapePath(encoded.In(line))
		}
		if IsLinkKeyword(lower) {
			text = strings.ToLower(text)
		}
		if lower == "rel" {
			relations = cmp.Or(relations, strings.Join(strings.Fields(text), " "))
		} else {
			others = append(others, Part{Name: ";" + withoutKinds(lower), Prefix: "; " + lower + "=", Value: text})
		}
	}
	return relations, others.sorted()
}

// IsLinkKeyword reports whether a link's parameter takes words of the protocol, in any case. name is in
// lower case.
func IsLinkKeyword(name string) bool {
	switch name {
	case "rel", "rev", "as", "type", "crossorigin", "hreflang", "fetchpriority", "referrerpolicy":
		return true
	}
	return false
}
