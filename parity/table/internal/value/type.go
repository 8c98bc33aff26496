// Package value decides when two cells are the same, whatever formats they were saved in.
//
// Two cells with compatible native types are compared directly. Any others are compared by their normalized text.
// A cell that cannot be parsed as its column's kind keeps its text, so it equals only the same text, and never a
// null.
package value

import (
	"fmt"
	"slices"
	"strings"

	"github.com/darkfork/darkfork/parity/table/internal/plan"
)

// A Kind is what a column's values mean.
type Kind string

// The kinds. A column of nothing but nulls may have none.
const (
	Text    Kind = "text"
	Number  Kind = "number"
	Bool    Kind = "boolean"
	Instant Kind = "instant" // dates too, and times with no zone, which are taken for UTC
	Clock   Kind = "time"
	UUID    Kind = "uuid"
	Binary  Kind = "binary"
	JSON    Kind = "json" // lists, structs and maps too
)

// ParseKind parses the name of a kind, as a user writes it.
func ParseKind(name string) (Kind, error) {
	kinds := []string{string(Text), string(Number), string(Bool), string(Instant), string(Clock), string(UUID), string(Binary), string(JSON)}
	if !slices.Contains(kinds, name) {
		return "", fmt.Errorf("%q is not a type: use one of %s", name, strings.Join(kinds, ", "))
	}
	return Kind(name), nil
}

// An Origin is the sort of source that a column comes from, which decides how much is known of its type.
type Origin int

// The origins, from the most type information to the least.
const (
	Schema    Origin = iota // Parquet and PostgreSQL declare their types
	JSONLines               // each value shows its type, but an instant is a string
	Path                    // a folder's name, as in day=2026-12-25, has no type
	CSV                     // a cell has no type, and cannot even tell null from empty text
)

// A Type is what is known of one side's column.
type Type struct {
	Kind   Kind
	Label  string // as reports show it: int64, decimal(10,2). Empty if the kind was inferred
	Origin Origin
	Native bool // the engine holds it in a native type, and not as text

	Bits         int  // the width of a float, or 0
	Whole, Scale int  // the digits before and after the point of a native exact number
	Nanos        bool // an instant has nanoseconds, which the engine cannot compute with
	DecimalComma bool // numbers may have a decimal comma
	Padded       bool // trailing spaces are padding, as in char(5)
}

// Declared returns the type whose Label is name. Values of an unknown type are compared as text.
func Declared(name string) Type {
	t := Type{Kind: Text, Label: name}
	digits := map[string]int{"int8": 3, "int16": 5, "int32": 10, "int64": 19, "uint8": 3, "uint16": 5, "uint32": 10, "uint64": 20}
	kinds := map[string]Kind{
		"": "", "boolean": Bool, "decimal": Number, "date": Instant, "timestamp": Instant, "instant": Instant,
		"time": Clock, "uuid": UUID, "binary": Binary, "json": JSON, "list": JSON, "struct": JSON, "map": JSON,
	}
	if kind, known := kinds[name]; known {
		t.Kind = kind
	} else if whole := digits[name]; whole > 0 {
		t.Kind, t.Whole = Number, whole
	} else if _, err := fmt.Sscanf(name, "float%d", &t.Bits); err == nil {
		t.Kind = Number
	} else if _, err := fmt.Sscanf(name, "decimal(%d,%d)", &t.Whole, &t.Scale); err == nil {
		t.Kind = Number
		t.Whole -= t.Scale // the name gives the precision, which counts all digits
	}
	return t
}

// A Cell is one side's column in an expression.
type Cell struct {
	Type
	Expr plan.Expr
}

// AsText returns the cell as text. Bytes are written in PostgreSQL's hex format.
func (c Cell) AsText() plan.Expr {
	switch {
	case !c.Native:
		return c.Expr
	case c.Kind == JSON:
		return plan.Call(plan.ToJSON, c.Expr)
	case c.Kind == Binary:
		return hex(c.Expr)
	}
	return toText(c.Expr)
}

func toText(e plan.Expr) plan.Expr { return plan.SQL("CAST($1 AS STRING)", e) }

func hex(e plan.Expr) plan.Expr { return plan.SQL("$1 || lower(hex($2))", plan.Text(`\x`), e) }
