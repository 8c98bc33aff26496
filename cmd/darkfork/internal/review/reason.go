package review

import (
	"strings"

	"github.com/darkfork/darkfork/internal/body/field"
	"github.com/darkfork/darkfork/internal/body/leaf"
	"github.com/darkfork/darkfork/internal/payload"
	"github.com/darkfork/darkfork/redact"
)

// A reason says why a value is readable. One with a higher rank lets more through.
type reason struct {
	rank int
	text string
}

var (
	null        = reason{1, "null"}
	empty       = reason{2, "empty"} // or a few signs, such as -
	boolean     = reason{3, "true/false"}
	instant     = reason{4, "instant"}
	quantity    = reason{5, "quantity"}
	descriptor  = reason{6, "descriptor"}
	unexplained = reason{9, "UNEXPLAINED"}
)

const readableRank, keepRank = 7, 8

// reasonOf returns the reason for a readable value that no setting covers.
func reasonOf(class leaf.Class, text string) reason {
	switch {
	case class == leaf.Quantity:
		return quantity
	case class == leaf.Instant:
		return instant
	case class == leaf.Descriptor:
		return descriptor
	case class != leaf.Literal:
		return unexplained
	case text == "null":
		return null
	case text == "true", text == "false":
		return boolean
	}
	return empty
}

// A setting is an entry of readable or keep.
type setting struct {
	reason
	name string // folded; empty if it is a path
	path payload.Path
}

func settingsOf(o redact.Options) (all []setting) {
	add := func(rank int, key string, entries []string) {
		for _, entry := range entries {
			s := setting{reason: reason{rank, key + ": " + entry}}
			if strings.HasPrefix(entry, "$") {
				s.path, _ = payload.ParsePath(entry) // redact.New has checked it
			} else {
				s.name = field.Fold(entry)
			}
			all = append(all, s)
		}
	}
	add(readableRank, "readable", o.Readable)
	add(keepRank, "keep", o.Keep)
	return all
}
