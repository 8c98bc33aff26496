package capture

import (
	"net/url"
	"slices"
	"strings"

	"github.com/darkfork/darkfork/internal/body/leaf"
	"github.com/darkfork/darkfork/internal/payload"
)

// maxRoutePart limits the length of each part of a route name that comes from a request.
const maxRoutePart = 200

// routeName returns the template or, if there is none, the method and the plain words of the
// redacted path. It appends name if that is not empty.
func routeName(template, name, method, target string) string {
	route := template
	if route == "" {
		route = pathRoute(method, target, func(segment string) bool {
			return segment != "" && segment != "*" && !leaf.IsPlainWord(segment)
		})
	}
	if name != "" {
		route += " " + payload.Truncate(name, maxRoutePart)
	}
	return route
}

// templateRoute returns the route of a replay's template, whose literals the user wrote.
func (e *encoder) templateRoute(method, template string) string {
	return pathRoute(method, template, func(segment string) bool {
		return strings.Contains(segment, "{") || leaf.LooksGenerated(segment) || e.isPersonal(segment)
	})
}

// withoutPersonal empties the personal literals in the path of a replay's template. The redactor
// trusts a template's literals, and now takes these for segments that no route declares.
func (e *encoder) withoutPersonal(template string) string {
	path, query, hasQuery := strings.Cut(template, "?")
	segments := strings.Split(path, "/")
	for i, segment := range segments {
		if !strings.Contains(segment, "{") && e.isPersonal(segment) {
			segments[i] = ""
		}
	}
	if path = strings.Join(segments, "/"); hasQuery {
		return path + "?" + query
	}
	return path
}

// mintedTemplate returns a template with {id} wherever target's path has a minted value that looks
// like a word, as the random id "face" does. Its other segments are empty, and so undeclared.
func mintedTemplate(target string, minted []Minted) string {
	if len(minted) == 0 {
		return ""
	}
	path, _, _ := strings.Cut(target, "?")
	segments := strings.Split(path, "/")
	for i, segment := range segments {
		segments[i] = ""
		if slices.ContainsFunc(minted, func(m Minted) bool { return m.Prod == segment }) && leaf.IsPlainWord(segment) {
			segments[i] = "{id}"
		}
	}
	return strings.Join(segments, "/")
}

// isPersonal reports whether the redactor finds something, such as an email address, in a segment of a path.
func (e *encoder) isPersonal(segment string) bool {
	if plain, err := url.PathUnescape(segment); err == nil {
		segment = plain
	}
	return segment != "" && e.redactor.Text(segment) != segment
}

// pathRoute returns the method and the path of target, with {id} in place of each id.
func pathRoute(method, target string, isID func(segment string) bool) string {
	path, _, _ := strings.Cut(target, "?")
	segments := strings.Split(path, "/")
	for i, segment := range segments {
		segment, _, _ = strings.Cut(segment, ";") // parameters, such as a session id
		segments[i] = segment
		if isID(segment) {
			segments[i] = "{id}"
		}
	}
	return payload.Truncate(method+" "+strings.Join(segments, "/"), maxRoutePart)
}

// RouteOf returns the route that p's record would have. It is redacted, so it may be logged.
func (r *Recorder) RouteOf(p *Pair) string { return r.encoder.Load().prepare(p.shed()).route }
