package main

import (
	"testing"
)

func TestAChangeEditsItsLineOrFails(t *testing.T) {
	const source = "a && b;\nb; b;\n"
	for c, want := range map[change]string{
		{line: 1, old: "b;", new: "&\nc;"}: "a && b;\nc;\nb; b;\n",
		{line: 1, old: "a", new: "a && c"}: "a && c && b;\nb; b;\n",
		{line: 2, old: "a"}:                "",
		{line: 2, old: "b"}:                "",
		{line: 9, old: "a"}:                "",
	} {
		if got, err := c.apply(source); got != want || (err != nil) != (want == "") {
			t.Errorf("%+v gives %q, %v", c, got, err)
		}
	}
}
