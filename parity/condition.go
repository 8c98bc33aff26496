package parity

import (
	"cmp"
	"slices"
	"strings"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/vm"
	"github.com/tidwall/gjson"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/internal/payload"
	"github.com/darkfork/darkfork/parity/internal/delta"
)

// pairEnv is the environment of an uncompared_if expression. It uses structs and not maps,
// so that a misspelled field is a compile error and does not silently read as nil.
type pairEnv struct {
	Route   string     `expr:"route"`
	Request requestEnv `expr:"request"`
	Prod    legEnv     `expr:"prod"`
	Test    legEnv     `expr:"test"`
}

type requestEnv struct {
	Method  string `expr:"method"`
	URL     string `expr:"url"`
	Headers any    `expr:"headers"`
	JSON    any    `expr:"json"`
	Text    string `expr:"text"`
}

type legEnv struct {
	Status   int    `expr:"status"`
	Error    string `expr:"error"`
	Headers  any    `expr:"headers"`
	Trailers any    `expr:"trailers"`
	JSON     any    `expr:"json"`
	Text     string `expr:"text"`
}

func newPairEnv(r *capture.Record) *pairEnv {
	decode := func(raw string) any {
		root := delta.JSON{}.Root(raw)
		return delta.Decode(delta.JSON{}, &root)
	}
	headers := func(raw string) any { return decode(cmp.Or(raw, "{}")) }
	leg := func(l *capture.RecordLeg) legEnv {
		return legEnv{l.Status, string(l.Error), headers(l.Headers), headers(l.Trailers), decode(l.JSON), gjson.Parse(l.Text).Str}
	}
	request := gjson.GetMany(r.Request, "method", "url", "headers", "json", "text")
	return &pairEnv{
		Route:   r.Route,
		Request: requestEnv{request[0].Str, request[1].Str, headers(request[2].Raw), decode(request[3].Raw), request[4].Str},
		Prod:    leg(&r.Prod),
		Test:    leg(&r.Test),
	}
}

// A condition is an uncompared_if expression.
type condition struct {
	program *vm.Program
	reads   []*vm.Program // one for each value of a body that it names, such as prod.json.user.email
}

func compileCondition(source string) (*condition, error) {
	program, err := delta.CompileCondition(source, &pairEnv{})
	if err != nil {
		return nil, err
	}
	c := &condition{program: program}
	root := program.Node()
	ast.Walk(&root, c)
	return c, nil
}

// Visit implements ast.Visitor, to fill c.reads.
func (c *condition) Visit(node *ast.Node) {
	member, ok := (*node).(*ast.MemberNode)
	if !ok || !strings.Contains(member.String(), ".json") {
		return
	}
	// A value that depends on a closure's argument does not compile by itself.
	if read, err := expr.Compile(member.String(), expr.Env(&pairEnv{})); err == nil {
		c.reads = append(c.reads, read)
	}
}

// readsToken reports whether a body value that the condition names holds a redaction token.
func (c *condition) readsToken(env *pairEnv) bool {
	return slices.ContainsFunc(c.reads, func(read *vm.Program) bool {
		value, _ := expr.Run(read, env) // a missing value is not a token
		text, _ := value.(string)
		return payload.HasToken(text)
	})
}
