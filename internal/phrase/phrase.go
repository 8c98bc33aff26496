// Package phrase formats the numbers that verdicts and reports show, and escapes untrusted
// text for them.
package phrase

import (
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
)

// Percent formats a share with at most two decimals. It uses more if the share would
// otherwise round to 0%, to 100%, or to the limit that it is judged against.
func Percent(share, limit float64) string {
	for decimals := 2; ; decimals++ {
		text := percent(share, decimals)
		misleads := func(other float64) bool { return share != other && text == percent(other, decimals) }
		if decimals == 12 || !misleads(0) && !misleads(1) && !misleads(limit) {
			return text
		}
	}
}

// Limit formats a share that the user set, without rounding it.
func Limit(share float64) string { return percent(share, 12) }

func percent(share float64, decimals int) string {
	text := strconv.FormatFloat(share*100, 'f', decimals, 64)
	return strings.TrimSuffix(strings.TrimRight(text, "0"), ".") + "%"
}

// Number formats 1234 as 1,234.
func Number(n int) string { return humanize.Comma(int64(n)) }

// Count formats a number with its noun: "1 pair" or "1,234 pairs".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return Number(n) + " " + noun
}

// Part formats some of a number of things: "1 of 10 pairs".
func Part(n, total int, noun string) string { return Number(n) + " of " + Count(total, noun) }

// Metric formats the value of a live canary's metric, whose unit is "share", "ms" or "count".
func Metric(value float64, unit string) string {
	switch unit {
	case "share":
		return Percent(value, 1)
	case "ms":
		return strconv.FormatFloat(value, 'f', 1, 64) + " ms"
	}
	return strconv.FormatFloat(value, 'f', 3, 64)
}
