package outdir

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"fgo/internal/samefile"
)

// OwnFile returns the file that a campaign has written and path leads to, or "".
func OwnFile(campaign, path string) string {
	if _, err := os.Stat(path); err != nil {
		return ""
	}
	instances, _ := Instances(campaign) // what is no campaign owns nothing
	var own []string
	for _, instance := range instances {
		for _, name := range slices.Concat(replacedFiles, []string{formatFile, seedsFile, mainFile}) {
			own = append(own, filepath.Join(instance, name))
		}
		for _, dir := range slices.Concat(inputDirs, []string{filesDir}) {
			_ = filepath.WalkDir(filepath.Join(instance, dir), func(file string, _ fs.DirEntry, _ error) error {
				own = append(own, file)
				return nil
			})
		}
	}
	return samefile.Among(path, own...)
}

// InCampaign reports whether a folder is a campaign's, or one of those in it.
func InCampaign(path string) bool { return isInstance(path) || isInstance(filepath.Join(path, "..")) }

// isInstance reports whether fgo or AFL has worked in path.
func isInstance(path string) bool {
	has := func(name string) bool { return exists(filepath.Join(path, name)) }
	return has(formatFile) || has(queueDir) && (has(statsFile) || has(plotFile) || has(crashesDir))
}

func holdsInputs(path string) bool {
	return slices.ContainsFunc(inputDirs, func(dir string) bool {
		names, _ := visibleNames(filepath.Join(path, dir))
		return len(names) > 0
	})
}

// instancesIn returns the names of the instances directly below path.
func instancesIn(path string) []string {
	names, _ := visibleNames(path)
	return slices.DeleteFunc(names, func(name string) bool { return !isInstance(filepath.Join(path, name)) })
}

// Instances returns path itself if it is an instance, else the instances in it.
func Instances(path string) ([]string, error) {
	if _, err := os.ReadDir(path); err != nil {
		return nil, fmt.Errorf("cannot read the campaign folder: %w", err)
	}
	if isInstance(path) {
		return []string{path}, nil
	}
	found := instancesIn(path)
	if len(found) == 0 {
		return nil, fmt.Errorf("%s holds no campaign; name the folder that fgo fuzz was given with -o", path)
	}
	for i, name := range found {
		found[i] = filepath.Join(path, name)
	}
	return found, nil
}

// InUse reports whether a fuzzer is running in an instance. It holds a shared
// lock for an instant, which a starting driver waits out.
func InUse(instance string) bool {
	f, err := os.Open(instance)
	if err != nil {
		return false
	}
	defer func() { _ = f.Close() }()
	return errors.Is(unix.Flock(int(f.Fd()), unix.LOCK_SH|unix.LOCK_NB), unix.EWOULDBLOCK)
}
