package review

import (
	"regexp"
	"strings"

	"github.com/darkfork/darkfork/internal/body/leaf"
)

// formField returns the place of a form's field, whose name may be a path: user[roles][0].
func (l *List) formField(p place, name string) place {
	if !strings.Contains(name, "[") {
		return l.member(p, name, false)
	}
	for _, step := range formStep.FindAllString(name, -1) {
		if strings.Trim(step, "0123456789") == "" {
			p = l.element(p, 0)
		} else {
			p = l.member(p, step, false)
		}
	}
	return p
}

var (
	formStep = regexp.MustCompile(token.String() + `|[^\[\]]+`)
	partName = regexp.MustCompile(`(?i);\s*name="?([^";]*)`)
)

// addMultipart adds the parts of a stored multipart body. Its boundary is always "part", and no
// content has that in it. mime/multipart cannot read a disposition that has tokens.
func (l *List) addMultipart(text string) {
	root := l.root()
	for part := range strings.SplitSeq(strings.TrimSuffix(text, "--part--\r\n"), "--part") {
		head, content, found := strings.Cut(part, "\r\n\r\n")
		if !found {
			continue
		}
		p := root
		for line := range strings.Lines(strings.TrimSpace(head)) {
			if m := partName.FindStringSubmatch(line); m != nil && strings.HasPrefix(line, "Content-Disposition:") {
				p = l.formField(root, m[1])
			} else {
				l.addName(root, "header", strings.TrimSpace(line))
			}
		}
		l.addValue(p, strings.TrimSuffix(content, "\r\n"), leaf.Untyped)
	}
}
