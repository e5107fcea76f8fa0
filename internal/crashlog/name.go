package crashlog

import (
	"regexp"
	"strings"

	"github.com/ianlancetaylor/demangle"
)

// maxMangled bounds the work of the demangler, whose output can grow
// exponentially: 2 to this power is the longest name that it may produce.
const maxMangled = 14

var (
	// decoration matches the parts of a name that tools disagree on.
	decoration = regexp.MustCompile(`\(anonymous namespace\)::|\{anonymous\}::|\[abi:[^\]]*\]| ?\[clone [^\]]*\]|__(?:1|cxx11)::`)
	// cloneSuffix matches what compilers append to a specialised copy of a function.
	cloneSuffix = regexp.MustCompile(`(?:\.(?:part|clone|isra|constprop|cold|llvm|lto_priv|specialized|__uniq|resume|destroy|cleanup|[0-9]+))+$`)
	// operatorName matches an operator whose symbol could be taken for a bracket.
	operatorName = regexp.MustCompile(`^operator(?: ?(?:\(\)|\[\]|<=>|<<=?|>>=?|->\*?|[-+*/%^&|~!=<>,]=|&&|\|\||\+\+|--|[-+*/%^&|~!=<>,])| (?:new|delete) ?\[\]| [\w:]+(?: [\w:]+)*[*&]*)`)
)

// IsMangled reports whether symbol is a mangled C++ name.
func IsMangled(symbol string) bool { return strings.HasPrefix(symbol, "_Z") }

// BareName reduces a function's name, as any tool prints it, to the qualified
// name alone: demangled, and without return type, template arguments,
// parameters, qualifiers and anonymous namespaces.
func BareName(function string) string {
	name := strings.TrimPrefix(strings.TrimSpace(function), "::")
	if !strings.ContainsAny(name, " (<[{:.") && !IsMangled(name) {
		return name
	}
	name = cloneSuffix.ReplaceAllString(name, "")
	if IsMangled(name) {
		name = demangle.Filter(name, demangle.NoClones, demangle.MaxLength(maxMangled))
	}
	name = decoration.ReplaceAllString(name, "")
	var out []byte
	for i := 0; i < len(name); {
		if strings.HasPrefix(name[i:], "operator") && (len(out) == 0 || out[len(out)-1] == ':') {
			if operator := operatorName.FindString(name[i:]); operator != "" {
				out = append(out, operator...)
				i += len(operator)
				for strings.HasPrefix(name[i:], " <") || strings.HasPrefix(name[i:], " (") {
					i++
				}
				continue
			}
		}
		switch c := name[i]; c {
		case '<':
			i = skipBrackets(name, i)
		case '(':
			i = skipBrackets(name, i)
			if string(out) == "decltype" {
				continue
			}
			// What follows the parameters is qualifiers, unless something local to the function is named.
			rest := strings.TrimPrefix(name[i:], " const")
			if len(out) > 0 && !strings.HasPrefix(rest, "::") && !strings.HasPrefix(rest, "#") {
				return string(out)
			}
			i = len(name) - len(rest)
		case ' ', '*', '&':
			if rest := strings.TrimSpace(name[i:]); rest != "" && rest != "const" && rest[0] != '(' && rest[0] != '[' || string(out) == "decltype" {
				out = out[:0] // that was the return type
			} else if rest == "" || rest[0] != '(' {
				return string(out)
			}
			i++
		default:
			out = append(out, c)
			i++
		}
	}
	return string(out)
}

// skipBrackets returns the index after the bracket that closes the one at i.
func skipBrackets(s string, i int) int {
	open, closing := s[i], byte(')')
	if open == '<' {
		closing = '>'
	}
	for depth := 0; i < len(s); i++ {
		switch s[i] {
		case open:
			depth++
		case closing:
			if depth--; depth == 0 {
				return i + 1
			}
		}
	}
	return i
}
