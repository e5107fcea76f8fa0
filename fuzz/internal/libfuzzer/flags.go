// Package libfuzzer knows libFuzzer's command line, the names of its files and its exit statuses.
package libfuzzer

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// names lists the flags of libFuzzer 19.
var names = strings.Fields(`verbosity seed runs max_len len_control seed_inputs keep_seed cross_over cross_over_uniform_dist
	mutate_depth reduce_depth shuffle prefer_small timeout error_exitcode timeout_exitcode max_total_time help fork
	fork_corpus_groups ignore_timeouts ignore_ooms ignore_crashes merge set_cover_merge stop_file merge_control_file
	minimize_crash cleanse_crash mutation_graph_file use_counters use_memmem use_value_profile use_cmp shrink reduce_inputs
	jobs workers reload report_slow_units only_ascii dict artifact_prefix exact_artifact_path print_pcs print_funcs
	print_final_stats print_corpus_stats print_coverage print_full_coverage dump_coverage handle_segv handle_bus handle_abrt
	handle_ill handle_fpe handle_int handle_term handle_xfsz handle_usr1 handle_usr2 handle_winexcept close_fd_mask
	detect_leaks purge_allocator_interval trace_malloc rss_limit_mb malloc_limit_mb exit_on_src_pos exit_on_item
	ignore_remaining_args focus_function entropic entropic_feature_frequency_threshold entropic_number_of_rarest_features
	entropic_scale_per_exec_time analyze_dict use_clang_coverage data_flow_trace collect_data_flow create_missing_dirs features_dir`)

// Flags is a harness's command line. It notes which flags are read, so that the rest can be reported.
type Flags struct {
	Paths  []int    // the indices of the arguments that are no flag
	Others []string // the flags that are not libFuzzer's; the harness may read them

	values   map[string]string
	unread   []string
	problems []error
}

// Parse reads the arguments after the program's name. Of a repeated flag the last counts.
func Parse(args []string) *Flags {
	f := &Flags{values: map[string]string{}}
	for i, arg := range args {
		if arg == "-ignore_remaining_args=1" {
			break
		}
		flag, isFlag := strings.CutPrefix(arg, "-")
		switch name, value, hasValue := strings.Cut(flag, "="); {
		case !isFlag:
			f.Paths = append(f.Paths, i)
		case !hasValue || !slices.Contains(names, name):
			f.Others = append(f.Others, arg)
		default:
			if f.values[name] = value; !slices.Contains(f.unread, name) {
				f.unread = append(f.unread, name)
			}
		}
	}
	return f
}

// Has reports whether a flag is given.
func (f *Flags) Has(name string) bool {
	_, given := f.values[name]
	return given
}

// Text reads a flag's value, which is empty if it is not given.
func (f *Flags) Text(name string) string {
	f.unread = slices.DeleteFunc(f.unread, func(other string) bool { return other == name })
	return f.values[name]
}

// Int reads a flag's number. Err reports one that is none, which libFuzzer would take for 0.
func (f *Flags) Int(name string, fallback int) int {
	if !f.Has(name) {
		return fallback
	}
	n, err := strconv.ParseInt(f.Text(name), 10, 64)
	if err != nil || name != "runs" && n != int64(int32(n)) && n != int64(uint32(n)) {
		f.problems = append(f.problems, fmt.Errorf("-%s takes a whole number of 32 bits, not %q", name, f.values[name]))
		delete(f.values, name)
		return fallback
	}
	return int(n)
}

// Err returns what is wrong with the values that were read.
func (f *Flags) Err() error { return errors.Join(f.problems...) }

// Unread lists the given flags that nothing has read, and those of libFuzzer's that are misspelt.
func (f *Flags) Unread() (flags []string) {
	for _, name := range f.unread {
		flags = append(flags, "-"+name+"="+f.values[name])
	}
	return append(flags, slices.DeleteFunc(slices.Clone(f.Others), func(arg string) bool { return !Misspelt(arg) })...)
}

// Misspelt reports whether one of Others is a flag of libFuzzer's with two dashes or without a value.
func Misspelt(arg string) bool {
	name, _, _ := strings.Cut(strings.TrimLeft(arg, "-"), "=")
	return slices.Contains(names, name)
}
