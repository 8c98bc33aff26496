package review

import (
	"fmt"
	"slices"
	"strings"

	"golang.org/x/net/html/atom"

	"github.com/darkfork/darkfork/internal/body"
	"github.com/darkfork/darkfork/internal/body/leaf"
	"github.com/darkfork/darkfork/internal/payload"
)

// layoutMember is member for a page, where only names that HTML does not define could be data.
func (v *visitor) layoutMember(parent place, name string) place {
	if atom.Lookup([]byte(name)) == 0 {
		return v.member(parent, name, token.MatchString(name))
	}
	parent.path, parent.name = payload.Truncate(parent.path+"."+name, maxPath), parent.name.Member(leaf.ParseKey(name))
	return v.labelled(parent, name, keepRank)
}

// maxPageSteps is how many elements a path into a page shows.
const maxPageSteps = 8

// pagePath returns the path of a page's element, which starts at the nearest one with an id.
func pagePath(parent *node, n *body.Node) (path string, steps []string) {
	attribute := func(name string) string {
		if i := slices.IndexFunc(n.Attrs, func(a body.Attr) bool { return string(a.Name) == name }); i >= 0 {
			return string(n.Attrs[i].Text)
		}
		return ""
	}
	tag := withoutDigits(string(n.Name))
	selector := payload.Selector(tag, attribute("id"), attribute("name"), attribute("class"))
	step := string(payload.AppendKey(nil, tag))
	if tag == "td" || tag == "th" {
		step += fmt.Sprintf("[%d]", parent.cells[tag])
		if parent.cells == nil {
			parent.cells = map[string]int{}
		}
		parent.cells[tag]++
	}
	if selector != "" {
		step = string(payload.AppendKey(nil, selector))
	}
	if !strings.Contains(selector, "#") {
		steps = slices.Clone(parent.steps[max(0, len(parent.steps)-maxPageSteps+1):])
	}
	steps = append(steps, step)
	path = strings.Join(steps, "")
	if len(parent.steps) >= len(steps) || strings.HasPrefix(parent.path, "$..") {
		path = ".." + strings.TrimPrefix(path, ".")
	}
	return "$" + path, steps
}
