// Package share parses a percentage or a fraction, such as a threshold, without rounding.
package share

import (
	"fmt"
	"math/big"
	"regexp"
	"strings"
)

var syntax = regexp.MustCompile(`^(\d{1,20}(?:\.\d{0,30})?|\.\d{1,30}) ?(%?)$`)

// Parse parses 5% or 0.05. It rejects "1", and any greater number without a percent sign,
// because they could be meant either way.
func Parse(text string) (*big.Rat, error) {
	m := syntax.FindStringSubmatch(strings.TrimSpace(text))
	if m == nil {
		return nil, fmt.Errorf("%q is not a share: write it as 5%% or 0.05", text)
	}
	share, _ := new(big.Rat).SetString(m[1]) // the syntax allows only decimals
	whole := big.NewRat(1, 1)
	switch {
	case m[2] == "%":
		share.Quo(share, big.NewRat(100, 1))
	case m[1] == "1":
		return nil, fmt.Errorf("%q is ambiguous: write 1%% or 100%%", text)
	case share.Cmp(whole) > 0:
		return nil, fmt.Errorf("%q is ambiguous: write %s%% or a fraction such as 0.05", text, m[1])
	}
	if share.Cmp(whole) > 0 {
		return nil, fmt.Errorf("%q is more than the whole: write a share from 0%% to 100%%", text)
	}
	return share, nil
}
