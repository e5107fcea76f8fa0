//go:build !amd64

package corpus

func skipKnown(_, _ []byte) int { return 0 }

func bucketAll(dst, src []byte) bool { return bucketBytes(dst, src) }
