package options

import (
	"regexp"
	"strconv"
	"strings"

	"fgo/fuzz/internal/mutate"
	"fgo/fuzz/internal/rng"
)

// The files that a confined program can read, and write.
const inputFile, scratchFile = "@@", "@@.out"

const longestValue = 1100 // just past a usual buffer

// values makes the values of options.
type values struct {
	r      *rng.Rand
	tokens *mutate.Tokens
	hints  [][]byte
}

func pick[T any](r *rng.Rand, list ...T) T { return list[r.Intn(len(list))] }

// fresh returns a value for an option, which may be nil.
func (v *values) fresh(o *option) string {
	if o != nil && len(o.values) > 0 && !v.r.OneIn(3) {
		return pick(v.r, o.values...)
	}
	switch choice := v.r.Intn(16); {
	case choice < 5:
		return v.number()
	case choice < 10:
		return v.numbers()
	case choice < 12:
		return string(rune(pick(v.r, 'a', 'a', 'A') + rune(v.r.Intn(26))))
	case choice < 14:
		return v.token()
	case choice == 14:
		return pick(v.r, inputFile, scratchFile)
	}
	return pick(v.r, "", "yes", "no", "a=1", "%s%s%s%s", strings.Repeat("A", v.r.Between(1, longestValue)))
}

func (v *values) number() string {
	switch choice := v.r.Intn(16); {
	case choice < 7:
		return strconv.Itoa(v.r.Intn(9))
	case choice < 10:
		return strconv.Itoa(v.r.Intn(1 << v.r.Between(4, 12)))
	case choice < 13:
		return strconv.Itoa(1<<v.r.Between(3, 16) + v.r.Between(-1, 1))
	case choice == 13:
		return pick(v.r, "10", "90", "100", "180", "1000", "0.5", "1.5")
	}
	return pick(v.r, "-1", "-2", "2147483647", "-2147483648", "4294967295", "4294967296", "9223372036854775807")
}

func (v *values) separator() string { return string(pick(v.r, []byte(",,,,,::::x-/.+=;")...)) }

// numbers returns a list such as a range, a size or some rectangles. Those tend to rise,
// and to resemble each other.
func (v *values) numbers() string {
	inner, outer, group := v.separator(), v.separator(), make([]string, pick(v.r, 2, 2, 2, 3, 4, 4))
	rising, step, n := v.r.Bool(), 1<<v.r.Between(1, 10), 0
	for i := range group {
		if n += v.r.Intn(step + 1); rising {
			group[i] = strconv.Itoa(n)
		} else {
			group[i] = v.number()
		}
	}
	groups := []string{strings.Join(group, inner)}
	for range pick(v.r, 0, 0, 1, 1, 2) {
		groups = append(groups, v.changeNumber(groups[0]))
	}
	return strings.Join(groups, outer)
}

// changeNumber changes one of the numbers in a value, if it has any.
func (v *values) changeNumber(value string) string {
	numbers := digits.FindAllStringIndex(value, -1)
	if len(numbers) == 0 {
		return value
	}
	place, other := pick(v.r, numbers...), pick(v.r, numbers...)
	n, _ := strconv.Atoi(value[other[0]:other[1]])
	near := strconv.Itoa(pick(v.r, n, 2*n, n/2, n+1, max(n-1, 0), max(n+v.r.Between(-16, 16), 0)))
	return value[:place[0]] + pick(v.r, near, v.number()) + value[place[1]:]
}

// token returns a constant that the program compares something with, if that fits in a line.
func (v *values) token() string {
	list := v.tokens.List()
	if len(v.hints) > 0 && v.r.Bool() {
		list = v.hints
	}
	if len(list) > 0 {
		if token := string(pick(v.r, list...)); !strings.ContainsAny(token, "\n\x00") {
			return token
		}
	}
	return "a"
}

var digits = regexp.MustCompile(`[0-9]+`)

// vary changes a value.
func (v *values) vary(o *option, value string) string {
	choice, at := v.r.Intn(16), v.r.Intn(len(value)+1)
	switch {
	case choice < 7 && digits.MatchString(value):
		value = v.changeNumber(value)
	case choice < 10:
		return v.fresh(o)
	case choice < 12:
		value += v.separator() + pick(v.r, value, v.changeNumber(value))
	case choice == 12:
		value += v.separator() + v.fresh(o)
	case choice == 13:
		value = value[:at] + value[min(at+v.r.Between(1, 8), len(value)):]
	case choice == 14:
		value = value[:at] + v.token() + value[at:]
	default:
		value = value[:at] + string(rune(v.r.Between(' ', '~'))) + value[min(at+v.r.Intn(2), len(value)):]
	}
	return value[:min(len(value), longestValue)]
}
