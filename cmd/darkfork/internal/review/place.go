package review

import (
	"slices"

	"github.com/darkfork/darkfork/internal/body/field"
	"github.com/darkfork/darkfork/internal/body/leaf"
	"github.com/darkfork/darkfork/internal/payload"
)

// maxPath bounds the bytes of a path. The fields below a longer one share a row.
const maxPath = 1024

// A place is a node of a body.
type place struct {
	path     string // folded
	name     leaf.Name
	cursors  []payload.Cursor // one for each setting
	openedBy reason           // the setting that covers it, if any
}

func (l *List) root() place {
	p := place{path: "$", cursors: make([]payload.Cursor, len(l.settings))}
	return l.advance(p, "", func(payload.Path, payload.Cursor) payload.Cursor { return payload.Root })
}

// member returns the place of the member called key. With fold, its path has [*] for the key.
func (l *List) member(parent place, key string, fold bool) place {
	p := l.advance(parent, "[*]", func(path payload.Path, c payload.Cursor) payload.Cursor { return path.Key(c, key) })
	if !fold && !payload.IsDataKey(key) {
		p.path = payload.Truncate(string(payload.AppendKey([]byte(parent.path), key)), maxPath)
	}
	k := leaf.ParseKey(key)
	if fold || !k.Plain {
		l.addName(parent, "key", key)
	}
	p.name = parent.name.Member(k)
	return l.labelled(p, key, keepRank)
}

func (l *List) element(parent place, i int) place {
	p := l.advance(parent, "[*]", func(path payload.Path, c payload.Cursor) payload.Cursor { return path.Index(c, i) })
	p.name = parent.name.Element()
	return p
}

// row is element for a row or a line, which a setting's path may leave out.
func (l *List) row(root place, i int) place {
	return l.advance(root, "[*]", func(path payload.Path, c payload.Cursor) payload.Cursor { return path.Index(c, i) | payload.Root })
}

// advance adds step to p's path, and moves the cursors of the settings that are paths.
func (l *List) advance(p place, step string, move func(payload.Path, payload.Cursor) payload.Cursor) place {
	p.path, p.cursors = payload.Truncate(p.path+step, maxPath), slices.Clone(p.cursors)
	for i, s := range l.settings {
		if s.name != "" {
			continue
		}
		p.cursors[i] = move(s.path, p.cursors[i])
		if s.path.At(p.cursors[i]) && s.rank > p.openedBy.rank {
			p.openedBy = s.reason
		}
	}
	return p
}

// labelled applies to p the settings, of up to the given rank, that are the name label.
func (l *List) labelled(p place, label string, maxRank int) place {
	for _, s := range l.settings {
		if s.name != "" && s.rank > p.openedBy.rank && s.rank <= maxRank && s.name == field.Fold(label) {
			p.openedBy = s.reason
		}
	}
	return p
}
