package crashlog

import (
	"regexp"
	"slices"
	"strings"
)

// claim is a kind of bug as analysers and advisories name it.
type claim struct {
	kind  string
	cwes  []int
	rule  *regexp.Regexp // matches a rule's id, in small letters and without punctuation
	prose *regexp.Regexp // matches a sentence, in small letters and with blanks for hyphens
}

func newClaim(kind, rule, prose string, cwes ...int) claim {
	c := claim{kind: kind, cwes: cwes, prose: regexp.MustCompile(prose)}
	if rule != "" {
		c.rule = regexp.MustCompile(rule)
	}
	return c
}

const overrun = `(?:buffer )?(?:over ?(?:flow|read|run|write)|under ?(?:flow|read|write)|out of bounds?)`

// claims has a fault before its causes, as in "an integer overflow that leads to
// a buffer overflow", and a fine kind before a coarse one.
var claims = []claim{
	newClaim(DoubleFree, `doublefree`, `double free|free released memory|release already released|(?:freed|deallocated) twice`, 415),
	newClaim(UseAfterReturn, `stackaddressescape|returnstackaddress|returnlocaladdr|returndanglinglifetime|stalestackframe|returnstackallocated`,
		`use after return`, 562),
	newClaim(HeapUseAfterFree, `useafterfree|deallocuse|deallocret|innerpointer`, `use after free|memory after it is (?:freed|released)`, 416),
	newClaim(BadFree, `freeofnonheap|freenonheapobject|autovarinvaliddeallocation`, `(?:invalid|bad) free|not memory allocated by`, 590),
	newClaim(allocMismatch, `mismatch(?:ed|ing)?(?:alloc)?(?:dealloc|newdelete|newfree)|new(?:array)?(?:free|delete)mismatch`, `alloc dealloc mismatch`, 762),
	newClaim(HeapBufferOverflow, "", `heap (?:based )?`+overrun),
	newClaim(StackBufferOverflow, "", `stack (?:based |buffer )`+overrun),
	newClaim(GlobalBufferOverflow, "", `global buffer `+overrun),
	newClaim(bufferOverflow, `outofbounds|arraybound|negativeindex|stringopover|formatoverflow|fortifysource|buffer(?:overflow|overrun)|overflowbuffer|overrunwrite|unboundedwrite|badlyboundedwrite|^c638[56]$`,
		`buffer `+overrun+`|out of bounds?\b|past the end of the array`, 119, 120, 121, 122, 124, 125, 126, 127, 786, 787, 788, 805, 823),
	newClaim(nullPointerUse, `null(?:ptr)?deref|^(?:ctu)?nullpointer|nullargument|nonnullparam|^wnonnull$|missingnulltest|inconsistentnullcheck|^c6011$`,
		`null (?:pointer |ptr )?deref|dereferenc\w+ (?:of )?(?:a )?null`, 476, 690),
	newClaim(divideByZero, `div(?:ide|ision)?(?:by)?zero|zerodiv`, `divi(?:de|sion) by zero|floating point exception|\b(?:sig)?fpe\b`, 369),
	newClaim(Uninitialized, `uninit|undefreturn|undefinedbinaryoperator`, `uninitiali[sz]ed|garbage value`, 457, 908),
	newClaim(Leak, `memleak|memoryleak|mallocleak|newdeleteleaks|memory(?:never|maynotbe)freed`, `memory leak|leak of memory`, 401),
	newClaim(StackOverflow, `infiniterecursion`, `stack (?:overflow|exhaustion|consumption)|(?:infinite|uncontrolled|unbounded|excessive) recursion`, 674),
	newClaim(Timeout, `infiniteloop`, `(?:infinite|endless) loop`, 835),
	newClaim(OutOfMemory, "", `memory (?:exhaustion|allocation failure)|excessive memory|out of memory`),
	newClaim(DataRace, "", `data race`),
	newClaim(Assertion, "", `reachable assert|assertion (?:\S+ )?(?:fail|abort)`, 617),
	newClaim(invalidShift, `shift(?:count|toomany|negative|overflow)|bitwiseshift`, `shift exponent|(?:undefined|invalid) shift`, 1335),
	newClaim(integerOverflow, `integeroverflow`, `integer (?:overflow|underflow)`, 190, 191),
	newClaim(SEGV, "", `segmentation (?:fault|violation)|\bsegfault|\b(?:sig)?segv\b`),
	newClaim(InvalidAccess, "", `(?:invalid|illegal) (?:memory|address|read|write)`),
}

var (
	cweNumber = regexp.MustCompile(`(?i)\bcwe[-/]0*([0-9]+)`)
	// quoted matches the names from the source that a message quotes.
	quoted   = regexp.MustCompile(`'[^' ]*'|‘[^’]*’`)
	nonAlnum = regexp.MustCompile(`[^a-z0-9]+`)
)

// ClaimedKind returns the kind of crash that would bear out an analyser's warning
// or an advisory, or "" if it is not known. It goes by the rule, then by a CWE
// number in the text, and then by the text's words.
func ClaimedKind(rule, text string) string {
	const enough = 2000 // bytes of a message
	text = text[:min(len(text), enough)]
	id := nonAlnum.ReplaceAllString(strings.ToLower(rule), "")
	words := strings.Join(strings.Fields(strings.ReplaceAll(strings.ToLower(quoted.ReplaceAllString(text, "")), "-", " ")), " ")
	var cwes []int
	for _, m := range cweNumber.FindAllStringSubmatch(text, -1) {
		cwes = append(cwes, atoi(m[1]))
	}
	for _, fits := range []func(claim) bool{
		func(c claim) bool { return c.rule != nil && c.rule.MatchString(id) },
		func(c claim) bool {
			return slices.ContainsFunc(cwes, func(n int) bool { return slices.Contains(c.cwes, n) })
		},
		func(c claim) bool { return c.prose.MatchString(words) },
	} {
		if i := slices.IndexFunc(claims, fits); i >= 0 {
			return claims[i].kind
		}
	}
	return ""
}
