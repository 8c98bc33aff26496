package duck

import (
	"database/sql/driver"
	"encoding/json"
	"strings"

	"github.com/duckdb/duckdb-go/v2"

	"github.com/darkfork/darkfork/internal/payload"
	"github.com/darkfork/darkfork/parity/table/internal/source"
)

// plainJSON is the function plain_json, which sorts keys and spells each number in one way.
// DuckDB's own reads numbers as floats. Text that is not JSON stays as it is.
type plainJSON struct{}

func (plainJSON) Config() duckdb.ScalarFuncConfig {
	return duckdb.ScalarFuncConfig{InputTypeInfos: []duckdb.TypeInfo{varchar}, ResultTypeInfo: varchar}
}

var varchar, _ = duckdb.NewTypeInfo(duckdb.TYPE_VARCHAR) // it fails only for types that have details

func (plainJSON) Executor() duckdb.ScalarFuncExecutor {
	return duckdb.ScalarFuncExecutor{RowExecutor: func(args []driver.Value) (any, error) {
		text, _ := args[0].(string)
		valid := text
		if !json.Valid([]byte(valid)) {
			valid = source.QuoteNonFinite(text)
			if !json.Valid([]byte(valid)) {
				return text, nil
			}
		}
		decoder := json.NewDecoder(strings.NewReader(valid))
		decoder.UseNumber()
		var v any
		if err := decoder.Decode(&v); err != nil {
			return nil, err
		}
		plain, err := json.Marshal(plainNumbers(v))
		return string(plain), err
	}}
}

func plainNumbers(v any) any {
	switch v := v.(type) {
	case json.Number:
		return json.Number(payload.CanonicalNumber(string(v)))
	case []any:
		for i := range v {
			v[i] = plainNumbers(v[i])
		}
	case map[string]any:
		for key := range v {
			v[key] = plainNumbers(v[key])
		}
	}
	return v
}
