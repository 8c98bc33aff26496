//go:build !unix

package openfiles

import "math"

// Limit returns how many files and connections the process may have open.
func Limit() int { return math.MaxInt32 }

// Reserve does nothing on this system.
func Reserve(int) {}
