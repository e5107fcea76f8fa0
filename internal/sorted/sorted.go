// Package sorted keeps sets as sorted slices.
package sorted

import (
	"cmp"
	"slices"
)

// Set sorts list in place and drops its repeats. Appending to the result copies
// it, so it can be shared.
func Set[T cmp.Ordered](list []T) []T {
	slices.Sort(list)
	return slices.Clip(slices.Compact(list))
}
