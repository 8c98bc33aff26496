//go:build slow

package parity_test

import "testing"

func TestStepsGiveTheSameResultAsRunInManyCases(t *testing.T) { checkStepsAgainstRun(t) }
