package duck

import (
	"database/sql/driver"
	"encoding/json"
	"strings"

	"github.com/duckdb/duckdb-go/v2"

	"github.com/darkfork/darkfork/internal/payload"
	"github.com/darkfork/darkfork/parity/table/internal/source"
)

// canonicalJSON implements the SQL function plain_json, which sorts keys and normalizes numbers. DuckDB's own JSON
// functions would read numbers as floats. Text that is not JSON is returned unchanged.
type canonicalJSON struct{}

func (canonicalJSON) Config() duckdb.ScalarFuncConfig {
	return duckdb.ScalarFuncConfig{InputTypeInfos: []duckdb.TypeInfo{varchar}, ResultTypeInfo: varchar}
}

var varchar, _ = duckdb.NewTypeInfo(duckdb.TYPE_VARCHAR) // it fails only for types with parameters

func (canonicalJSON) Executor() duckdb.ScalarFuncExecutor {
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
		canonical, err := json.Marshal(canonicalNumbers(v))
		return string(canonical), err
	}}
}

func canonicalNumbers(v any) any {
	switch v := v.(type) {
	case json.Number:
		return json.Number(payload.CanonicalNumber(string(v)))
	case []any:
		for i := range v {
			v[i] = canonicalNumbers(v[i])
		}
	case map[string]any:
		for key := range v {
			v[key] = canonicalNumbers(v[key])
		}
	}
	return v
}
