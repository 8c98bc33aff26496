//go:build !unix

package proxy

import "math"

func maxOpenFiles() int { return math.MaxInt32 }
