// Package phrase words the figures that verdicts and reports share, and keeps users' text harmless in them.
package phrase

import (
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
)

// Percent writes a share with two decimals at most, or as many more as it takes
// not to read as 0%, as 100% or as the limit that it is judged against.
func Percent(share, limit float64) string {
	for decimals := 2; ; decimals++ {
		text := percent(share, decimals)
		misleads := func(other float64) bool { return share != other && text == percent(other, decimals) }
		if decimals == 12 || !misleads(0) && !misleads(1) && !misleads(limit) {
			return text
		}
	}
}

// Limit writes a share that the user set, unrounded.
func Limit(share float64) string { return percent(share, 12) }

func percent(share float64, decimals int) string {
	text := strconv.FormatFloat(share*100, 'f', decimals, 64)
	return strings.TrimSuffix(strings.TrimRight(text, "0"), ".") + "%"
}

// Number writes 1234 as 1,234.
func Number(n int) string { return humanize.Comma(int64(n)) }

// Count writes "1 pair" or "1,234 pairs".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return Number(n) + " " + noun
}
