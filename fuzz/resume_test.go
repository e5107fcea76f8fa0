package fuzz

import (
	"os"
	"path/filepath"
	"testing"
)

func FuzzSavedAim(f *testing.F) {
	f.Add(`{"format":1,"entries":[{"Spec":"a.c:1","File":"a.c","Line":1,"Form":3,"Flow":[{}]}],"max_input":9}`)
	f.Add(`{"format":2}`)
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, text string) {
		if err := os.WriteFile(filepath.Join(dir, aimFile), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if saved, err := readSavedAim(dir); err == nil && saved.Format != aimFormat {
			t.Errorf("format %d is accepted", saved.Format)
		}
	})
}
