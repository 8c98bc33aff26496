package translate

import (
	"path"
	"slices"
	"strings"

	"github.com/darkfork/darkfork/internal/body/leaf"
	"github.com/darkfork/darkfork/internal/payload"
)

// A kind is the sort of thing that a short value names, such as an order. It is spelled as the stems of
// a name's words, so that /line-items/7 and lineItemId have the same. A place may name several kinds,
// the likeliest first.
type kinds []string

func (k kinds) or(others kinds) kinds {
	all := slices.Clip(k)
	for _, other := range others {
		if !slices.Contains(all, other) {
			all = append(all, other)
		}
	}
	return all
}

func (k kinds) first() kinds { return k[:min(1, len(k))] }

var (
	idWords = payload.WordSet("id ids uuid uuids guid pk")
	// refWords may end the name of a minted field: quoteRef is a quote.
	refWords = payload.WordSet("ref reference number no code key handle slug")
	// verbs say what is done to a thing, and envelopes what it is wrapped in. Neither says what it is.
	verbs = payload.WordSet(`get fetch read view show find lookup search list all by detail details create add new make place submit insert
		save edit update change patch put set delete remove cancel bulk batch import api rest v`)
	envelopes = payload.WordSet(`data result results items content records rows value values edges node nodes hits objects entries elements
		payload request response input output params variables args body envelope embedded attributes filter where text oid`)
	nounVerbs = payload.WordSet("place batch import view show change patch set")
	// ownUser has the words of routes that are about the client's own user, and userRoles what a user is to a thing.
	ownUser     = payload.WordSet("me whoami register signup")
	userRoles   = payload.WordSet("author owner creator assignee created updated modified")
	cursorWords = payload.WordSet("cursor next prev previous after before marker continuation token page offset start from since")
	extensions  = payload.WordSet(".json .xml .html .htm .csv .pdf .php .do .action .jsp .asp .aspx .ashx .cgi")
)

// A name is what the name of a field, a header or a segment says about the values under it.
type name struct {
	text  string
	words []string
	// isID says that it is only "id" or the like, and hasID that it ends in that.
	isID, hasID bool
	isPlural    bool
	isVerb      bool // in a path, it says what is done
	// isEnvelope says that it leaves the kind to the name above it.
	isEnvelope bool
	// thing is the kinds of the objects under it, and value those of a value that stands right under it.
	thing, value kinds
}

func parseName(text string) *name {
	if len(text) > leaf.MaxKeyLen {
		return &name{isEnvelope: true}
	}
	words := payload.Words(text[strings.LastIndexByte(text, ':')+1:])
	n := &name{text: text, words: words}
	if len(words) > 0 && idWords[words[len(words)-1]] {
		words, n.hasID, n.isID = words[:len(words)-1], true, len(words) == 1
	}
	all := words
	for len(words) > 0 && verbs[words[0]] {
		words = words[1:]
	}
	for len(words) > 1 && (verbs[words[len(words)-1]] || isWrapping(words[len(words)-1])) {
		words = words[:len(words)-1]
	}
	// Many verbs are nouns too: todoListId, batch_id, {"place": {"id": 7}}.
	n.isVerb = len(words) == 0
	if len(all) > 0 && (n.hasID && all[len(all)-1] != "by" || len(all) == 1 && nounVerbs[all[0]]) {
		words = all
	}
	if len(words) == 0 {
		n.isEnvelope = true
		return n
	}
	last := words[len(words)-1]
	if len(words) == 1 && ownUser[last] {
		words = []string{"user"}
	}
	n.isEnvelope, n.isPlural = len(words) == 1 && envelopes[last] && !n.hasID, isPlural(last)
	for i := range words { // a parentOrder is an order too
		n.thing = append(n.thing, kindOf(words[i:]))
	}
	var aliases kinds
	if all[len(all)-1] == "request" { // a pullRequest
		aliases = kinds{kindOf(all)}
	} else if userRoles[last] {
		aliases = kinds{kindOf([]string{"user"})}
	}
	switch n.thing = n.thing.or(aliases); {
	case n.hasID:
		n.value = n.thing
	case !n.isPlural: // "orders": 3 is a count, and "sortOrder": 3 is no order
		n.value = n.thing.first().or(aliases)
	}
	return n
}

// isWrapping reports whether a word can end a name without changing its kind, as in CreateOrderResponse.
func isWrapping(word string) bool {
	return word == "request" || word == "response" || word == "result" || word == "input" || word == "data"
}

func isPlural(word string) bool {
	return word == "people" || word == "children" ||
		strings.HasSuffix(word, "s") && !strings.HasSuffix(word, "ss") && !strings.HasSuffix(word, "us") && !strings.HasSuffix(word, "is")
}

// kindOf spells a kind. A stem need not be a word: it only has to be the same for one and for many.
func kindOf(words []string) string {
	stems := slices.Clone(words)
	last := &stems[len(stems)-1]
	switch stem := strings.TrimRight(*last, "es"); {
	case *last == "people":
		*last = "person"
	case *last == "children":
		*last = "child"
	case strings.HasSuffix(stem, "y"):
		*last = strings.TrimSuffix(stem, "y") + "i"
	case stem != "":
		*last = stem
	}
	return strings.Join(stems, "")
}

// isCursor reports whether n names a place in a list of pages.
func (n *name) isCursor() bool {
	return slices.ContainsFunc(n.words, func(word string) bool { return cursorWords[word] })
}

// referent returns the kind that a name such as quoteRef refers to, if it is one.
func (n *name) referent() (k kinds, isRef bool) {
	switch last := len(n.words) - 1; {
	case last < 0 || !refWords[n.words[last]]:
		return nil, false
	case last == 0:
		return nil, true
	default:
		return kinds{kindOf(n.words[:last])}, true
	}
}

// names parses each name of a message once. It keeps up to maxNames.
type names map[string]*name

const maxNames = 4096

func (c names) of(text string) *name {
	n := c[text]
	if n == nil {
		text = strings.Clone(text)
		n = parseName(text)
		if len(c) < maxNames {
			c[text] = n
		}
	}
	return n
}

// A subject is what the segments of a path so far are about.
type subject struct {
	kinds kinds
	// isCollection says that the last segment with a kind is a plural, and that no id follows it.
	isCollection bool
}

// isID reports whether a segment after s is an id, and not a word of the route.
func (s subject) isID(segment string) bool {
	return !leaf.IsPlainWord(segment) || s.isCollection && (hasDigit(segment) || isHex(segment))
}

// after returns the subject of a path that goes on with segment.
func (s subject) after(segment string, names names) subject {
	segment = withoutExtension(segment)
	if segment == "" {
		return s
	}
	if s.isID(segment) {
		return subject{kinds: s.kinds}
	}
	switch n := names.of(segment); {
	case len(n.thing) == 0 || n.isVerb:
		return s
	case s.isCollection && !n.isPlural: // /orders/recent
		return subject{kinds: n.thing.first().or(s.kinds)}
	default:
		return subject{kinds: n.thing.first(), isCollection: n.isPlural}
	}
}

func withoutExtension(segment string) string {
	if extension := path.Ext(segment); extensions[extension] {
		return strings.TrimSuffix(segment, extension)
	}
	return segment
}

func subjectOf(target string, names names) (s subject) {
	for segment := range strings.SplitSeq(pathOf(target), "/") {
		s = s.after(segment, names)
	}
	return s
}

// cursors returns the kind of the short cursors of s: page 2 of the orders is not that of the products.
func (s subject) cursors() kinds { return kinds{"cursor of " + strings.Join(s.kinds.first(), "")} }
