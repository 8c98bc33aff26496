package tap

import (
	"hash/maphash"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/darkfork/darkfork/internal/alike"
	"github.com/darkfork/darkfork/internal/body/edit"
	"github.com/darkfork/darkfork/internal/body/field"
	"github.com/darkfork/darkfork/internal/body/leaf"
	"github.com/darkfork/darkfork/internal/payload"
)

// A level says how much it matters that two requests differ in a value.
type level uint8

const (
	inQuantity level = iota // an amount or a count
	inSubject               // what is asked for: a name, a symbol, a page, a day
	inID                    // an id, which each path may have made up for itself
	inDetail                // a header, an idempotency key, or a time within clockSlack
	inNothing               // what is new in every call: a trace id, a nonce, the time now
)

// clockSlack is how far apart the two paths may have read the clock.
const clockSlack = 5 * time.Minute

// A distance counts the differences of each level that matters. Distances compare in that order.
type distance [inNothing]int

func (d distance) compare(other distance) int { return slices.Compare(d[:], other[:]) }

// isOtherThing reports whether the requests ask for different things.
func (d distance) isOtherThing() bool { return d[inQuantity]+d[inSubject] > 0 }

// A swap is an id that the two paths spell differently.
type swap struct{ prod, test value }

// A likeness is the result of comparing two requests.
type likeness struct {
	distance distance
	places   uint64 // a digest of the places that count in distance
	swaps    []swap
	ids      []string // production's values that differ in an id
}

var digestSeed = maphash.MakeSeed()

// A comparer compares one request with those of production. It is not safe for concurrent use.
type comparer struct {
	test   *request
	traits map[string]traits // of test's values, by place, as they are needed
}

// traits are what a value's names say. Finding them is most of the cost of a comparison.
type traits struct {
	name     leaf.Name
	lastWord string
	isCount  bool // a whole number of that name is a quantity: days, but not order
	// perCall says that the value is usually new in each call. With mayNameCall, it may instead be all that
	// tells two calls apart, as in /status?requestId=7, or an idempotency key made of an item's number.
	perCall, mayNameCall bool
}

// isQuantity is false for a small whole number that may as well be an id, as in "order":121.
func (t traits) isQuantity(class leaf.Class, text string) bool {
	return class == leaf.Quantity && (t.isCount || text == "0" || strings.ContainsAny(text, ".-"))
}

func (c *comparer) traitsOf(place string, v value) traits {
	t, found := c.traits[place]
	if found {
		return t
	}
	folded := field.Fold(v.key)
	name, word := nameOf(v.key, v.parent), lastWord(v.key)
	isCount := classOf(name, edit.Value{Text: "1234"}) == leaf.Quantity || countWords[word] || word == "" || strings.HasSuffix(word, "s")
	t = traits{name, word, isCount, v.isPerCall(), strings.Contains(folded, "idempoten") || v.part != inHeader && strings.HasSuffix(folded, "requestid")}
	c.traits[place] = t
	return t
}

// compare compares a request of the same route. known holds the ids that earlier calls of the pair
// have shown to be the same thing.
func (c *comparer) compare(prod *request, known map[[2]string]swap) (l likeness) {
	test := c.test
	count := func(place string, at level) {
		if at < inNothing {
			l.distance[at]++
			l.places += maphash.String(digestSeed, place)
		}
	}
	for place, t := range test.values {
		p, found := prod.values[place]
		switch {
		case t.part == inBody && !prod.whole:
		case !found:
			count(place, levelOfLone(t))
		case !isEqual(p, t):
			at, isID := levelOf(c.traitsOf(place, t), p, t, prod, test)
			if at == inID {
				l.ids = append(l.ids, p.Text)
			}
			switch _, isKnown := known[[2]string{p.Text, t.Text}]; {
			case isID && isKnown:
				at = inNothing
			case isID && at == inID && contradicts(known, swap{p, t}):
				at, isID = inSubject, false
			}
			if isID {
				l.swaps = append(l.swaps, swap{p, t})
			}
			count(place, at)
		}
	}
	for place, p := range prod.values {
		if _, found := test.values[place]; !found {
			count(place, levelOfLone(p))
		}
	}
	return l
}

// contradicts reports whether one of the ids in s is known to stand for another.
func contradicts(known map[[2]string]swap, s swap) bool {
	for ids, other := range known {
		if ids[0] == s.prod.Text || ids[1] == s.test.Text {
			thing := thingOf(s.prod.key, s.prod.parent)
			if isLong(s.prod.Text) || !isBare(thing) && sameThing(thing, thingOf(other.prod.key, other.prod.parent)) {
				return true
			}
		}
	}
	return false
}

// sameRoute reports whether the requests have one route, as far as prod is known.
func sameRoute(prod, test *request) bool {
	if prod.method != test.method || prod.template != test.template || prod.whole && (prod.name != test.name || prod.read != test.read) {
		return false
	}
	return prod.template != "" || slices.EqualFunc(prod.segments, test.segments, func(p, t string) bool { return p == t || areIDs(p, t) })
}

// routeDigest is the same for most requests of one route.
func (r *request) routeDigest() uint64 {
	route := r.template
	if route == "" {
		route = strings.Join(slices.DeleteFunc(slices.Clone(r.segments), looksLikeID), "/")
	}
	return maphash.String(digestSeed, r.method+" "+route+" "+r.name)
}

var (
	numberSyntax  = regexp.MustCompile(`^-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?$`)
	versionSyntax = regexp.MustCompile(`^[vV]\d+(?:[._]\d+|alpha\d*|beta\d*)*$`)
	wordSyntax    = regexp.MustCompile(`[\p{L}\d_-]+`)
	// perCallName matches a name in lower case and without separators.
	perCallName = regexp.MustCompile(`idempoten|(?:request|req|correlation|trace|span|invocation|deduplication)(?:id|token)$|clienttoken$|nonce$|signature$|` +
		`^(?:sig|cb|rnd|rand|random|nocache|cachebust(?:er)?)$`)
	// fixedWords end the names of codes that no path makes up.
	fixedWords = payload.WordSet(`sku port flag flags mask year month day week hour minute code subcode cd revision version page isin cusip`)
	// countWords end the names of small numbers that are no ids, beside the names of amounts.
	countWords = payload.WordSet(`n k num offset skip start end from to top take first last min max depth level index`)
	idWords    = payload.WordSet(`id ids uuid guid ref reference key token cursor`)
)

func isEqual(p, t value) bool {
	// Zeros count in a path, and in a string that is not a plain decimal.
	isNumber := func(v value) bool {
		return v.part != inPath && numberSyntax.MatchString(v.Text) && (v.Type == edit.Number || !strings.ContainsAny(v.Text, "eE"))
	}
	return p.Text == t.Text || isNumber(p) && isNumber(t) && payload.CanonicalNumber(p.Text) == payload.CanonicalNumber(t.Text)
}

func (v value) isPerCall() bool {
	return v.perCall || v.key == "_" || perCallName.MatchString(field.Fold(v.key)) // _ defeats caches
}

// levelOfLone is the level of a value that the other request lacks.
func levelOfLone(v value) level {
	if v.isPerCall() || v.part == inHeader && v.key != "range" {
		return inNothing
	}
	return inSubject
}

// levelOf says how much two values that differ matter, and whether they are ids. The first case that
// fits decides.
func levelOf(is traits, p, t value, prod, test *request) (at level, isID bool) {
	prodTime, isProdTime := parseTime(p.Text)
	testTime, isTestTime := parseTime(t.Text)
	prodClass, testClass := classOf(is.name, p.Value), classOf(is.name, t.Value)
	isQuantity := p.part != inPath && (is.isQuantity(prodClass, p.Text) || is.isQuantity(testClass, t.Text))
	word := is.lastWord
	switch {
	case strings.HasPrefix(p.Text, digestMark) || strings.HasPrefix(t.Text, digestMark):
		return inSubject, false
	case is.perCall && is.mayNameCall:
		return inDetail, true
	case is.perCall:
		return inNothing, true
	case isProdTime && isTestTime && !isQuantity && !idWords[word]:
		return levelOfTimes(prodTime, testTime, prod, test), false
	case p.Text == prod.client && t.Text == test.client, p.key == "range" && p.part == inHeader:
		return inSubject, false
	case p.part == inHeader && alike.SaysWhose(p.key):
		return inID, areIDs(p.Text, t.Text)
	case p.part == inHeader:
		return inDetail, idWords[word] && areIDs(p.Text, t.Text)
	case isQuantity:
		return inQuantity, false
	case fixedWords[word], prodClass == leaf.Descriptor, prodClass == leaf.Personal && !idWords[word], isDate(p.Text) && !idWords[word]:
		return inSubject, false
	case areIDs(p.Text, t.Text), idWords[word] && (looksLikeID(p.Text) || looksLikeID(t.Text)):
		return inID, true
	case differInIDs(p.Text, t.Text):
		return inID, false
	}
	return inSubject, idWords[word]
}

func levelOfTimes(p, t time.Time, prod, test *request) level {
	const now = 5 * time.Second
	switch {
	case p.Sub(prod.time).Abs() <= now && t.Sub(test.time).Abs() <= now:
		return inNothing
	case p.Sub(t).Abs() <= clockSlack:
		return inDetail
	}
	return inSubject
}

func lastWord(key string) string {
	words := payload.Words(key)
	if len(words) == 0 {
		return ""
	}
	return words[len(words)-1]
}

func nameOf(key, parent string) leaf.Name {
	return leaf.Name(0).Member(leaf.ParseKey(parent)).Member(leaf.ParseKey(key))
}

func classOf(name leaf.Name, v edit.Value) leaf.Class {
	syntax := [...]leaf.Syntax{edit.Untyped: leaf.Untyped, edit.String: leaf.String, edit.Number: leaf.Number}[v.Type]
	return leaf.Of(name, []byte(v.Text), syntax)
}

// looksLikeID matches 121, f1be, ord-7 and a UUID, but not a word, a version, a date or a sentence.
func looksLikeID(text string) bool {
	isShortCode := len(text) >= 4 && (strings.ContainsAny(text, "0123456789") || strings.Trim(text, "abcdef") == "")
	return (isShortCode || leaf.LooksGenerated(text)) && !strings.ContainsAny(text, " ,@") && !versionSyntax.MatchString(text) && !isDate(text)
}

// areIDs also matches o1 and o7, which differ only in their number.
func areIDs(a, b string) bool {
	stemA, stemB := strings.TrimRight(a, "0123456789"), strings.TrimRight(b, "0123456789")
	numbered := stemA == stemB && stemA != a && stemB != b && !versionSyntax.MatchString(a) && !isDate(a) && !strings.ContainsAny(a, " /")
	return numbered || looksLikeID(a) && looksLikeID(b) && !strings.Contains(a, "://")
}

// differInIDs reports whether two texts are equal but for ids, as "Order 121" and "Order 9001" are.
func differInIDs(a, b string) bool {
	blank := func(word string) string {
		if looksLikeID(word) {
			return "0"
		}
		return word
	}
	return wordSyntax.ReplaceAllStringFunc(a, blank) == wordSyntax.ReplaceAllStringFunc(b, blank)
}

func isDate(text string) bool {
	const compact = "20060102"
	if len(text) != len(compact) {
		return leaf.IsDate([]byte(text))
	}
	_, err := time.Parse(compact, text)
	return err == nil && text >= "1990" && text < "2100"
}

var timeLayouts = []string{time.RFC3339, "2006-01-02T15:04:05", "2006-01-02 15:04:05Z07:00", time.DateTime, time.RFC1123, "20060102T150405Z"}

// parseTime reads an instant, or an epoch time from 2001 to 2096 in any unit from seconds to nanoseconds.
func parseTime(text string) (time.Time, bool) {
	if len(text) < len("1000000000") {
		return time.Time{}, false
	}
	if epoch, err := strconv.ParseFloat(text, 64); err == nil {
		for unit := 1.0; unit <= 1e9; unit *= 1e3 {
			if seconds := epoch / unit; seconds >= 1e9 && seconds < 4e9 {
				return time.Unix(int64(seconds), 0), true
			}
		}
		return time.Time{}, false
	}
	if !strings.ContainsAny(text, ":T") {
		return time.Time{}, false
	}
	for _, layout := range timeLayouts {
		if t, err := time.Parse(layout, text); err == nil {
			return t, true
		}
	}
	return time.Time{}, false
}
