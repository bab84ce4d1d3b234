package config

import (
	"runtime"
	"strings"
	"sync"
	"unsafe"
)

// A user's source may pass on what a file source loaded, cached or rearranged, and ask for
// substitution too. A variable's value must not then be scanned. A Tree has no room for a mark, so
// the strings at risk, those with a "$", are known by their address for as long as they live.
var substitutedStrings sync.Map // of uintptr

func isSubstituted(text string) bool {
	if !strings.Contains(text, "$") {
		return false
	}
	_, known := substitutedStrings.Load(uintptr(unsafe.Pointer(unsafe.StringData(text))))
	return known
}

// markSubstituted marks the strings in value, changing its lists and maps in place.
func markSubstituted(value any) any {
	switch value := value.(type) {
	case map[string]any:
		for key, item := range value {
			value[key] = markSubstituted(item)
		}
	case []any:
		for i, item := range value {
			value[i] = markSubstituted(item)
		}
	case string:
		if strings.Contains(value, "$") {
			return markedCopy(value)
		}
	}
	return value
}

func markedCopy(text string) string {
	const ownBlock = 16 // smaller allocations share a block, and so its lifetime
	bytes := append(make([]byte, 0, max(len(text), ownBlock)), text...)
	substitutedStrings.Store(uintptr(unsafe.Pointer(&bytes[0])), nil)
	// The address cannot be reused until this has run.
	runtime.SetFinalizer(&bytes[0], func(first *byte) {
		substitutedStrings.Delete(uintptr(unsafe.Pointer(first)))
	})
	return unsafe.String(&bytes[0], len(bytes))
}

// inheritMarks puts the marked strings of original into its copy, in place.
func inheritMarks(copied, original any) any {
	switch original := original.(type) {
	case Tree:
		return inheritMarks(copied, map[string]any(original))
	case map[string]any:
		for key, item := range original {
			copied.(map[string]any)[key] = inheritMarks(copied.(map[string]any)[key], item)
		}
	case []any:
		for i, item := range original {
			copied.([]any)[i] = inheritMarks(copied.([]any)[i], item)
		}
	case string:
		return original
	}
	return copied
}
