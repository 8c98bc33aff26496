//go:build unix && slow

package main

// slow says whether the build tag slow is set, which runs the tests at their full size.
const slow = true
