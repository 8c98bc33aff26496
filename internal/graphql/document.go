package graphql

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/parser"
)

// maxTokens bounds the parser's time, and its memory at about 6 MB. It bounds its own depth, at 1,000 levels.
const maxTokens = 15_000

var (
	errDocument = errors.New("its document is not valid GraphQL, or has over 15,000 tokens or 1,000 levels")
	errLexers   = errors.New("servers differ on where a string or a comment in its document ends")
	errChoice   = errors.New("operationName does not choose exactly one operation of its document")
)

// operation returns what r asks for. Some servers prefer the parameters of the URL to those of
// the body, and others ignore them, so both must lead to the same operation.
func (r request) operation(inURL request) Operation {
	ids, name := slices.Concat(r.ids, inURL.ids), cmp.Or(r.operationName, inURL.operationName)
	if !isPlainName(name) {
		name = ""
	}
	if r.text == "" {
		if name == "" && len(ids) > 0 && isPlainName(ids[0]) {
			name = "persisted." + ids[0]
		}
		return Operation{Kind: Persisted, Name: name}
	}
	doc, err := parseDocument(r.text)
	if err != nil {
		return Operation{Kind: Unclear, Name: name, Problem: err}
	}
	chosen := choose(doc, r.operationName)
	if chosen == nil || inURL.operationName != "" && choose(doc, inURL.operationName) != chosen {
		return Operation{Kind: Unclear, Name: name, Problem: errChoice}
	}

	op := Operation{Name: chosen.Name, Subscribes: chosen.Operation == ast.Subscription}
	if op.Name == "" {
		op.Name = joinNames(string(chosen.Operation)+".", rootFields(doc, chosen), "-")
	}
	switch {
	case chosen.Operation == ast.Mutation:
		op.Kind = Mutation
	case slices.ContainsFunc(ids, func(id string) bool { return !isHashOf(r.text, id) }):
		op.Kind = Persisted
	}
	return op
}

// isPlainName reports whether text could be an operation's name or id. Any other text is not put in
// a route, since a client may send anything there.
func isPlainName(text string) bool {
	return strings.Trim(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.:-") == ""
}

func parseDocument(text string) (*ast.QueryDocument, error) {
	oddLineEnd := strings.ContainsAny(text, "\u0085\u2028\u2029") || strings.Count(text, "\r") != strings.Count(text, "\r\n")
	if oddLineEnd || strings.Contains(text, `""""`) || !utf8.ValidString(text) {
		return nil, errLexers
	}
	doc, err := parser.ParseQueryWithTokenLimit(&ast.Source{Input: text}, maxTokens)
	if err != nil {
		return nil, errDocument // the parser's error quotes the text
	}
	return doc, nil
}

// choose returns the one operation that has the name or, with no name, the only one.
func choose(doc *ast.QueryDocument, name string) (chosen *ast.OperationDefinition) {
	for _, op := range doc.Operations {
		if name != "" && op.Name != name {
			continue
		}
		if chosen != nil {
			return nil
		}
		chosen = op
	}
	return chosen
}

// isHashOf reports whether id can stand for no other document than text.
func isHashOf(text, id string) bool {
	sum := sha256.Sum256([]byte(text))
	return strings.TrimPrefix(id, "sha256:") == hex.EncodeToString(sum[:])
}

// rootFields returns the names of an operation's top fields, with those in its fragments. It
// leaves out __typename beside others, since only some clients add it.
func rootFields(doc *ast.QueryDocument, op *ast.OperationDefinition) (names []string) {
	unvisited := make(map[string]ast.SelectionSet, len(doc.Fragments))
	for _, f := range doc.Fragments {
		unvisited[f.Name] = f.SelectionSet
	}
	for queue := slices.Clone(op.SelectionSet); len(queue) > 0; queue = queue[1:] {
		switch s := queue[0].(type) {
		case *ast.Field:
			if s.Name != "__typename" {
				names = append(names, s.Name)
			}
		case *ast.InlineFragment:
			queue = append(queue, s.SelectionSet...)
		case *ast.FragmentSpread:
			queue = append(queue, unvisited[s.Name]...)
			delete(unvisited, s.Name)
		}
	}
	if names == nil {
		return []string{"__typename"}
	}
	return names
}
