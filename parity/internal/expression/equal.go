package expression

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/expr-lang/expr/vm/runtime"

	"github.com/darkfork/darkfork/internal/payload"
)

// equal is the operator ==. It fails if tokens cannot tell.
func equal(a, b any) (bool, error) {
	switch a := a.(type) {
	case string:
		if b, ok := b.(string); ok {
			return equalTexts(a, b)
		}
	case []any:
		if b, ok := b.([]any); ok {
			return equalLists(a, b)
		}
	case map[string]any:
		if b, ok := b.(map[string]any); ok {
			return equalMaps(a, b)
		}
	}
	if isNeverHidden(a) || isNeverHidden(b) {
		return runtime.Equal(a, b), nil
	}
	return runtime.Equal(a, b), cmp.Or(needAll(a), needAll(b))
}

func isNeverHidden(v any) bool { return v == nil || v == true || v == false || v == "" }

func equalTexts(a, b string) (bool, error) {
	tokenA, wholeA := payload.ParseToken(a)
	tokenB, wholeB := payload.ParseToken(b)
	switch {
	case wholeA && wholeB:
		return tokenA.Digits == tokenB.Digits, nil
	case a == b, a == "", b == "", !payload.HasToken(a) && !payload.HasToken(b):
		return a == b, nil
	}
	// A token may stand for any text, so only the two ends can show that the texts differ.
	x, y := payload.SplitAtTokens(a), payload.SplitAtTokens(b)
	switch endX, endY := x[len(x)-1], y[len(y)-1]; {
	case payload.WithoutKinds(a) == payload.WithoutKinds(b):
		return true, nil
	case !strings.HasPrefix(x[0], y[0]) && !strings.HasPrefix(y[0], x[0]), !strings.HasSuffix(endX, endY) && !strings.HasSuffix(endY, endX):
		return false, nil
	}
	return false, cmp.Or(needValue(a), needValue(b))
}

func equalLists(a, b []any) (bool, error) {
	if len(a) != len(b) {
		return false, nil
	}
	for i := range a {
		if same, err := equal(a[i], b[i]); !same || err != nil {
			return false, err
		}
	}
	return true, nil
}

func equalMaps(a, b map[string]any) (bool, error) {
	if len(a) != len(b) {
		return false, nil
	}
	for _, key := range slices.Sorted(maps.Keys(a)) {
		other, found, err := lookUp(b, key)
		if !found {
			return false, err
		}
		if same, err := equal(a[key], other); !same || err != nil {
			return false, err
		}
	}
	return true, nil
}

// lookUp returns a map's member. It fails if there seems to be none, but a hidden key may be key.
func lookUp(members map[string]any, key string) (value any, found bool, err error) {
	if value, found := members[key]; found {
		return value, true, nil
	}
	var doubted string // the least of such keys, so that the error does not vary
	for name, value := range members {
		switch same, unknown := equalTexts(name, key); {
		case same:
			return value, true, nil
		case unknown != nil && (err == nil || name < doubted):
			doubted, err = name, unknown
		}
	}
	return nil, false, err
}

// in is the operator in. It fails if tokens cannot tell.
func in(sought, container any) (found bool, err error) {
	switch container := container.(type) {
	case nil:
		return false, nil
	case []any:
		for _, element := range container {
			same, unknown := equal(element, sought)
			if same && unknown == nil {
				return true, nil
			}
			err = cmp.Or(err, unknown)
		}
		return false, err
	case map[string]any:
		if key, ok := sought.(string); ok {
			_, found, err = lookUp(container, key)
			return found, err
		}
	}
	if err := cmp.Or(needAll(sought), needAll(container)); err != nil {
		return false, err
	}
	return runtime.In(sought, container), nil
}
