package crashlog

import (
	"regexp"
	"slices"
	"strings"
)

const (
	identifier = `[A-Za-z_~][\w~]*(?:::[\w~]+)*`
	// mention is a function's name in a sentence, and mentions a list of them.
	mention  = identifier + `(?:\(\))?`
	mentions = mention + `(?:(?:, | and | or |, and |, or )` + mention + `)*`
	fileName = `[\w./+-]*\w\.(?:c|cc|cpp|cxx|C|h|hh|hpp|hxx|inc|inl|y|l)\b`
)

var (
	paragraphEnd = regexp.MustCompile(`\n\s*\n`)
	sentenceEnd  = regexp.MustCompile(`[.!?] `)
	plainWord    = regexp.MustCompile(`^[A-Za-z-]+[,.]?$`)
	fileMention  = regexp.MustCompile(`(` + fileName + `)(?:(?::|,? (?:at |on )?line )([0-9]+))?`)
	// nextPlace matches the end of a place that another follows.
	nextPlace   = regexp.MustCompile(`(` + fileName + `(?::[0-9]+)?\)?),? and (` + mention + `,? (?:in |at |\()` + fileName + `)`)
	nameInList  = regexp.MustCompile(identifier)
	callerNamed = regexp.MustCompile(`\(?called (?:from|by) (?:the )?(?:function )?(` + identifier + `)(?:\(\))?(?: function)?(?: in ` + fileName + `)?\)?`)
	// codeLike matches a name that is no word of English.
	codeLike = regexp.MustCompile(`_|::|\(\)|[a-z][A-Z]|[A-Z]{2}[a-z]|[a-z][0-9]`)

	// functionMentions are the ways to name a function. The first two also do
	// for a name that is an ordinary word.
	functionMentions = []*regexp.Regexp{
		regexp.MustCompile(`\b(?:[Tt]he|in) (` + mentions + `) (?:function|method)s?\b`),
		regexp.MustCompile(`\b(?:[Ff]unction|method)s? (` + mentions + `)`),
		regexp.MustCompile(`(` + mentions + `) (?:function|method)s?\b`),
		regexp.MustCompile(`(` + mentions + `),? (?:(?:in|at|of|from) (?:the )?(?:file )?|\()?` + fileName),
		regexp.MustCompile(fileName + `(?::[0-9]+)*(?::|,? in (?:the )?)(` + mention + `)`),
		regexp.MustCompile(`(` + identifier + `\(\))`),
		regexp.MustCompile(`\b(?:in|via) (` + mention + `)`),
	}
	notNames = strings.Fields("a an the this that in of at on to is was has and or which from same main affected vulnerable following")
)

// maxAdvisory is the size of the longest text that is searched for an advisory's sentences.
const maxAdvisory = 256 << 10

// ParseAdvisory returns a report for each function in which a sentence places a
// bug, as in "a heap overflow in the read_name function in rec.c". The sentence
// must name two of these: the kind of bug, the function, and the file or its line.
func ParseAdvisory(text string) []Report {
	const leastWords, longest = 4, 2000
	if len(text) > maxAdvisory {
		return nil
	}
	var reports []Report
	for _, paragraph := range paragraphEnd.Split(text, -1) {
		paragraph = strings.NewReplacer("`", "", "**", "", `"`, "", "'", "").Replace(strings.Join(strings.Fields(unescape(paragraph)), " "))
		for _, sentence := range sentenceEnd.Split(paragraph, -1) {
			words := slices.DeleteFunc(strings.Fields(sentence), func(word string) bool { return !plainWord.MatchString(word) })
			if len(words) >= leastWords && len(sentence) <= longest && !strings.Contains(sentence, "=0x") { // as a debugger's frame has
				reports = append(reports, sentenceReports(sentence, paragraph)...)
			}
		}
	}
	return reports
}

func sentenceReports(sentence, paragraph string) (reports []Report) {
	var callers []Frame
	if m := callerNamed.FindStringSubmatch(sentence); m != nil {
		callers = []Frame{{Function: m[1]}}
	}
	rest := strings.Join(strings.Fields(callerNamed.ReplaceAllString(sentence, "")), " ")
	kind := ClaimedKind("", sentence)
	for clause := range strings.SplitSeq(nextPlace.ReplaceAllString(rest, "$1\n$2"), "\n") {
		var place Frame
		if m := fileMention.FindStringSubmatch(clause); m != nil {
			place.File, place.Line = m[1], atoi(m[2])
		}
		functions := functionsNamed(clause)
		switch {
		case kind != "" && place.Line > 0 && len(functions) == 0:
			functions = []string{""}
		case kind == "" && place.File == "":
			functions = nil
		}
		for _, place.Function = range functions {
			r := Report{Tool: ToolAdvisory, Kind: kind, Message: strings.TrimSpace(sentence)}
			if kind == "" {
				r.Kind = ClaimedKind("", paragraph)
			}
			r.Stacks = []Stack{{r.PrimaryRole(), append([]Frame{place}, callers...)}}
			reports = append(reports, r)
		}
	}
	return reports
}

// functionsNamed prefers a name that looks like code to one that only stands
// next to the word "function". Away from a file's name or that word, a name must
// look like code and not like a product's, as LibTIFF does.
func functionsNamed(sentence string) []string {
	var plain []string
	for i, pattern := range functionMentions {
		for _, m := range pattern.FindAllStringSubmatchIndex(sentence, -1) {
			list := sentence[m[2]:m[3]]
			if at := fileMention.FindStringIndex(sentence[m[2]:]); at != nil && at[0] == 0 {
				continue // that is the start of a path
			}
			names := slices.DeleteFunc(nameInList.FindAllString(list, -1), func(name string) bool { return slices.Contains(notNames, name) })
			coded := slices.DeleteFunc(slices.Clone(names), func(name string) bool {
				if i == len(functionMentions)-1 {
					return !strings.ContainsAny(name, "_:")
				}
				return !codeLike.MatchString(name) && !strings.Contains(list, name+"()")
			})
			if len(coded) > 0 {
				return coded
			}
			if i < 2 && len(names) == 1 && plain == nil {
				plain = names
			}
		}
	}
	return plain
}
