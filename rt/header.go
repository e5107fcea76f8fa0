package rt

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"unicode"
)

// constants are the values that the C runtime needs, by their Go names.
var constants = map[string]any{
	"Version": Version, "PageSize": PageSize, "MaxModules": MaxModules, "LogSize": LogSize,
	"ReservedSlots": ReservedSlots, "NoCut": NoCut, "AbortSignal": AbortSignal, "AbortAll": AbortAll,

	"CounterSection": CounterSection, "GuardSection": GuardSection,
	"NoteSection": NoteSection, "TraitSection": TraitSection, "TraitHarness": TraitHarness,
	"ActSymbol": ActSymbol, "CompareSymbol": CompareSymbol,
	"EnvShared": EnvShared, "EnvTriage": EnvTriage, "HandledSuffix": HandledSuffix, "RecoveredSuffix": RecoveredSuffix,

	"EnvSocket": EnvSocket, "EnvPort": EnvPort, "MessageHead": MessageHead, "ClientSuffix": ClientSuffix,

	"TraitFlags": TraitFlags, "EnvStandIn": EnvStandIn, "DefaultRssLimit": DefaultRSSLimit,
	"StatusCrash": StatusCrash, "StatusTimeout": StatusTimeout, "StatusOom": StatusOOM,

	"ActCut": ActCut, "ActCount": actCount,
	"ActStop": ActStop, "ActGoal": ActGoal, "ActProfile": ActProfile,
	"CompareMem": CompareMem, "CompareStr": CompareStr, "CompareFrame": CompareFrame,
	"CompareInt": CompareInt, "CompareConst": CompareConst, "FeatureMargins": FeatureMargins, "ActMargin": ActMargin, "ActCall": ActCall,
	"MarginRange": MarginRange, "MarginCopy": MarginCopy, "MarginAppend": MarginAppend, "MarginShift": MarginShift,

	"ModeHello": ModeHello, "ModeFork": ModeFork, "ModeRestore": ModeRestore, "ModeLoop": ModeLoop, "ModeScout": ModeScout,
	"ProfileTimes": ProfileTimes, "ProfileStacks": ProfileStacks, "CustomMutate": CustomMutate,

	"EventCut": EventCut, "EventGoal": EventGoal, "EventRejected": EventRejected,
	"EventRestored": EventRestored, "EventEscaped": EventEscaped, "EventWrote": EventWrote,
	"EventStranger": EventStranger, "EventNoFork": EventNoFork, "EventNoInput": EventNoInput,
	"EventOutOfFuel": EventOutOfFuel, "EventRecovered": EventRecovered, "EventLeftRunning": EventLeftRunning,
	"EventTrapped": EventTrapped, "EventServed": EventServed, "EventBefore": EventBefore,

	"FeatureSharedInput": FeatureSharedInput, "FeatureMutator": FeatureMutator,
	"FeatureCrossOver": FeatureCrossOver, "FeatureThreads": FeatureThreads, "FeatureFuel": FeatureFuel,
	"FeatureFaults": FeatureFaults, "FeatureHandlers": FeatureHandlers, "FeatureLeaks": FeatureLeaks,
	"FeatureLateStart": FeatureLateStart,

	"FeatureOptions": FeatureOptions, "MaxOptions": MaxOptions, "ArgumentsSize": ArgumentsSize, "GetoptLetters": GetoptLetters, "GetoptLong": GetoptLong,

	"RefusalKernel": RefusalKernel, "RefusalProc": RefusalProc, "RefusalMappings": RefusalMappings,
}

// header returns layout.h: the constants as FGO_ macros and the shared structs,
// with assertions that make the C compiler check every offset against Go's.
func header() string {
	var b strings.Builder
	b.WriteString("#include <stddef.h>\n#include <stdint.h>\n")
	for _, name := range slices.Sorted(maps.Keys(constants)) {
		format := "#define FGO_%s %d\n"
		if _, isText := constants[name].(string); isText {
			format = "#define FGO_%s %q\n"
		}
		fmt.Fprintf(&b, format, strings.ToUpper(snake(name)), constants[name])
	}
	for _, value := range []any{Placement{}, Comparison{}, Control{}} {
		writeStruct(&b, reflect.TypeOf(value))
	}
	return b.String()
}

func writeStruct(b *strings.Builder, t reflect.Type) {
	var checks strings.Builder
	fmt.Fprintf(b, "%s {\n", cType(t))
	for i := range t.NumField() {
		field := t.Field(i)
		name := snake(field.Name)
		if field.Type.Kind() == reflect.Array {
			fmt.Fprintf(b, "  %s %s[%d];\n", cType(field.Type.Elem()), name, field.Type.Len())
		} else {
			fmt.Fprintf(b, "  %s %s;\n", cType(field.Type), name)
		}
		fmt.Fprintf(&checks, "_Static_assert(offsetof(%s, %s) == %d, %q);\n", cType(t), name, field.Offset, name)
	}
	fmt.Fprintf(b, "};\n%s_Static_assert(sizeof(%s) == %d, \"size\");\n", checks.String(), cType(t), t.Size())
}

func cType(t reflect.Type) string {
	if t.Kind() == reflect.Struct {
		return "struct fgo_" + snake(t.Name())
	}
	return t.Kind().String() + "_t"
}

// snake turns InputSize into input_size.
func snake(name string) string {
	var b strings.Builder
	for i, r := range name {
		if i > 0 && unicode.IsUpper(r) {
			b.WriteByte('_')
		}
		b.WriteRune(unicode.ToLower(r))
	}
	return b.String()
}
