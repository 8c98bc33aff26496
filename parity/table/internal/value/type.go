// Package value says when two cells are the same, whatever formats they were saved in.
//
// Two cells that their engine holds in like types are compared as they are. Any others
// are compared by their normal spellings. A cell that cannot be read as its column's kind
// keeps the spelling that it has, so it equals nothing but itself, and never a null.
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

// ParseKind reads a kind that a user names.
func ParseKind(name string) (Kind, error) {
	kinds := []string{string(Text), string(Number), string(Bool), string(Instant), string(Clock), string(UUID), string(Binary), string(JSON)}
	if !slices.Contains(kinds, name) {
		return "", fmt.Errorf("%q is not a type: use one of %s", name, strings.Join(kinds, ", "))
	}
	return Kind(name), nil
}

// An Origin is how much a source says of its types.
type Origin int

// The origins.
const (
	Schema    Origin = iota // Parquet and PostgreSQL declare them
	JSONLines               // a value shows its own, but an instant is a string
	Path                    // a folder's name, as in day=2026-12-25, shows none
	CSV                     // nor does a cell, which cannot even tell null from empty text
)

// A Type is what is known of one side's column.
type Type struct {
	Kind   Kind
	Label  string // as reports show it: int64, decimal(10,2). Empty if only guessed
	Origin Origin
	Native bool // the engine holds it in a type of its own, and not as text

	Bits         int  // of a float
	Whole, Scale int  // digits of a native exact number
	Nanos        bool // an instant is finer than the engine can compute with
	Comma        bool // numbers may have a decimal comma
	Padded       bool // spaces at the end mean nothing, as in char(5)
}

// Declared returns the type of the given name, as Type.Label has it. Any name that it does
// not know is a type whose values are compared as text.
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

// Spelled is the cell as text. Bytes are spelled as PostgreSQL does.
func (c Cell) Spelled() plan.Expr {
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
