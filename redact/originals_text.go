package redact

import (
	"cmp"
	"encoding/base64"
	"html"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/darkfork/darkfork/internal/jsonscan"
)

// minGivenSecretLen is the least of one of an Exchange's Secrets that is searched for.
const minGivenSecretLen = 4

// credentials are the texts that Originals keeps out of what it reveals.
type credentials struct {
	tokens   map[string]string // by each spelling of a credential
	replacer *strings.Replacer // nil if tokens has changed since it was built
}

// add notes a credential, with and without a scheme such as Bearer, as an answer may echo it.
func (c *credentials) add(secret, token string, minLen int) {
	if c.tokens == nil {
		c.tokens = map[string]string{}
	}
	_, withoutScheme, _ := strings.Cut(secret, " ")
	for _, text := range [...]string{secret, withoutScheme} {
		if len(text) < minLen || c.tokens[text] != "" {
			continue
		}
		inJSON := string(jsonscan.AppendEscaped(nil, text))
		for _, spelling := range [...]string{text, url.QueryEscape(text), url.PathEscape(text), html.EscapeString(text), inJSON, strings.ReplaceAll(inJSON, "/", `\/`)} {
			c.tokens[spelling] = token
		}
		c.replacer = nil
	}
}

// hide replaces each credential in text with its token. The longest match wins.
func (c *credentials) hide(text string) string {
	if c.replacer == nil {
		pairs := []string{"[secret:", "[secret:"} // in case a password is "secret"
		for _, spelling := range slices.SortedFunc(maps.Keys(c.tokens), func(a, b string) int { return cmp.Compare(len(b), len(a)) }) {
			pairs = append(pairs, spelling, c.tokens[spelling])
		}
		c.replacer = strings.NewReplacer(pairs...)
	}
	return c.replacer.Replace(text)
}

// describeBytes returns raw if it is text, and otherwise its base64. A protobuf field that no schema
// names starts with its wire type, and is given as the number or the text that follows.
func describeBytes(raw string) string {
	if isText(raw) {
		return raw
	}
	wireType, rest := protowire.Type(raw[0]), raw[1:]
	if n, size := protowire.ConsumeVarint([]byte(rest)); wireType == protowire.VarintType && size == len(rest) {
		return "varint:" + strconv.FormatUint(n, 10)
	}
	if wireType == protowire.BytesType && isText(rest) {
		return "text:" + rest
	}
	return "base64:" + base64.StdEncoding.EncodeToString([]byte(raw))
}

func isText(raw string) bool {
	return utf8.ValidString(raw) && !strings.ContainsFunc(raw, func(r rune) bool { return unicode.IsControl(r) && !unicode.IsSpace(r) })
}
