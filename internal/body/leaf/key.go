package leaf

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/currency"

	"github.com/darkfork/darkfork/internal/body/field"
	"github.com/darkfork/darkfork/internal/payload"
)

// A Key is what a member's name implies: that of a JSON key, a parameter, a header, a column or an
// XML element.
type Key struct {
	field.Field
	Style Style
	// Strict says that a Capitalized key right below this one is data, and People that an Unknown
	// one is too: {"owedBy": {"Dunmore": 1}}, {"users": {"eleni": 1}}.
	Strict, People bool
	// Plain says that it has only known words, and so holds nothing personal.
	Plain bool
	// MayHoldName says that it is data if it is a cookie's name, or an id or a class in a page. Programs
	// make those from logins and titles.
	MayHoldName bool

	name                                                 Name
	isEntry                                              bool // it is an id, a date or a code such as AAPL, as the keys of a map are
	isWrapper, isAxis, isPhrase, isSearch, leadsToPerson bool
}

// A Style says whether a key is a field's name, or data in the place of one.
type Style uint8

// The styles.
const (
	Known       Style = iota // an identifier with a word that is known
	Unknown                  // an identifier with none
	Capitalized              // an Unknown one that is written as a person's name is
	Data                     // no identifier, or one that holds an id
)

// MaxKeyLen is the most bytes of a key that is not Data.
const MaxKeyLen = 128

// ParseKey classifies a key. It allocates, so callers cache the result.
func ParseKey(key string) Key {
	if len(key) > MaxKeyLen {
		f := field.Classify(key[len(key)-MaxKeyLen:]) // the last words decide
		f.Role &^= field.InVocabulary
		return Key{Field: f, Style: Data}
	}
	words := field.Words(key)
	k := Key{Field: field.Classify(key), Style: styleOf(key, words)}
	k.isEntry = k.Style == Data && countDigits(key) > 3 || k.Style == Unknown && (key == strings.ToUpper(key) || isCurrency(key))
	if k.Style == Data {
		k.name = nameOfData(key, nameOf(words))
		return k
	}
	first, _ := utf8.DecodeRuneInString(key)
	k.name = nameOf(words)
	k.Plain = k.Role.Has(field.InVocabulary) || k.Style == Known && countDigits(key) == 0 && !slices.ContainsFunc(words, isUnknown)
	k.leadsToPerson, k.isSearch, k.isPhrase = leadsToPerson(key, k.Field), searches[strings.ToLower(key)], len(words) > 1
	k.MayHoldName = isSlugWithName(key) || holdsLogin(words)
	k.isAxis = strings.EqualFold(key, "x") || strings.EqualFold(key, "y")
	k.isWrapper = key == "long" || key == "int" || key == "string" || key == "item"
	k.Strict, k.People = unicode.IsLower(first) && len(words) > 0 && !envelopes[words[len(words)-1]], k.name&people != 0
	if k.AlwaysPersonal() {
		k.name = personal
	}
	return k
}

// nameOfData returns the Name of a key that is stored as a token, which tells the scorer nothing. So
// of the numbers below it only quantities are stored readable, and the scorer takes all for such.
func nameOfData(key string, name Name) Name {
	switch {
	case hiddenKey.MatchString(key):
		return quantity
	case name&descriptor != 0:
		return descriptor | id
	}
	return name & (id | quantity)
}

var hiddenKey = regexp.MustCompile(`^@?[\[_][a-z]+[:_][0-9a-f]{16}[\]_]$`)

// IsIdentifier reports whether the key names an id, a code or a time.
func (k Key) IsIdentifier() bool { return k.name&(id|timed|descriptor) != 0 }

func styleOf(key string, words []string) Style {
	first, _ := utf8.DecodeRuneInString(strings.TrimLeft(key, "_$@#"))
	known := slices.ContainsFunc(words, func(word string) bool { return isKnown(word) && (len(word) > 1 || len(words) == 1) })
	switch {
	case documents[strings.ToLower(path.Ext(key))] && slices.ContainsFunc(words[:len(words)-1], isUnknown): // a file is often named after someone
		return Data
	case !known && len(words) > 2 && 3*len(words) > len(key): // a short code, such as xKqZpLm
		return Data
	case strings.ContainsFunc(key, func(r rune) bool { return r > unicode.MaxASCII }) && !unicode.IsLower(first),
		countDigits(key) > 3, !known && len(key) > len("p999") && LooksGenerated(key), payload.HasToken(key):
		return Data
	case strings.ContainsFunc(strings.TrimPrefix(key, "@"), isNotInIdentifier):
		if !known || slices.ContainsFunc(words, isUnknown) || strings.Contains(key, "@") { // a heading, such as Unit Price
			return Data
		}
	case strings.ContainsAny(key, "./") && !isQualified(key):
		return Data
	}
	switch {
	case known:
		return Known
	case !unicode.IsUpper(first), key == strings.ToUpper(key) && len(key) <= len("BRK-B"):
		return Unknown
	case strings.ContainsAny(key, "-_") && key != strings.ToUpper(key):
		return Data
	}
	return Capitalized
}

func isNotInIdentifier(r rune) bool {
	return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !unicode.IsMark(r) && !strings.ContainsRune("_-.:/$#[]", r)
}

// isQualified tells chat.postMessage and app.js from eleni.papadakis: at most one part is unknown.
func isQualified(key string) bool {
	unknown := 0
	for part := range strings.FieldsFuncSeq(key, func(r rune) bool { return r == '.' || r == '/' }) {
		if words := field.Words(part); len(words) > 0 && !slices.ContainsFunc(words, isKnown) {
			unknown++
		}
	}
	return unknown <= 1 && strings.ContainsFunc(key, unicode.IsLetter)
}

// LooksGenerated tells an id (42, 9fceb02, a UUID, cus_9s6XKzkNRiz8i3) from a word that happens to
// contain a digit (v2, oauth2, sha256).
func LooksGenerated(text string) bool {
	text, _, _ = strings.Cut(text, ".")
	var letters, capitals, hex int
	for _, r := range text {
		if unicode.IsLetter(r) {
			letters++
		}
		if unicode.IsUpper(r) {
			capitals++
		}
		if unicode.IsLetter(r) && unicode.Is(unicode.ASCII_Hex_Digit, r) {
			hex++
		}
	}
	digits := countDigits(text)
	numeric := digits >= 4 || digits > letters
	hash := len(text) >= 7 && digits > 0 && hex == letters
	random := len(text) >= 16 && (digits >= 3 || capitals*3 >= letters && (digits > 0 || letters > capitals))
	return numeric || hash || random
}

func countDigits(text string) (n int) {
	for _, r := range text {
		if unicode.IsDigit(r) {
			n++
		}
	}
	return n
}

func isCurrency(key string) bool {
	_, err := currency.ParseISO(key)
	return err == nil
}

func isUnknown(word string) bool { return !isKnown(word) }

func isKnown(word string) bool {
	return names[word] != 0 || envelopes[word] || notPeople[word] || commonWords[word] || commonWords[strings.TrimSuffix(word, "s")] || field.IsKnown(word)
}

var (
	documents = payload.WordSet(`.pdf .doc .docx .xls .xlsx .csv .txt .zip .png .jpg .jpeg .gif .webp .heic .vcf`)
	// envelopes wrap an object that may have another style of keys.
	envelopes = payload.WordSet(`data d result results return response request body payload content fields attributes properties
		headers metadata meta detail details input output record item value`)
	// commonWords are found in headings and qualified names, and are seldom people's names.
	commonWords = payload.WordSet(`a of for in on to by per and or from is has order invoice payment transaction trade market book unit
		vat interest gain loss change average avg due start end open close high low opening closing settlement credit
		debit basis yield period quarter summary comment memo remark source target origin destination level priority state
		reason action active  previous next prev link href self edge node context odata api rpc svc v session menu tools nav avatar logo icon http
		https www com org io query search list get set create update delete post put check health help home login
		logout admin config setting export import print view edit save send text html htm json xml csv tsv pdf js css
		map png jpg jpeg gif svg ico txt php asp aspx asmx jsp do cgi yaml woff wasm envelope form table panel button`)
)
