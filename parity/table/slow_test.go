//go:build slow

package table_test

// slow says whether the build tag slow is set, which runs the tests at their full size.
const slow = true
