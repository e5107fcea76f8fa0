package splice

import "testing"

func TestEditsApplyInTheOrderOfTheText(t *testing.T) {
	e := New("one two three")
	e.Replace(8, 13, "3")
	e.Delete(4, 8)
	e.Insert(4, "a")
	e.Insert(4, "b ")
	e.Insert(13, "!")
	if got, err := e.Bytes(); string(got) != "one ab 3!" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestOverlappingEditsFail(t *testing.T) {
	e := New("one two")
	e.Delete(0, 5)
	e.Insert(2, "x")
	if got, err := e.Bytes(); err == nil {
		t.Errorf("got %q", got)
	}
}
